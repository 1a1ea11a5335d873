"""Copying and moving photos within a sorted folder, so that a kill cuts or loses none."""

import filecmp
import hashlib
import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from fewatoms.data import path_of, text_of
from fewatoms.data._folder_names import PARKING_FOLDERS, escaped, folded
from fewatoms.data._ledger import File, portable, top_folder

_SCRATCH = ".fewatoms-copy.tmp"  # One name will do, since one sort runs at a time.
_MAX_STEM_BYTES = 230  # This leaves room for a number and a suffix.


class PhotoFiles:
    """The file operations of one sort."""

    def __init__(self, root: Path) -> None:
        self._root, self._real_root = root, root.resolve()
        self._real_folder: Callable[[Path], Path] = cache(Path.resolve)
        self._names_in = cache(lambda folder: {folded(text_of(p.name)) for p in folder.iterdir()})
        self._numbers: Counter[tuple[Path, str]] = Counter()
        self._moved: dict[Path, Path] = {}

    def real(self, path: Path) -> Path:
        """One spelling for each file. A link to a file stays a link."""
        return self._real_folder(path.parent) / path.name

    def owns(self, file: File) -> bool:
        """Whether it really lies in the root. A link leads to somebody's original."""
        return self.real(file.path).is_relative_to(self._real_root) and not file.path.is_symlink()

    def top_folder_of(self, path: Path) -> str | None:
        """The folder in the root that holds this file, or None if it lies outside."""
        if not (real := self.real(path)).is_relative_to(self._real_root):
            return None
        return top_folder(portable(real.relative_to(self._real_root).as_posix()))

    def new_path(self, path: Path) -> Path | None:
        """Where the photo is now, if this sort took it from ``path``."""
        found = self._moved.get(self.real(path))
        return found and self._moved.get(self.real(found), found)

    def copy(self, source: Path, folder: Path) -> Path:
        copy_whole(source, target := self._free_name(source, folder))
        return target

    def move(self, source: Path, folder: Path) -> Path:
        shutil.move(source, target := self._free_name(source, folder), copy_function=copy_whole)
        self._moved[self.real(source)] = target
        return target

    def remove_double(self, path: Path, kept: Path) -> bool:
        """Removes ``path`` only if ``kept`` is another file with the very same bytes."""
        if path.resolve() == kept.resolve() or not filecmp.cmp(path, kept, shallow=False):
            return False
        path.unlink()
        self._moved[self.real(path)] = kept
        return True

    def remove_scratch_files(self) -> None:
        for scratch in (*self._root.glob(f"*/{_SCRATCH}"), *self._root.glob(f"*/*/{_SCRATCH}")):
            scratch.unlink()

    def remove_empty_guess_folders(self) -> None:
        for parking in PARKING_FOLDERS:
            for folder in (self._root / parking).glob("*/"):
                with suppress(OSError):  # It is not empty.
                    folder.rmdir()

    def _free_name(self, source: Path, folder: Path) -> Path:
        """It gets " (2)" where the name is taken on any system."""
        folder.mkdir(parents=True, exist_ok=True)
        stem = re.sub(r"^\.", escaped("."), text_of(source.stem))  # A dot would hide it.
        if len(os.fsencode(source.stem)) > _MAX_STEM_BYTES:
            stem = os.fsencode(path_of(stem))[:_MAX_STEM_BYTES].decode(errors="ignore")
        suffix, taken = text_of(source.suffix), self._names_in(folder)
        key = folder, folded(stem + suffix)
        while True:
            self._numbers[key] += 1  # Going on from the last number keeps this linear.
            number = self._numbers[key]
            name = f"{stem} ({number}){suffix}" if number > 1 else stem + suffix
            if folded(name) not in taken and not os.path.lexists(folder / path_of(name)):
                taken.add(folded(name))
                return folder / path_of(name)


def copy_whole(source: str | Path, target: str | Path) -> None:
    """The target appears whole or not at all."""
    scratch = Path(target).with_name(_SCRATCH)
    try:
        shutil.copyfile(source, scratch)
        with suppress(OSError):  # Some cards and shares keep no dates.
            shutil.copystat(source, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def cut_copies(
    suspects: Iterable[File], originals: Iterable[tuple[Path, str]]
) -> Iterator[tuple[Path, str, File]]:
    """Each original and its digest, with any suspect that has its name and only its first bytes."""
    by_name: defaultdict[str, dict[int, dict[str, list[File]]]] = defaultdict(dict)
    for size, file in sorted((file.path.stat().st_size, file) for file in suspects):
        by_name[_unnumbered(file.path)].setdefault(size, {}).setdefault(file.digest, []).append(
            file
        )
    for original, digest in originals:
        if not (by_size := by_name.get(_unnumbered(original))):
            continue
        content, start, n_hashed = original.read_bytes(), hashlib.sha256(), 0
        for size, by_digest in by_size.items():
            if size >= len(content):
                break
            start.update(content[n_hashed:size])
            n_hashed = size
            yield from ((original, digest, cut) for cut in by_digest.pop(start.hexdigest(), []))


def _unnumbered(path: Path) -> str:
    return re.sub(r"( \(\d+\))+$", "", path.stem) + path.suffix
