"""Sorting classified files into a folder for each class, for any number of rounds.

What a person placed stays. What the program parked is sorted again. Nothing is doubled.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from fewatoms._runtime.atomic import locked
from fewatoms._runtime.threads import parallel_map
from fewatoms.data import (
    LEDGER_NAME,
    UNFAMILIAR_FOLDER,
    UNSURE_FOLDER,
    Dataset,
    content_hash,
    path_of,
    unpacked,
)
from fewatoms.errors import InputError
from fewatoms.model.inference._prediction import Prediction
from fewatoms.model.inference._sorted_folder import Outcome, Photo, SortedFolder


def sort_into_folders(
    folder: Path,
    found: Iterable[Dataset],
    classes: Sequence[str],
    classify: Callable[[list[Dataset]], list[Prediction]],
    notify: Callable[[str], None],
) -> list[Prediction]:
    """The results of ``classify``, once each photo is in its folder.

    An input that was moved within ``folder`` is named by its new path.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    # The inputs are listed under the lock too, since another sort may be moving them.
    with locked(folder / LEDGER_NAME, lambda: notify(f"Waiting for another sort into {folder}.")):
        sorted_folder = SortedFolder(folder, classes)
        results = classify(_files_to_sort(found, folder))
        photos = [photo for photo in parallel_map(_as_photo, results) if photo]
        try:
            outcomes = sorted_folder.sort(photos)
        except OSError as error:
            raise InputError(
                f"Cannot sort into {folder}: {error}. Mend that, and run the same command again."
            ) from error
        notify(_summary(folder, outcomes, sorted_folder.top_folder_sizes()))
    return list(map(sorted_folder.with_new_path, results))


def _files_to_sort(found: Iterable[Dataset], folder: Path) -> list[Dataset]:
    chunks = [_without_sorted(chunk, folder) for chunk in found]
    for chunk in chunks:
        if not all(isinstance(each, str | os.PathLike | InputError) for each in chunk.samples):
            raise InputError(f"Only image files can be sorted, and {chunk.source} holds arrays.")
    return list(filter(len, chunks))


def _without_sorted(dataset: Dataset, folder: Path) -> Dataset:
    """Leaves out an earlier run's copies, where ``folder`` lies inside the folder to sort."""
    root, target = Path(dataset.source), folder.resolve()
    if not (root.is_dir() and root.resolve() in target.parents):
        return dataset
    is_copy = np.array([path_of(name).resolve().is_relative_to(target) for name in dataset.names])
    return dataset.take(~is_copy)


def _as_photo(result: Prediction) -> Photo | None:
    if result.label is None:
        return None
    try:
        return Photo(path := unpacked(path_of(result.input)), content_hash(path).hex(), result)
    except InputError as error:
        raise InputError(f"Cannot read {result.input}: {error}. Nothing was sorted.") from error


def _summary(folder: Path, outcomes: Counter[Outcome], sizes: Counter[str]) -> str:
    others = (f" {outcomes[each]} {each.value}." for each in list(Outcome)[1:] if outcomes[each])
    return (
        f"Copied {outcomes[Outcome.COPIED]} into {folder}.{''.join(others)} Now "
        f"{sizes[UNSURE_FOLDER]} are in {UNSURE_FOLDER} and {sizes[UNFAMILIAR_FOLDER]} in "
        f"{UNFAMILIAR_FOLDER}."
    )
