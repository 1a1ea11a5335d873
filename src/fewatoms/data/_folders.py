"""Folders of images: one subfolder for each class, perhaps under train/, val/ and test/."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fewatoms.data._dataset import Dataset, as_text, part_name
from fewatoms.errors import InputError

# HEIC cannot be decoded, but passing over such photos in silence would lose data.
_IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".pgm", ".ppm", ".pbm", ".pnm", ".avif", ".heic", ".heif"}
)


def read_folder(folder: Path) -> Dataset:
    """Every image below ``folder``. They have labels if each lies inside a class's subfolder."""
    paths = list(_find_images(folder, ancestors=frozenset()))
    if not paths:
        raise InputError(f"{folder} holds no image files (.jpg, .png, .tif and the like).")
    trails = [path.relative_to(folder).parts[:-1] for path in paths]
    while _is_wrapped(trails):
        trails = [trail[1:] for trail in trails]

    parts = None
    if _is_split(trails):
        parts = np.array([(part_name(trail[0]) or trail[0]) if trail else "." for trail in trails])
        trails = [trail[1:] for trail in trails]
    return Dataset(
        source=str(folder),
        samples=np.array(paths, dtype=object),
        names=np.array([str(path) for path in paths]),
        labels=as_text([trail[0] if trail else "" for trail in trails]),
        parts=parts,
    )


def _is_wrapped(trails: list[tuple[str, ...]]) -> bool:
    """Whether all lies in one folder that holds only folders, as unpacking a zip leaves it."""
    tops = {trail[0] if len(trail) > 1 else None for trail in trails}
    return len(tops) == 1 and (top := tops.pop()) is not None and not part_name(top)


def _is_split(trails: list[tuple[str, ...]]) -> bool:
    """Whether the top folders are parts. A class can be called "train" too, beside "bus"."""
    in_parts = [trail for trail in trails if trail and part_name(trail[0])]
    n_parts = len({trail[0] for trail in in_parts})
    holds_classes = bool(in_parts) and all(len(trail) > 1 for trail in in_parts)
    return len(in_parts) == len(trails) or n_parts > 1 or holds_classes


def _find_images(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # A link back up the tree.
        return
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
            continue
        if entry.is_dir():
            yield from _find_images(entry, ancestors | {real})
        elif entry.suffix.lower() in _IMAGE_SUFFIXES:
            yield entry
