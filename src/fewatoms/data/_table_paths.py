"""Finding the files that a table names, which it often does as on another machine."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fewatoms.data._dataset import path_of, text_of
from fewatoms.data._folder_names import folded
from fewatoms.data._image_files import IMAGE_SUFFIXES
from fewatoms.data._parts import part_mentioned, part_name
from fewatoms.data._phrases import argument, counted
from fewatoms.data._walk import walk
from fewatoms.data._zips import unpacked
from fewatoms.errors import InputError

Tail = tuple[str, ...]  # the last names of a path. A whole path starts with "".


class Found(NamedTuple):
    paths: list[Path]  # One that was not found is where the table says, and fails when it is read.
    root: Path
    notes: tuple[str, ...] = ()


def find_files(
    table: Path,
    names: list[str],
    labels: Sequence[str] | None,
    parts: Sequence[str] | None,
    images: str | os.PathLike[str] | None,
) -> Found:
    """Each name's file: as written, from ``images`` or the table's folder, or else by its tail."""
    root = table.parent if images is None else unpacked(Path(images))
    if images is not None and not root.is_dir():
        raise InputError(f"--images {images} is not a folder.")
    paths = [_as_written(root, name) for name in names]
    if all(paths):
        return Found([path for path in paths if path], root)
    # The paths in predict's output start from where it was run, which may not be where it wrote.
    from_here = [] if images or any(paths) else [_as_written(Path(), name) for name in names]
    if any(from_here) and all("/" in _slashed(name) for name in names):
        return _from_here(table, names, from_here)

    search = _Search(root, names, {path for path in paths if path})
    # Where numbering starts again in each class or part, the row's own tells its namesakes apart.
    restarts = len(set(names)) < len(names)
    matches = {
        row: search.matches(
            name,
            labels[row] if labels and restarts else None,
            parts[row] if parts and restarts else part_mentioned(table.stem),
        )
        for row, name in enumerate(names)
        if paths[row] is None
    }
    if unclear := [row for row, files in matches.items() if len(files) > 1]:
        # The folder that has the most of the table's names is the likeliest.
        counts = Counter(path.parent for files in matches.values() for path in files)
        first, second = sorted(matches[unclear[0]], key=lambda path: -counts[path.parent])
        raise InputError(
            f"{table}: '{names[unclear[0]]}' could be {first} or {second}, and {len(unclear)} of "
            f"its {len(names)} names are as unclear. Give the images' own folder, as in --images "
            f"{argument(first.parent)}, or write longer paths."
        )
    moved = _unrivalled({row: files[0] for row, files in matches.items() if files}, names)
    if not moved and not any(paths):
        if any(from_here):
            return _from_here(table, names, from_here)
        raise _all_missing(table, root, names, search.example)
    notes: tuple[str, ...] = ()
    if moved:
        row = min(moved)
        notes = (
            f"Found {counted(len(moved), 'file')} by searching {text_of(root)}, such as "
            f"'{names[row]}' at {text_of(moved[row])}.",
        )
    found = [moved.get(row) or paths[row] or _missing(root, name) for row, name in enumerate(names)]
    return Found(found, root, notes)


class _Search:
    """The files below a folder, by every tail of their paths, with and without the suffix."""

    def __init__(self, root: Path, names: list[str], taken: set[Path]) -> None:
        tails = [_tail(form) for name in names for form in _readings(name)]
        wanted = {tail[-1] for tail in tails}
        self._written_folders = {tail[-2] for tail in tails} - {""}
        self._by_tail: dict[tuple[str | None, Tail], list[Path]] = defaultdict(list)
        self._tails: dict[Path, Tail] = {}
        self._parts: set[str | None] = set()
        self.example: Path | None = None  # any image there
        for path, is_folder in walk(root):
            if is_folder:
                continue
            *folders, name = _tail(text_of(path.relative_to(root).as_posix()))
            forms = {name}
            if path.suffix.lower() in IMAGE_SUFFIXES:
                forms.add(name.rpartition(".")[0])
                self.example = self.example or path
            if path in taken or not (forms := forms & wanted):
                continue
            self._tails[path] = (*folders, name)
            self._parts.add(part := _part_of(folders))
            for form in forms:
                for start in range(len(folders) + 1):
                    for scope in {None, part}:
                        self._by_tail[scope, (*folders[start:], form)].append(path)

    def matches(self, name: str, label: str | None, part: str | None) -> list[Path]:
        """The files that share the longest tail with this name. Two are enough to show doubt."""
        for form in _readings(name):
            tail = _tail(form)
            written_part = _part_of(tail[:-1])
            scope = written_part or part
            if scope not in self._parts:
                scope = None
            candidates = [tail[start:] for start in range(len(tail))]
            if label:
                candidates.insert(len(tail) - 1, (folded(label), tail[-1]))
            for candidate in candidates:
                if files := self._by_tail.get((scope, candidate)):
                    fitting = (path for path in files if self._could_be(path, tail, written_part))
                    return list(islice(fitting, 2))
        return []

    def _could_be(self, path: Path, written: Tail, written_part: str | None) -> bool:
        """A missing cat/1.jpg is not dog/1.jpg, nor is a missing train/1.jpg test/1.jpg."""
        found = self._tails[path]
        if written_part and _part_of(found[:-1]) not in (None, written_part):
            return False
        return written[-2] in ("", found[-2]) or found[-2] not in self._written_folders


def _unrivalled(files: dict[int, Path], names: list[str]) -> dict[int, Path]:
    """Without the files that two different names lead to."""
    claims = Counter(path for path, _ in {(path, names[row]) for row, path in files.items()})
    return {row: path for row, path in files.items() if claims[path] == 1}


def _as_written(folder: Path, name: str) -> Path | None:
    """Windows writes backslashes, and a Mac stores accents apart from their letters."""
    slashed = _slashed(name)
    forms = (name, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD")))
    paths = (unpacked(folder / path_of(form)) for form in dict.fromkeys(forms))
    return next(filter(os.path.isfile, paths), None)


def _missing(folder: Path, name: str) -> Path:
    return folder / path_of(_slashed(name))


def _from_here(table: Path, names: list[str], paths: list[Path | None]) -> Found:
    found = [path or _missing(Path(), name) for path, name in zip(paths, names, strict=True)]
    return Found(found, Path(), (f"The paths in {text_of(table)} start from the current folder.",))


def _all_missing(table: Path, root: Path, names: list[str], example: Path | None) -> InputError:
    if "://" in names[0]:
        cause = "They are web addresses. Download the images, and give their folder with --images."
    elif example is None:
        cause = "There are no images there, so give their folder with --images DIR."
    else:
        cause = (
            f"The images there have other names, such as '{example.name}'. Give the right folder "
            "with --images DIR, or the right column with --column path=HEADING."
        )
    return InputError(
        f"None of the {len(names)} files that {table} names, such as '{names[0]}', is in or below "
        f"{root.absolute()}. {cause}"
    )


def _slashed(name: str) -> str:
    return name.replace("\\", "/")


def _readings(name: str) -> list[str]:
    """The name as a path, and as a web address, whose path comes before or after a "?"."""
    address, _, query = name.partition("?")
    forms = (name, unquote(address), unquote(query.partition("=")[2]))
    return list(dict.fromkeys(_slashed(form) for form in forms if form))


def _tail(path: str) -> Tail:
    return ("", *([name for name in folded(path).split("/") if name not in ("", ".")] or ["."]))


def _part_of(folders: Sequence[str]) -> str | None:
    return next(filter(None, map(part_name, reversed(folders))), None)
