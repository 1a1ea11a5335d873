"""The hidden file in which a sorted folder records where the program put each photo.

A photo is known by its content. One that lies anywhere else was placed by a person.
"""

import json
import posixpath
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fewatoms._runtime.atomic import write_text
from fewatoms._runtime.threads import parallel_map
from fewatoms.data._dataset import text_of
from fewatoms.data._fingerprints import content_hash
from fewatoms.data._folder_names import PARKING_FOLDERS
from fewatoms.errors import InputError

LEDGER_NAME = ".fewatoms-sorted.json"

_MAX_UNPLACED_SHARE = 0.05  # of a pile that is still a fair test
_MIN_PILE = 20  # A smaller pile could be all placed by luck, so the next photos join it.


@dataclass
class Entry:
    """What the ledger knows of one photo."""

    pile: int  # Photos that came together have the same number.
    # Where the program put it: two folders during a move, and none once a person has moved it.
    folders: list[str] = field(default_factory=list)
    guess: str | None = None
    confidence: float | None = None
    has_arrived: bool = True  # False until the copy is made, lest a kill look like a deletion.


class File(NamedTuple):
    """An image file in a sorted folder."""

    path: Path
    place: str  # its path from that folder, spelled alike on every system
    digest: str

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.place)

    @property
    def is_parked(self) -> bool:
        return top_folder(self.place) in PARKING_FOLDERS


class Standing(NamedTuple):
    """How far a photo's label can be trusted. ``Dataset`` explains the first two."""

    is_picked: bool = False
    is_guess: bool = False
    is_overruled: bool = False  # A person has put a copy in another class.


@dataclass
class Ledger:
    root: Path
    labels: dict[str, str] = field(default_factory=dict)  # by the name of a class's folder
    entries: dict[str, Entry] = field(default_factory=dict)  # by digest
    edits: dict[str, str] = field(
        default_factory=dict
    )  # from an edited photo's digest to its first
    rolls: list[str] = field(default_factory=list)  # folders of originals; "" is the root itself
    digests: dict[str, list[str]] = field(default_factory=dict)  # by place: a stamp and a digest

    @classmethod
    def read(cls, root: Path) -> "Ledger":
        """An empty one, if the folder has none."""
        try:
            stored = json.loads((root / LEDGER_NAME).read_bytes())
            entries = {digest: Entry(**entry) for digest, entry in stored.pop("entries").items()}
            return cls(root, entries=entries, **stored)
        except FileNotFoundError:
            return cls(root)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{root / LEDGER_NAME} is damaged, or a later fewatoms wrote it. If you delete it, "
                "every photo in a class's folder counts as placed by you."
            ) from error

    def write(self) -> None:
        stored = {name: value for name, value in vars(self).items() if name != "root"}
        write_text(self.root / LEDGER_NAME, json.dumps(stored, default=vars))

    def place_of(self, path: Path) -> str:
        return portable(path.relative_to(self.root).as_posix())

    def identify(self, paths: Iterable[Path]) -> list[File]:
        """Those that can be read. A file that is as the last sort left it is not opened."""

        def identified(path: Path) -> File | None:
            stamp, digest = self.digests.get(place := self.place_of(path), ("", ""))
            with suppress(OSError, InputError):
                is_unchanged = stamp == _stamp(path)
                return File(path, place, digest if is_unchanged else content_hash(path).hex())
            return None

        return [file for file in parallel_map(identified, list(paths)) if file]

    def remember(self, files: Iterable[File]) -> None:
        """Keeps the digests of these files, and of no others, for ``identify``."""
        self.digests = {}
        for file in files:
            with suppress(OSError):
                self.digests[file.place] = [_stamp(file.path), file.digest]

    def follow_edits(self, files: list[File]) -> None:
        """A photo that was turned or tagged where it lay is still the same photo."""
        present = {self.photo_in(file) for file in files}
        for file in files:
            if self.photo_in(file) not in self.entries and file.place in self.digests:
                earlier = self.photo_of(self.digests[file.place][1])
                if earlier in self.entries and earlier not in present:
                    self.edits[file.digest] = earlier

    def photo_of(self, digest: str) -> str:
        """The key of its entry."""
        return self.edits.get(digest, digest)

    def photo_in(self, file: File) -> str:
        return self.photo_of(file.digest)

    def is_programs(self, file: File) -> bool:
        """Whether the program put it there. A parked photo with no entry counts as its own."""
        entry = self.entries.get(self.photo_in(file))
        return file.folder in entry.folders if entry else file.is_parked

    def next_pile(self) -> int:
        sizes = Counter(entry.pile for entry in self.entries.values())
        last = max(sizes, default=0)
        return last if sizes[last] < _MIN_PILE else last + 1

    def standings(self, paths: Iterable[Path]) -> dict[Path, Standing]:
        """``paths`` are all the images in the class folders."""
        self.follow_edits(files := self.identify(paths))
        placed = set(map(self.photo_in, files))
        by_person = {self.photo_in(file) for file in files if not self.is_programs(file)}
        sizes = Counter(entry.pile for entry in self.entries.values())
        unplaced = Counter(e.pile for photo, e in self.entries.items() if photo not in placed)
        # In a pile that nobody has touched, every label is the model's own.
        checked = {self.entries[photo].pile for photo in by_person if photo in self.entries}
        standings = {}
        for file in files:
            if entry := self.entries.get(photo := self.photo_in(file)):
                is_placed = unplaced[entry.pile] <= _MAX_UNPLACED_SHARE * sizes[entry.pile]
                is_picked = not (is_placed and entry.pile in checked)
                is_programs = self.is_programs(file)
                standings[file.path] = Standing(
                    is_picked, is_picked and is_programs, is_programs and photo in by_person
                )
        return standings


def portable(name: str) -> str:
    """A file's name as text, in the one Unicode form that labels have."""
    return unicodedata.normalize("NFC", text_of(name))


def top_folder(place: str) -> str:
    """It is "" for a file that lies in the root."""
    return place.partition("/")[0] if "/" in place else ""


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
