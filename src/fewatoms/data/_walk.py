"""Listing what lies below a folder, and counting what is left out."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fewatoms.data._dataset import text_of
from fewatoms.data._folder_names import is_system_folder
from fewatoms.data._image_files import RAW_SUFFIXES
from fewatoms.data._phrases import counted

_VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts", ".m2ts"}
    | {".3gp", ".flv"}
)
_VIDEO, _RAW = "video", "raw camera file"
_OWN_FILES = ".fewatoms-"  # such as a sorted folder's ledger
_MAX_NAMED = 8


@dataclass
class LeftOut:
    """A tally of what a folder holds besides the images that are used."""

    files: Counter[str] = field(default_factory=Counter)  # by kind
    folders: dict[str, dict[str, None]] = field(default_factory=dict)  # their names, by reason

    def add_files(self, paths: Iterable[Path]) -> None:
        self.files.update(_kind_of(path) for path in paths if not path.name.startswith(_OWN_FILES))

    def add_folder(self, name: str | Path, reason: str) -> None:
        self.folders.setdefault(reason, {})[text_of(name)] = None

    def phrases(self) -> list[str]:
        """A short list, however many files and kinds there are."""
        # Pictures that go unused matter more than sidecars, however few they are.
        kinds = sorted(self.files, key=lambda kind: (kind not in (_VIDEO, _RAW), -self.files[kind]))
        phrases = [_files_phrase(self.files[kind], kind) for kind in kinds[:_MAX_NAMED]]
        if rest := kinds[_MAX_NAMED:]:
            n_files = sum(self.files[kind] for kind in rest)
            phrases.append(f"{counted(n_files, 'file')} of {counted(len(rest), 'other kind')}")
        for reason, names in self.folders.items():
            phrases += [f"{name} ({reason})" for name in list(names)[:_MAX_NAMED]]
            if len(names) > _MAX_NAMED:
                phrases.append(f"{counted(len(names) - _MAX_NAMED, 'more folder')} ({reason})")
        return phrases


def walk(folder: Path, left_out: LeftOut | None = None) -> Iterator[tuple[Path, bool]]:
    """Files and folders in order, each with whether it is a folder that can be listed.

    Hidden ones and the system's are not opened, and are added to ``left_out``.
    """
    return _walk(folder, sorted(os.listdir(folder)), left_out or LeftOut(), frozenset())  # noqa: PTH208 - names take less memory


def _walk(
    folder: Path, names: list[str], left_out: LeftOut, above: frozenset[Path]
) -> Iterator[tuple[Path, bool]]:
    above |= {real := folder.resolve(), *real.parents}
    for name in names:
        path = folder / name
        if not os.path.isdir(path):  # noqa: PTH112 - never raises
            if is_hidden(name):
                left_out.add_files([path])
            else:
                yield path, False
        elif is_hidden(name):
            left_out.add_folder(name, "system folder" if is_system_folder(name) else "hidden")
        elif path.resolve() in above:
            left_out.add_folder(name, "a link back up the tree")
        else:
            try:
                inside = sorted(os.listdir(path))  # noqa: PTH208
            except OSError:
                yield path, False  # It may hold images, so it counts as one that cannot be read.
                continue
            yield path, True
            yield from _walk(path, inside, left_out, above)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or is_system_folder(name)


def _kind_of(path: Path) -> str:
    suffix = text_of(path.suffix.lower())
    if is_hidden(path.name):
        return "hidden file"
    if suffix in _VIDEO_SUFFIXES:
        return _VIDEO
    return _RAW if suffix in RAW_SUFFIXES else f"{suffix} file"


def _files_phrase(count: int, kind: str) -> str:
    return f"{counted(count, 'file')} with no suffix" if kind == " file" else counted(count, kind)
