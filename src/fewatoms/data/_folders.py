"""Folders of images: one subfolder for each class, perhaps under train/, val/ and test/."""

import heapq
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewatoms.data._dataset import Dataset, as_text, part_name, text_of
from fewatoms.data._folder_names import PARKING_FOLDERS, SYSTEM_FOLDERS, spelled_labels
from fewatoms.data._folder_names import UNFAMILIAR_FOLDER as UNFAMILIAR_FOLDER
from fewatoms.data._folder_names import UNSURE_FOLDER as UNSURE_FOLDER
from fewatoms.data._image_files import RAW_SUFFIXES, is_image_file
from fewatoms.data._ledger import Standing, portable
from fewatoms.data._sorted_folders import read_ledgers
from fewatoms.errors import InputError

Trail = tuple[str, ...]  # the folders above an image

_NAMES_AT_ONCE = 50_000
# In a trail, this marks a label that is known to be a class. No folder's name can hold it.
_CLASS = "/"


class Expected(NamedTuple):
    """What is known beforehand of a labelled folder."""

    classes: tuple[str, ...] = ()
    specimen_folders: bool = False


def read_folder(folder: Path, expected: Expected | None = None) -> Dataset:
    """Every image below ``folder``. One that lies in no class's subfolder has the label "".

    If it is ``expected`` to be labelled, the folders of unsorted photos are left out.
    """
    skip = PARKING_FOLDERS if expected else ()
    found = [(path, is_folder, path.relative_to(folder)) for path, is_folder in _walk(folder)]
    entries = [(path, is_folder) for path, is_folder, at in found if set(at.parts).isdisjoint(skip)]
    skipped = [str(at) for _, _, at in found if at.name in skip]
    files = [path for path, is_folder in entries if not is_folder]
    if n_raw := sum(path.suffix.lower() in RAW_SUFFIXES for path in files):
        skipped.append(f"{n_raw} raw camera files")
    paths = list(filter(is_image_file, files))
    subfolders = [path for path, is_folder in entries if is_folder]
    ledgers = read_ledgers([folder, *subfolders] if expected else [], paths)
    used = {path.relative_to(folder).parts[:-1] for path in paths}
    if ledgers.unwanted:
        paths = [path for path in paths if path not in ledgers.unwanted]
        skipped += [f"{n} {reason}" for reason, n in Counter(ledgers.unwanted.values()).items()]
    if not paths:
        raise _no_images(folder, skipped)
    trails = [path.relative_to(folder).parts[:-1] for path in paths]
    in_use = {trail[:depth] for trail in used for depth in range(len(trail) + 1)}
    folders = [path.relative_to(folder).parts for path in subfolders]
    empty = [trail for trail in folders if trail not in in_use and trail[:-1] in in_use]
    expected = expected or Expected()
    trails = _with_labels(folder, trails, ledgers.labels, expected.classes)
    trails, doubt = _unwrap(folder, trails, expected)

    if not _is_split(trails) and all(len(trail) > 1 and part_name(trail[1]) for trail in trails):
        trails = [(trail[1], trail[0], *trail[2:]) for trail in trails]  # class/train/, class/test/
    parts = None
    if _is_split(trails):
        tops = [trail[0].removeprefix(_CLASS) if trail else "." for trail in trails]
        parts = np.array([part_name(top) or top for top in tops])
        # Archives often repeat the part's folder inside itself.
        trails = [t[2:] if len(t) > 2 and t[0] == t[1] else t[1:] for t in trails]
    doubtful = {trail[0] for trail in trails if len(trail) > 1 and part_name(trail[0])}
    doubtful -= {trail[0] for trail in trails if len(trail) == 1}
    trails = [tuple(name.removeprefix(_CLASS) for name in trail) for trail in trails]
    standings = [ledgers.standings.get(path, Standing()) for path in paths]
    return Dataset(
        source=str(folder),
        samples=np.array(paths, dtype=object),
        names=np.array(list(map(text_of, paths))),
        labels=as_text([trail[0] if trail else "" for trail in trails]),
        subfolders=as_text([trail[1] if len(trail) > 1 else "" for trail in trails]),
        parts=parts,
        root=folder,
        label_doubt=_doubt(folder, min(doubtful)) if doubtful and parts is None else doubt,
        left_out=(*skipped, *(f"{Path(*trail)} (no images)" for trail in empty)),
        is_picked=np.array([each.is_picked for each in standings]) if ledgers.exist else None,
        is_guess=np.array([each.is_guess for each in standings]) if ledgers.exist else None,
    )


def images_below(folder: Path, notify: Callable[[str], None] | None = None) -> Iterator[Path]:
    """``read_folder``'s samples, as they are found. At the end, ``notify`` hears what was left."""
    images = images_in(folder)
    try:
        if (first := next(images, None)) is None:
            raise _no_images(folder)
        yield first
        yield from images
    except OSError as error:
        raise unreadable_path(folder, error) from error


def images_in(folder: Path) -> Iterator[Path]:
    return (path for path, is_folder in _walk(folder) if not is_folder and is_image_file(path))


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in SYSTEM_FOLDERS


def unreadable_path(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {error.filename or path}: {error.strerror}.")


def _no_images(folder: Path, skipped: Sequence[str] = ()) -> InputError:
    if skipped:
        return InputError(f"{folder} holds no image files, leaving out: {', '.join(skipped)}.")
    return InputError(f"{folder} holds no image files (.jpg, .png, .tif and the like).")


def _doubt(folder: Path, name: str) -> str:
    return (
        f"In {folder}, '{name}' could be a class or part of a split. If it holds the classes, "
        "give that folder itself. If it is a class, rename it."
    )


def _with_labels(
    root: Path, trails: list[Trail], recorded: dict[Path, str], classes: tuple[str, ...]
) -> list[Trail]:
    """The trails as text, with the label in place of each folder that stands for one.

    A ledger has ``recorded`` those. Where it is lost, a model's ``classes`` still tell most.
    """
    spelled = spelled_labels({portable(name) for trail in set(trails) for name in trail}, classes)

    def text(trail: Trail) -> str:
        label = recorded.get(root.joinpath(*trail), spelled.get(portable(trail[-1])))
        return text_of(trail[-1]) if label is None else _CLASS + label

    texts = {t: tuple(text(t[: depth + 1]) for depth in range(len(t))) for t in set(trails)}
    return [texts[trail] for trail in trails]


def _unwrap(
    folder: Path, trails: list[Trail], expected: Expected
) -> tuple[list[Trail], str | None]:
    """Looks through wrappers, but not through a single class. Also any doubt about which it is."""
    while _is_wrapped(trails) and (top := as_text(trails[0])[0]) not in expected.classes:
        is_last = min(map(len, trails)) == 2
        inner = set(as_text([trail[1] for trail in trails]))
        holds_known = any(name in expected.classes or name.startswith(_CLASS) for name in inner)
        if is_last and not holds_known and not any(map(part_name, inner)):
            if expected.specimen_folders:
                break
            if expected.classes:
                return trails, (
                    f"In {folder}, '{top}' could be one new class or hold several. If it holds "
                    "the classes, give that folder itself. If it is a class, put one of its images "
                    "directly inside it."
                )
        trails = [trail[1:] for trail in trails]
    return trails, None


def _is_wrapped(trails: list[Trail]) -> bool:
    """Whether all lies in one folder that holds only folders, as unpacking a zip leaves it."""
    tops = {trail[0] if len(trail) > 1 else None for trail in trails}
    top = tops.pop() if len(tops) == 1 else None
    return top is not None and not part_name(top) and not top.startswith(_CLASS)


def _is_split(trails: list[Trail]) -> bool:
    """Whether the top folders are parts. A class can be called "train" too, beside "bus"."""
    in_parts = [trail for trail in trails if trail and part_name(trail[0])]
    n_parts = len({trail[0] for trail in in_parts})
    n_others = len({trail[0] for trail in trails if trail}) - n_parts
    holds_classes = bool(in_parts) and all(len(trail) > 1 for trail in in_parts)
    return len(in_parts) == len(trails) or n_parts > 1 or (holds_classes and not n_others)


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[tuple[Path, bool]]:
    """Files and folders in order, each with whether it is a folder."""
    above |= {real := folder.resolve(), *real.parents}
    for name in _sorted_names(folder):
        if is_hidden(name):
            continue
        # A folder that cannot be listed counts as a file that cannot be read.
        if not ((entry := folder / name).is_dir() and os.access(entry, os.R_OK | os.X_OK)):
            yield entry, False
        elif entry.resolve() not in above:  # Not a link back up the tree.
            yield entry, True
            yield from _walk(entry, above)


def _sorted_names(folder: Path) -> Iterator[str]:
    """A huge folder is listed again for each part of it, so that memory stays bounded."""
    last = ""
    while True:
        with os.scandir(folder) as entries:
            names = heapq.nsmallest(_NAMES_AT_ONCE, (e.name for e in entries if e.name > last))
        yield from names
        if len(names) < _NAMES_AT_ONCE:
            return
        last = names[-1]
