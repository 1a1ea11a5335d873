"""Which of the folders above an image is its class, and which its part of a split."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fewatoms.data._dataset import path_of
from fewatoms.data._options import DataOptions
from fewatoms.data._parts import part_mentioned, part_name, parts_among
from fewatoms.data._phrases import argument, column_option, listed
from fewatoms.errors import InputError

Trail = tuple[str, ...]  # the folders above an image

# In a trail, this marks a label that is known to be a class. No folder's name can hold it.
KNOWN_CLASS = "/"
_NUMBERED_PART = re.compile(
    r"((sub|data)?set|fold|split|part|partition|batch)([ _-]?\d+|[ _-]?[a-z])", re.IGNORECASE
)
_NUMBERED_THING = re.compile(r"\D+\d.*|\d+\D.*")  # day1 or 2024-05-01, but not 7
_MAX_PARTS = 3


class Expected(NamedTuple):
    """What is known beforehand of a labelled folder."""

    classes: tuple[str, ...] = ()
    specimen_folders: bool = False


class Layout(NamedTuple):
    """What the folders mean, by trail."""

    below: dict[Trail, Trail]  # the class and the folders below it, or nothing
    parts: dict[Trail, str] | None = None
    doubt: str | None = None
    notes: tuple[str, ...] = ()


def read_layout(
    folder: Path, trails: set[Trail], expected: Expected, options: DataOptions
) -> Layout:
    if level := options.columns.get("label", ""):
        if level.isdecimal() and 1 <= int(level) <= max(map(len, trails)):
            return _at_level(trails, int(level), options.split)
        if level.isdecimal():
            raise InputError(f"No image in {folder} lies {level} folders deep. Check --column.")
    wrappers, doubt = _wrappers(folder, trails, expected)
    depth = len(wrappers)
    inside = _folders_inside(trail[depth:] for trail in trails)
    has_loose_images = {trail[depth] for trail in trails if len(trail) == depth + 1}
    if _is_split(inside, has_loose_images, expected, options.split):
        return _split_above(trails, depth)
    layout = _split_inside(trails, depth)
    if layout.parts is not None or expected.specimen_folders or _has_known_class(inside, expected):
        return layout._replace(doubt=doubt)
    home = folder.joinpath(*map(path_of, wrappers))
    are_alike = not has_loose_images and _hold_the_same(inside)
    if are_alike and _could_be_parts(inside, expected):
        doubt = _parts_doubt(home, inside, depth)
    elif doubtful := sorted(filter(part_name, set(inside) - has_loose_images)):
        doubt = (
            f"In {home}, '{doubtful[0]}' could be a class or part of a split. If it holds the "
            f"classes, give {argument(home / doubtful[0])} as the data. If it is a class, give "
            f"{column_option('label', depth + 1)}."
        )
    elif are_alike:
        note = (
            f"Took the folders in {home} for the classes. If the classes are those inside them, "
            f"such as '{min(set().union(*inside.values()))}', give "
            f"{column_option('label', depth + 2)}."
        )
        layout = layout._replace(notes=(note,))
    return layout._replace(doubt=doubt)


def _at_level(trails: set[Trail], level: int, split: str | None) -> Layout:
    """The classes are ``level`` folders deep, as the user says. Any split is still found."""
    for depth in range(level - 1):
        names = {trail[depth] for trail in trails if len(trail) > depth}
        if parts_among(names) or split in names:
            layout = _split_above(trails, depth)
            return layout._replace(below={trail: trail[level - 1 :] for trail in trails})
    return _split_inside(trails, level - 1)


def _wrappers(folder: Path, trails: set[Trail], expected: Expected) -> tuple[Trail, str | None]:
    """The folders that wrap all, as unpacking a zip leaves them, but not a single class.

    Also any doubt about which the next one is.
    """
    wrappers: Trail = ()
    while len(tops := {trail[0] if len(trail) > 1 else "" for trail in trails}) == 1:
        top = tops.pop()
        if not top or part_name(top) or _has_known_class([top], expected):
            break
        is_last = min(map(len, trails)) == 2
        inner = {trail[1] for trail in trails}
        if is_last and not _has_known_class(inner, expected) and not any(map(part_name, inner)):
            if expected.specimen_folders:
                break
            if expected.classes:
                return wrappers, (
                    f"In {folder}, '{top}' could be one new class or hold several. If it holds "
                    "the classes, give that folder itself. If it is a class, give "
                    f"{column_option('label', len(wrappers) + 1)}."
                )
        wrappers, trails = (*wrappers, top), {trail[1:] for trail in trails}
    return wrappers, None


def _has_known_class(names: Iterable[str], expected: Expected) -> bool:
    return any(name in expected.classes or name.startswith(KNOWN_CLASS) for name in names)


def _folders_inside(trails: Iterable[Trail]) -> dict[str, set[str]]:
    """For each top folder, the folders in it that lead to images."""
    inside: dict[str, set[str]] = defaultdict(set)
    for trail in filter(None, trails):
        inside[trail[0]].update(_below_top(trail)[:1])
    return dict(sorted(inside.items()))


def _below_top(trail: Trail) -> Trail:
    """Archives often repeat a part's folder inside itself."""
    return trail[2:] if len(trail) > 2 and trail[0] == trail[1] else trail[1:]


def _is_split(
    inside: dict[str, set[str]], has_loose_images: set[str], expected: Expected, split: str | None
) -> bool:
    """Whether the top folders are parts. A class can be called "train" too, beside "bus"."""
    usual = set(filter(part_name, inside))
    if len(usual) > 1 or (usual and len(inside) == 1):
        return True
    if _has_known_class(set(inside) - usual, expected):
        return False
    parts, are_alike = parts_among(inside), _hold_the_same(inside)
    if split and not has_loose_images:
        if split in inside or (part_name(split) or split) in parts.values():
            return True
        if split == "all" and are_alike and _could_be_parts(inside, expected):
            return True
    holds_classes = set(parts) - has_loose_images
    is_named = len(set(parts.values())) > 1 and bool(holds_classes)
    return is_named and (are_alike or len(parts) == len(inside))


def _hold_the_same(inside: dict[str, set[str]]) -> bool:
    """Whether the top folders hold much the same folders. A small part may lack a class."""
    filled = sorted(filter(None, inside.values()), key=len)
    if len(filled) < 2 or len(filled[-1]) < 2:
        return False
    return all(2 * len(names & filled[-1]) > len(names) for names in filled)


def _could_be_parts(inside: dict[str, set[str]], expected: Expected) -> bool:
    """Classes hold the same folders too, such as ``day1`` and ``day2``."""
    inner = set().union(*inside.values())
    if _has_known_class(inner, expected):
        return True
    if any(part_mentioned(name) or _NUMBERED_PART.fullmatch(name) for name in inside):
        return True
    return len(inside) <= _MAX_PARTS and not all(map(_NUMBERED_THING.fullmatch, inner))


def _parts_doubt(home: Path, inside: dict[str, set[str]], depth: int) -> str:
    first = next(iter(inside))
    each = " or ".join(f"--split {argument(name)}" for name in list(inside)[:_MAX_PARTS])
    return (
        f"In {home}, {listed(inside, 4)} hold the same folders ({listed(sorted(inside[first]), 3)}"
        f"), so each could be a class or part of a split. If they are parts, choose one, as in "
        f"{each}, or use them all with {column_option('label', depth + 2)}. If "
        f"they are the classes, give {column_option('label', depth + 1)}."
    )


def _split_above(trails: set[Trail], depth: int) -> Layout:
    """train/class/ and test/class/."""
    tops = {
        trail: trail[depth].removeprefix(KNOWN_CLASS) if trail[depth:] else "." for trail in trails
    }
    parts = parts_among(tops.values())
    return Layout(
        {trail: _below_top(trail[depth:]) for trail in trails},
        {trail: parts.get(top, top) for trail, top in tops.items()},
        notes=_renaming_notes(parts),
    )


def _split_inside(trails: set[Trail], depth: int) -> Layout:
    """The classes are at ``depth``. Some may hold a train/ and a test/ of their own."""
    children = defaultdict(set)
    for trail in trails:
        for at in range(depth + 1, len(trail)):
            children[trail[:at]].add(trail[at])
    named = {parent: parts_among(names) for parent, names in children.items()}
    # A lone train/ in one class may be a kind of vehicle.
    is_split = all(len(t) > depth + 1 and part_name(t[depth + 1]) for t in trails) or any(
        _holds_a_split(parts, is_class=len(parent) == depth + 1) for parent, parts in named.items()
    )
    below = {trail: trail[depth:] for trail in trails}
    if not is_split:
        return Layout(below)
    parts, renamed = {}, {}
    for trail in trails:
        for at in range(depth + 1, len(trail)):
            if part := named[trail[:at]].get(trail[at]):
                parts[trail] = renamed[trail[at]] = part
                below[trail] = trail[depth:at] + _below_top(trail[at:])
                break
            if part_mentioned(trail[at]) in ("val", "test"):  # holdout/ beside test/
                parts[trail] = trail[at]
                break
    notes = _renaming_notes(renamed)
    if unsplit := {below[trail][0] for trail in trails if below[trail] and trail not in parts}:
        shown = listed(sorted(name.removeprefix(KNOWN_CLASS) for name in unsplit))
        notes += (f"Images of {shown} lie in no part of the split, so they count as training.",)
    return Layout(below, dict.fromkeys(trails, "train") | parts, notes=notes)


def _holds_a_split(parts: dict[str, str], is_class: bool) -> bool:
    is_held_out = any(part_name(name) in ("val", "test") for name in parts)
    return len(set(parts.values())) > 1 or (is_class and is_held_out)


def _renaming_notes(parts: dict[str, str]) -> tuple[str, ...]:
    unusual = sorted(name for name in parts if not part_name(name))
    taken = ", ".join(f"'{name}' for the {parts[name]} part" for name in unusual[:_MAX_PARTS])
    return (f"Took the folder {taken}.",) if taken else ()
