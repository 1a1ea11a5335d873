"""Deciding where each photo goes in a sorted folder, and keeping its ledger true."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from fewatoms.data import path_of, text_of
from fewatoms.data._folder_names import (
    PARKING_FOLDERS,
    UNFAMILIAR_FOLDER,
    UNSURE_FOLDER,
    folder_names,
    spelled_labels,
)
from fewatoms.data._folders import images_in, is_hidden
from fewatoms.data._ledger import Entry, File, Ledger, portable, top_folder
from fewatoms.errors import InputError
from fewatoms.model.inference._photo_files import PhotoFiles, copy_whole, cut_copies
from fewatoms.model.inference._prediction import Prediction


class Photo(NamedTuple):
    """An input file that has been classified."""

    path: Path
    digest: str
    result: Prediction


class Outcome(Enum):
    """What became of a photo, in the words that follow a count."""

    COPIED = "were copied"
    MOVED = "that were parked have moved to a class"
    PARKED = "that were parked are still in doubt"
    PRESENT = "were there already"
    HELD = "that you parked yourself stay parked"
    DELETED = "that you took out were not copied again"
    REPEATED = "were the same file as another input"


class SortedFolder:
    """One sort's view of the folder. The caller holds the lock on its ledger."""

    def __init__(self, root: Path, classes: Sequence[str]) -> None:
        """It refuses, before the long work, a folder that cannot be sorted into."""
        self._root, self._ledger, self._disk = root, Ledger.read(root), PhotoFiles(root)
        self._pile = 0  # the one that new photos join
        self._is_new = not self._ledger.labels
        self._copies: defaultdict[str, list[File]] = defaultdict(list)  # of each photo
        self._folders = self._name_folders(classes)
        for name in (*self._folders.values(), *PARKING_FOLDERS):
            if (root / path_of(name)).is_file():
                raise InputError(f"{root / name} is a file, where a folder must go. Rename it.")

    def sort(self, photos: list[Photo]) -> Counter[Outcome]:
        ledger = self._ledger
        self._disk.remove_scratch_files()
        files, originals = self._survey(photos)
        self._reconcile(self._mend_cut_copies(files, originals), originals)
        distinct: dict[str, Photo] = {}
        for photo in photos:
            distinct.setdefault(ledger.photo_of(photo.digest), photo)
        outcomes = {key: self._plan(key, photo.result) for key, photo in distinct.items()}
        ledger.write()  # The plan comes first, so that a rerun after a kill knows its own work.

        for label, name in self._folders.items():
            if name != label:  # Nobody could guess this name, to correct a photo into it.
                (self._root / path_of(name)).mkdir(exist_ok=True)
        for key, photo in distinct.items():
            if outcomes[key] in (Outcome.COPIED, Outcome.MOVED, Outcome.PARKED):
                self._carry_out(key, photo)
        self._disk.remove_empty_guess_folders()
        ledger.remember(file for copies in self._copies.values() for file in copies)
        ledger.write()
        return Counter([*outcomes.values(), *[Outcome.REPEATED] * (len(photos) - len(distinct))])

    def with_new_path(self, result: Prediction) -> Prediction:
        """The result, named by where its input is now."""
        path = self._disk.new_path(path_of(result.input)) if result.label is not None else None
        return replace(result, input=text_of(path)) if path else result

    def top_folder_sizes(self) -> Counter[str]:
        return Counter(top_folder(f.place) for copies in self._copies.values() for f in copies)

    def _name_folders(self, classes: Sequence[str]) -> dict[str, str]:
        """Each class's folder. One that exists keeps its name and its label."""
        ledger = self._ledger
        present = {portable(path.name) for path in self._root.iterdir() if path.is_dir()}
        ledger.rolls = [name for name in ledger.rolls if name in {"", *present} - set(classes)]
        names = sorted(name for name in present - set(PARKING_FOLDERS) if not is_hidden(name))
        known = spelled_labels(names, classes) | ledger.labels
        folders = folder_names(classes, {name: known.get(name, name) for name in names})
        ledger.labels = {name: label for name, label in known.items() if name in names}
        ledger.labels |= {folders[label]: label for label in classes}
        return {label: folders[label] for label in classes}

    def _survey(self, photos: list[Photo]) -> tuple[list[File], list[Photo]]:
        """The sorted images in the folder, and the inputs that are not among them."""
        ledger = self._ledger
        no_class = {"", *ledger.rolls}
        paths = images_in(self._root)
        files = ledger.identify(p for p in paths if top_folder(ledger.place_of(p)) not in no_class)
        ledger.rolls = sorted({*ledger.rolls, *self._rolls_among(photos, files)})
        files = [file for file in files if top_folder(file.place) not in ledger.rolls]
        inside = {self._disk.real(file.path) for file in files}
        return files, [photo for photo in photos if self._disk.real(photo.path) not in inside]

    def _rolls_among(self, photos: list[Photo], files: list[File]) -> set[str]:
        """The folders in the root that were given to be sorted, as in "roll --sort-into ."."""
        given = {self._disk.top_folder_of(photo.path) for photo in photos}
        n_copies = Counter(file.digest for file in files)
        sorted_ones = {*PARKING_FOLDERS, *self._ledger.labels} | {
            top_folder(file.place)  # such as a class that a person has made
            for file in files
            if n_copies[file.digest] == 1 and self._ledger.photo_in(file) in self._ledger.entries
        }
        if given & sorted_ones:  # The sorted folder itself was given, so its folders are classes.
            given &= {""}
        return {name for name in given if name is not None}

    def _mend_cut_copies(self, files: list[File], originals: list[Photo]) -> list[File]:
        """A copy that was cut short is made whole, or removed if a whole one is here."""
        whole = {photo.digest for photo in originals} | set(self._ledger.entries)
        present = {file.digest for file in files}
        mended = {file.path: file for file in files}
        suspects = [file for file in files if file.digest not in whole and self._disk.owns(file)]
        for original, digest, cut in cut_copies(suspects, [photo[:2] for photo in originals]):
            if digest in present:
                mended.pop(cut.path).path.unlink()
            else:
                copy_whole(original, cut.path)
                mended[cut.path] = cut._replace(digest=digest)
                present.add(digest)
        return list(mended.values())

    def _reconcile(self, files: list[File], originals: list[Photo]) -> None:
        """Brings the ledger up to date with what a person, or a killed sort, has done since."""
        ledger = self._ledger
        if not files:  # Whoever empties the folder wants a fresh start.
            ledger.entries, ledger.edits = {}, {}
        ledger.follow_edits(files)
        for file in files:
            self._copies[ledger.photo_in(file)].append(file)
        for key, copies in self._copies.items():
            self._remove_spare_copies(copies)
            if entry := ledger.entries.get(key):
                entry.folders = [file.folder for file in copies if ledger.is_programs(file)]
                entry.has_arrived = True
        ledger.entries = {key: entry for key, entry in ledger.entries.items() if entry.has_arrived}
        self._pile = ledger.next_pile()
        if self._is_new and any(file.is_parked for file in files):
            # It was sorted before and has no ledger. What a model picked then is of this pile.
            for photo in originals:
                if copies := self._copies[photo.digest]:
                    parked = [file.folder for file in copies if file.is_parked]
                    ledger.entries[photo.digest] = Entry(self._pile, parked)

    def _remove_spare_copies(self, copies: list[File]) -> None:
        """A parked copy goes once there is another, as when a person copies it to a class."""
        copies.sort(key=self._may_move)
        for file in copies[1:]:
            if self._may_move(file) and self._disk.remove_double(file.path, copies[0].path):
                copies.remove(file)

    def _may_move(self, file: File) -> bool:
        return file.is_parked and self._ledger.is_programs(file) and self._disk.owns(file)

    def _plan(self, key: str, result: Prediction) -> Outcome:
        """Enters where the photo is to go, if anywhere."""
        entries, copies = self._ledger.entries, self._copies[key]
        if not copies and key in entries:
            return Outcome.DELETED
        if copies and not self._may_move(copies[0]):
            return Outcome.HELD if all(file.is_parked for file in copies) else Outcome.PRESENT
        folder = self._folder_for(result)
        entries[key] = Entry(
            pile=entries[key].pile if key in entries else self._pile,
            folders=[*(file.folder for file in copies), folder],
            guess=result.label,
            confidence=round(result.confidence, 4),
            has_arrived=bool(copies),
        )
        if not copies:
            return Outcome.COPIED
        return Outcome.PARKED if result.unsure else Outcome.MOVED

    def _folder_for(self, result: Prediction) -> str:
        if result.unfamiliar:
            return UNFAMILIAR_FOLDER
        name = self._folders[str(result.label)]
        return f"{UNSURE_FOLDER}/{name}" if result.unsure else name

    def _carry_out(self, key: str, photo: Photo) -> None:
        entry, copies = self._ledger.entries[key], self._copies[key]
        folder = self._root / path_of(entry.folders[-1])
        if not copies:
            copies.append(self._file_at(self._disk.copy(photo.path, folder), photo.digest))
        elif copies[0].folder != entry.folders[-1]:
            copies[0] = self._file_at(self._disk.move(copies[0].path, folder), copies[0].digest)
        entry.folders, entry.has_arrived = [file.folder for file in copies], True

    def _file_at(self, path: Path, digest: str) -> File:
        return File(path, self._ledger.place_of(path), digest)
