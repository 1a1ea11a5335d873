"""From whatever the user names to a ``Dataset``."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fewatoms._arrays import Array
from fewatoms.data._array_files import (
    ARRAY_SUFFIXES,
    as_images,
    from_arrays,
    read_array_file,
)
from fewatoms.data._dataset import Dataset, spelled_as
from fewatoms.data._folders import read_folder, unreadable_path
from fewatoms.data._image_files import IMAGE_SUFFIXES
from fewatoms.data._layout import Expected
from fewatoms.data._options import DataOptions
from fewatoms.data._sources import as_sample, is_one_image
from fewatoms.data._table import read_table
from fewatoms.data._table_files import TABLE_SUFFIXES
from fewatoms.data._zips import named_by_zips, unpacked, with_zip_names, zip_on
from fewatoms.errors import InputError

IN_MEMORY = "input"


def read_labelled(
    data: Any,
    labels: Any = None,
    groups: Any = None,
    *,
    usual_part: str,
    classes: tuple[str, ...] = (),
    group_by: str = "auto",
    options: DataOptions | None = None,
    needs_labels: bool = True,
) -> Dataset:
    """A folder, zip, table, ``.npz`` or ``.mat``, or samples in memory with their labels.

    Of data that carries a split, this is the part named in ``options``, or else ``usual_part``.
    ``classes`` are those that a model already knows. Without ``needs_labels``, a sample that has
    no label gets "".
    """
    options = options or DataOptions()
    if not isinstance(data, str | os.PathLike):
        if labels is None and needs_labels:
            raise InputError("Samples in memory need their labels as the next argument.")
        samples = as_images(IN_MEMORY, sample_array(data), options.image_shape)
        dataset = from_arrays(IN_MEMORY, samples, labels, groups)
    elif labels is not None or groups is not None:
        raise InputError(f"{data} carries its own labels and groups: pass neither.")
    else:
        expected = Expected(classes, specimen_folders=group_by == "subfolder")
        dataset = read_path(Path(data), expected=expected, options=options)
    if not needs_labels and (dataset.labels is None or options.columns.get("label") == ""):
        dataset = _unlabelled(dataset, is_asked=options.columns.get("label") == "")
    dataset.require_labels()  # Doubt about the labels explains more than a missing part does.
    if options.split or dataset.parts is not None:
        dataset = dataset.select(options.split or usual_part)
    if needs_labels and (unlabelled := dataset.require_labels() == "").any():
        raise InputError(
            f"{dataset.source}: {unlabelled.sum()} of {len(dataset)} samples have no class, such "
            f"as {dataset.names[unlabelled][0]}. In a folder, put each image inside a subfolder "
            "named after its class. In a table, fill in its label."
        )
    if options.vectors and dataset.samples.ndim == 1:
        raise InputError(f"{dataset.source} holds image files, but vectors are needed.")
    return replace(dataset, labels=spelled_as(dataset.require_labels(), classes))


def _unlabelled(dataset: Dataset, is_asked: bool) -> Dataset:
    """With "" for each label. Why none were found is worth saying, in case there are some."""
    notes = (dataset.label_doubt,) if dataset.label_doubt and not is_asked else ()
    labels = np.full(len(dataset), "")
    return replace(dataset, labels=labels, label_doubt=None, notes=(*dataset.notes, *notes))


def read_path(
    path: Path,
    *,
    expected: Expected | None = None,
    options: DataOptions | None = None,
) -> Dataset:
    """A folder, zip, table, ``.npz`` or ``.mat``. Labels are not needed, and no part is chosen."""
    options = options or DataOptions()
    if options.vectors and options.image_shape:
        raise InputError("Give --vectors or --image-shape, not both.")
    try:
        dataset = named_by_zips(_read(unpacked(path), expected, options))
    except OSError as error:
        raise InputError(with_zip_names(str(unreadable_path(path, error)))) from error
    except InputError as error:
        error.args = (with_zip_names(str(error)),)
        raise
    return replace(dataset, parts=None) if options.columns.get("split") == "" else dataset


def _read(path: Path, expected: Expected | None, options: DataOptions) -> Dataset:
    if path.is_dir():
        return read_folder(path, expected, options)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_table(path, expected is not None, options)
    path.stat()
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise _not_a_data_set(path)
    return read_array_file(path, expected is not None, options)


def _not_a_data_set(path: Path) -> InputError:
    return InputError(
        f"{path} is not a folder of classes, or a .csv, .tsv, .jsonl, .npz, .mat or .zip file. "
        "Save a spreadsheet as 'CSV UTF-8', and unpack any other archive."
    )


def holds_many(path: Path) -> bool:
    """Whether ``read_path`` is the way to read this, as opposed to decoding it as one image."""
    if zip_on(path) and path.suffix.lower() not in IMAGE_SUFFIXES:
        return True
    return path.suffix.lower() in (*ARRAY_SUFFIXES, *TABLE_SUFFIXES) or os.path.isdir(path)  # noqa: PTH112 - never raises


def sample_array(samples: Any) -> Array:
    """Numbers of one shape as one array; paths, PIL images and mixed arrays as objects."""
    if hasattr(samples, "__array__") and (array := np.asarray(samples)).dtype.kind in "biuf":
        if array.ndim < 2:
            raise InputError(f"An array of shape {array.shape} has no row for each sample.")
        return array
    if hasattr(samples, "__array__") and array.shape[1:] == (1,):  # a data frame's one column
        samples = array[:, 0]
    items = list(map(_one_sample, samples))
    arrays = [item for item in items if isinstance(item, np.ndarray) and item.dtype.kind in "biuf"]
    # An image's type says what its values mean, so images of two types are not stacked.
    forms = {(array.shape, array.dtype if array.ndim > 1 else None) for array in arrays}
    if len(arrays) == len(items) and len(forms) == 1:
        return sample_array(arrays[0][None] if len(arrays) == 1 else np.stack(arrays))
    return np.fromiter(items, dtype=object, count=len(items))


def _one_sample(item: Any) -> Any:
    if isinstance(item, str | os.PathLike) and zip_on(item):
        with suppress(InputError):  # It then fails alone, when it is read.
            return unpacked(Path(item))
    return as_sample(item) if is_one_image(item) else np.asarray(item)
