"""From the arguments of ``Model.predict`` to data sets."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from fewatoms._runtime.threads import blocks
from fewatoms.data import (
    ARRAY_SUFFIXES,
    IN_MEMORY,
    ONE_IMAGE,
    Dataset,
    Failures,
    UnreadableSamples,
    VectorFormat,
    as_images,
    holds_many,
    images_below,
    path_of,
    read_labelled,
    read_path,
    reading_past,
    sample_array,
    text_of,
)
from fewatoms.errors import InputError
from fewatoms.model._prediction import Prediction
from fewatoms.model._reader import Format, Loaded

Source = Dataset | Prediction  # samples, or the error row of a folder or file that gave none


def read_inputs(
    inputs: Any,
    form: Format,
    image_shape: tuple[int, ...] | None,
    split: str | None,
    chunk_size: int,
) -> Iterator[Source]:
    """In order, as they are found: chunks of samples, and an error row for each bad source."""
    vectors = _reads_as_vectors(form, image_shape)
    if not isinstance(inputs, ONE_IMAGE) and hasattr(inputs, "__array__"):
        inputs = _as_batch(as_images(IN_MEMORY, np.asarray(inputs), image_shape), form)
    items: Any = [inputs] if isinstance(inputs, ONE_IMAGE) else inputs

    def is_collection(numbered: tuple[int, Any]) -> bool:
        return isinstance(numbered[1], str | os.PathLike) and holds_many(Path(numbered[1]))

    def read(path: Path) -> Iterator[Dataset]:
        if path.is_dir() and split in (None, "all"):
            for paths in _chunks(images_below(path), chunk_size):
                names = np.array(list(map(text_of, paths)))
                yield _require_form(Dataset(str(path), np.array(paths, object), names), form)
            return
        dataset = read_path(path, vectors=vectors, image_shape=image_shape).select(split or "all")
        yield from map(_require_form(dataset, form).take, blocks(len(dataset), chunk_size))

    for are_collections, run in groupby(enumerate(items), is_collection):
        if not are_collections:
            yield from map(_loose_samples, _chunks(run, chunk_size))
            continue
        for _, path in run:
            try:
                yield from read(Path(path))
            except InputError as error:
                yield Prediction(text_of(path), error=str(error))


def read_one(image: Any, form: Format, image_shape: tuple[int, ...] | None) -> tuple[str, Any]:
    """Its name and the sample. ``file.npz[3]`` is a sample, as ``predict`` names it."""
    name, skipped = None, 0
    if isinstance(image, str | os.PathLike):
        found = re.fullmatch(r"(.+)\[(\d+)\]", name := text_of(image))
        if found and found[1].lower().endswith(ARRAY_SUFFIXES):
            image, skipped = path_of(found[1]), int(found[2])
        elif holds_many(Path(image)):
            raise InputError(f"{name} holds many. Give one image, or a sample such as file.npz[3].")
    elif isinstance(image, np.ndarray):
        image = list(as_images(IN_MEMORY, image[None], image_shape))
    source = next(read_inputs(image, form, image_shape, None, skipped + 1))
    if isinstance(source, Prediction):
        raise InputError(source.error)
    if len(source) <= skipped:
        raise InputError(f"There is no {name}: the last is [{len(source) - 1}].")
    return name or "the image", source.samples[skipped]


def _chunks(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    while chunk := list(islice(items, size)):
        yield chunk


def past_done(sources: Iterable[Source], is_done: Callable[[str], bool]) -> Iterator[Source]:
    """From the first input that is not done."""
    sources = iter(sources)
    for source in sources:
        names = source.names.tolist() if isinstance(source, Dataset) else [source.input]
        if (count := len(list(takewhile(is_done, names)))) < len(names):
            yield source.take(slice(count, None)) if isinstance(source, Dataset) else source
            yield from sources


def read_like(
    form: Format,
    data: Any,
    labels: Any,
    groups: Any,
    image_shape: tuple[int, ...] | None,
    **options: Any,
) -> Dataset:
    """``read_labelled``, for a model that takes ``form``."""
    vectors = _reads_as_vectors(form, image_shape)
    dataset = read_labelled(
        data, labels, groups, vectors=vectors, image_shape=image_shape, **options
    )
    return _require_form(dataset, form)


def _reads_as_vectors(form: Format, image_shape: tuple[int, ...] | None) -> bool:
    """Whether a file's flat rows stay flat. With a shape they become images first."""
    return isinstance(form, VectorFormat) and not image_shape


def _require_form(dataset: Dataset, form: Format) -> Dataset:
    """One message for a whole file of the wrong kind, in place of one for each row."""
    samples = dataset.samples
    if not isinstance(form, VectorFormat) and dataset.holds_vectors:
        raise InputError(
            f"{dataset.source} holds vectors, but the model takes images. If they are pixels, "
            "give --image-shape HEIGHTxWIDTH."
        )
    if isinstance(form, VectorFormat) and samples.shape[1:] not in (form.shape, form.flattens):
        raise InputError(f"The model takes {form}, but was given {dataset.describe()}.")
    return dataset


def require_loaded(dataset: Dataset, failures: Failures) -> None:
    def name_of(row: int) -> object:
        sample = dataset.samples[row]
        return text_of(sample) if isinstance(sample, str | os.PathLike) else dataset.names[row]

    if failures:
        raise UnreadableSamples(failures, name_of)


def readable_part(
    dataset: Dataset, loaded: Loaded, skip: bool, notify: Callable[[str], None]
) -> tuple[Dataset, Loaded]:
    """``reading_past``, for samples that are loaded already."""
    kept = loaded.readable

    def take(part: Dataset) -> tuple[Dataset, Loaded]:
        require_loaded(part, loaded.failures if part is dataset else {})
        return part, Loaded(
            loaded.samples[kept], {}, loaded.fingerprints[kept], loaded.sketches[kept]
        )

    return reading_past(dataset, take, skip, notify)


def refuse_bad_arrays(dataset: Dataset, failures: Failures) -> None:
    """A bad file is an event to report in its row. A bad array is the caller's mistake."""
    in_memory = {
        row: cause
        for row, cause in failures.items()
        if dataset.source == IN_MEMORY and not isinstance(dataset.samples[row], str | os.PathLike)
    }
    require_loaded(dataset, in_memory)


def _as_batch(array: Any, form: Format) -> Any:
    if array.dtype.kind not in "biuf":
        return array.tolist()
    return array[None] if form.is_one_sample(array) else array


def _loose_samples(numbered: list[tuple[int, Any]]) -> Dataset:
    names = [
        text_of(item) if isinstance(item, str | os.PathLike) else f"input[{index}]"
        for index, item in numbered
    ]
    return Dataset(IN_MEMORY, sample_array([item for _, item in numbered]), np.array(names))
