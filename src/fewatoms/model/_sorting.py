"""Copying classified files into a folder for each class. Nothing is moved or overwritten."""

import filecmp
import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

from fewatoms._atomic import check_writable
from fewatoms.data import UNFAMILIAR_FOLDER, UNSURE_FOLDER, Dataset, path_of
from fewatoms.errors import InputError
from fewatoms.model._inputs import Source
from fewatoms.model._prediction import Prediction

# A label is any text, and must not lead out of the folder or be hidden in it.
_NOT_FOR_A_FOLDER = re.compile(r'^\.|[\x00-\x1f/\\:*?"<>|]' if os.name == "nt" else r"^\.|[\0/]")


def sort_into_folders(
    folder: Path,
    found: Iterable[Source],
    classes: Sequence[str],
    classify: Callable[[list[Source]], list[Prediction]],
    notify: Callable[[str], None],
) -> list[Prediction]:
    """The results of ``classify``, once each photo is in its folder."""
    results = classify(prepare_sorting(folder, found, classes))
    notify(copy_into_folders(results, folder))
    return results


def _without_sorted(dataset: Dataset, folder: Path) -> Dataset:
    """Leaves out an earlier run's copies, where ``folder`` lies inside the folder to sort."""
    root, target = Path(dataset.source), folder.resolve()
    if not (root.is_dir() and root.resolve() in target.parents):
        return dataset
    is_copy = np.array([path_of(name).resolve().is_relative_to(target) for name in dataset.names])
    return dataset.take(~is_copy)


def prepare_sorting(folder: Path, found: Iterable[Source], classes: Sequence[str]) -> list[Source]:
    """What to sort. It refuses, before the long work, what ``copy_into_folders`` could not do."""
    sources = [_without_sorted(s, folder) if isinstance(s, Dataset) else s for s in found]
    for dataset in (source for source in sources if isinstance(source, Dataset)):
        if not all(isinstance(sample, str | os.PathLike) for sample in dataset.samples):
            raise InputError(f"Only image files can be sorted, and {dataset.source} holds arrays.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    check_writable(folder / ".fewatoms")
    for name in (*map(_as_folder_name, classes), UNSURE_FOLDER, UNFAMILIAR_FOLDER):
        if (folder / path_of(name)).is_file():
            raise InputError(f"{folder / name} is a file, where a folder must go. Rename it.")
    return [source for source in sources if isinstance(source, Prediction) or len(source)]


def copy_into_folders(results: Sequence[Prediction], folder: Path) -> str:
    """Says what it did. A photo that is anywhere in the folder stays where the user put it."""
    classified = [result for result in results if result.label is not None]
    inputs = {path_of(result.input).resolve() for result in classified}
    present = defaultdict(list)
    for path in folder.rglob("*"):
        if path.is_file() and path.resolve() not in inputs:
            present[path.stat().st_size].append(path)
    copied: Counter[str] = Counter()
    for result in classified:
        source, name = path_of(result.input), _folder_name(result)
        is_present = any(_same(source, other) for other in present[source.stat().st_size])
        copied[name] += not is_present and _copy_under_a_free_name(source, folder / path_of(name))
    skipped = len(classified) - copied.total()
    return (
        f"Copied {copied.total()} into {folder}: {copied[UNSURE_FOLDER]} to {UNSURE_FOLDER} and "
        f"{copied[UNFAMILIAR_FOLDER]} to {UNFAMILIAR_FOLDER}."
        + (f" {skipped} were there already." if skipped else "")
    )


def _folder_name(result: Prediction) -> str:
    if result.unfamiliar or result.is_unsure:
        return UNFAMILIAR_FOLDER if result.unfamiliar else UNSURE_FOLDER
    return _as_folder_name(str(result.label))


def _as_folder_name(label: str) -> str:
    return _NOT_FOR_A_FOLDER.sub(lambda match: f"%{ord(match[0]):02X}", label)


def _same(first: Path, second: Path) -> bool:
    return filecmp.cmp(first, second, shallow=False)


def _copy_under_a_free_name(source: Path, folder: Path) -> bool:
    folder.mkdir(exist_ok=True)
    for number in count(1):
        target = folder / (
            f"{source.stem} ({number}){source.suffix}" if number > 1 else source.name
        )
        try:
            target.touch(exist_ok=False)  # Claims the name, even against another process.
            break
        except FileExistsError:
            if target.is_file() and _same(source, target):
                return False
    try:
        shutil.copyfile(source, target)
    except BaseException:
        target.unlink()
        raise
    with suppress(OSError):  # Some cards and shares keep no dates.
        shutil.copystat(source, target)
    return True
