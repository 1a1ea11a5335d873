"""Finding a model's training images again. Its file has only a fingerprint of each."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fewatoms._arrays import Array, Floats, Ints
from fewatoms.data import (
    DataOptions,
    Dataset,
    as_picture,
    fingerprints,
    holds_many,
    path_of,
    read_path,
)
from fewatoms.errors import InputError
from fewatoms.model._fitted import FittedModel
from fewatoms.model._sources import known_places, training_names
from fewatoms.model.inference._inputs import options_for


class _Search:
    """Looks through one data set, reading no sample twice."""

    def __init__(self, dataset: Dataset, model: FittedModel) -> None:
        self.dataset, self._model = dataset, model
        self._rows: dict[int | None, int] = {}  # by fingerprint
        self._is_read = np.zeros(len(dataset), bool)

    def find(self, row: int) -> int | None:
        """Where the data set has this training sample."""
        wanted = int(self._model.record.samples.fingerprints[row])
        if wanted not in self._rows:
            for at in self._likeliest_first(row):
                self._rows.setdefault(self._model.encoder.fingerprint(self.dataset.samples[at]), at)
                self._is_read[at] = True
                if wanted in self._rows:
                    break
        return self._rows.get(wanted)

    def _likeliest_first(self, row: int) -> list[int]:
        """Training keeps the order of its data, so a class's third image is likely third here."""
        labels, distances = (
            self._model.record.samples.labels,
            abs(np.arange(len(self.dataset)) - row),
        )
        if self.dataset.labels is not None:
            classmates = np.flatnonzero(self.dataset.labels == labels[row])
            rank = np.count_nonzero(labels[:row] == labels[row])
            distances += len(self.dataset) + len(labels)
            distances[classmates] = abs(np.arange(len(classmates)) - rank)
        order = np.argsort(distances, kind="stable")
        return list(order[~self._is_read[order]].tolist())


class _Found(NamedTuple):
    sample: Any
    name: str = ""  # within ``photos``, if a search found it there


class TrainingImages:
    """A model's training images, from ``photos`` or from where training found them."""

    def __init__(self, model: FittedModel, photos: Path | None, options: DataOptions) -> None:
        self._model, self._photos, self._options = model, photos, options_for(model, options)
        self._places, self._names = (
            known_places(model.record.samples),
            training_names(model.record.samples),
        )
        self._found: dict[int, _Found] = {}  # by row
        self._searches = {photos: self._search(photos)} if photos else {}
        self._searching = threading.Lock()

    def sample(self, row: int) -> Any:
        """The training image as it was given, or None."""
        found = self._find(row)
        return found.sample if found else None

    def name(self, row: int) -> str:
        """Its file's name if that is known here, and else its class and its number in that."""
        found, labels = self._find(row), self._model.record.samples.labels
        if name := (found.name if found else "") or str(self._names[row]):
            return name
        kind = "image" if self._model.format.takes_images else "sample"
        return f"{labels[row]}, {kind} {np.count_nonzero(labels[: row + 1] == labels[row])}"

    def _find(self, row: int) -> _Found | None:
        wanted = int(self._model.record.samples.fingerprints[row])
        with self._searching:
            for found in self._candidates(row):
                # A file may have moved or changed since it was last seen.
                if self._model.encoder.fingerprint(found.sample) == wanted:
                    self._found[row] = found
                    return found
        return None

    def _candidates(self, row: int) -> Iterator[_Found]:
        """The places where a training sample may be, with those quick to check first."""
        if row in self._found:
            yield self._found[row]
        fingerprint = self._model.record.samples.fingerprints[row]
        places = list(map(Path, self._places.get(str(fingerprint), ())))
        if self._photos and self._names[row]:
            places.insert(0, self._photos / path_of(str(self._names[row])))
        yield from (_Found(place) for place in places if not holds_many(place))
        if self._photos and (at := self._searches[self._photos].find(row)) is not None:
            there = self._searches[self._photos].dataset.take(slice(at, at + 1))
            yield _Found(there.samples[0], str(there.short_names()[0]))
        for place in filter(holds_many, places):
            if place not in self._searches:
                try:
                    self._searches[place] = self._search(place)
                except InputError:
                    continue
            if (at := self._searches[place].find(row)) is not None:
                yield _Found(self._searches[place].dataset.samples[at])

    def samples_of(self, rows: Ints) -> tuple[Ints, Floats]:
        """Those of the rows whose images or thumbnails can be had, and the encoder's samples."""
        encoder: Any = self._model.encoder
        found = {row: own for row in rows.tolist() if (own := self.sample(row)) is not None}
        parts = [(encoder, found)]
        if thumbnails := self._model.record.thumbnails:
            files = {row: thumbnails.file(row) for row in rows.tolist() if row not in found}
            parts.append((replace(encoder, format=for_pictures(encoder.format)), files))
        samples = [each.load(list(inputs.values())).samples for each, inputs in parts if inputs]
        kept = np.array([row for _, inputs in parts for row in inputs], int)
        return kept, np.concatenate(samples) if samples else np.empty((0, *encoder.sample_shape))

    def picture(self, row: int) -> Array | None:
        """A small picture of a training image, if one can be had."""
        if (sample := self.sample(row)) is not None:
            return self._model.format.thumbnail(sample)
        if thumbnails := self._model.record.thumbnails:
            return np.asarray(for_pictures(self._model.format).thumbnail(thumbnails.file(row)))
        return None if (pixels := self.pixels(row)) is None else as_picture(pixels)

    def pixels(self, row: int) -> Floats | None:
        """A training image at the working size, if one can be had."""
        model, form = self._model, self._model.encoder.working_format
        if form is None:
            return None
        if (sample := self.sample(row)) is not None:
            return np.asarray(form.load([sample])[0][0])
        if thumbnails := model.record.thumbnails:
            return np.asarray(for_pictures(form).load([thumbnails.file(row)])[0][0])
        if not model.holds_training_images:
            return None
        if model.transduction:
            return np.asarray(model.transduction.samples[row])
        if (held := self._held_pixels(row)) is None:
            return None
        exact = self.exact_pixels(row)
        return held / (held.max() or 1) if exact is None else exact  # Its length may be lost.

    def exact_pixels(self, row: int) -> Floats | None:
        """The very values that training read, if the model still has them or the file is found."""
        form, wanted = (
            self._model.encoder.working_format,
            self._model.record.samples.fingerprints[row],
        )
        if (held := self._held_pixels(row)) is not None:
            for image in _originals_of(held):
                if fingerprints(image[None])[0] == wanted:
                    return image
        if form is None or (sample := self.sample(row)) is None:
            return None
        return np.asarray(form.load([sample])[0][0])

    def _held_pixels(self, row: int) -> Floats | None:
        """The image in the model's head, up to a factor."""
        vectors, encoder = self._model.training_vectors, self._model.encoder
        features, form = encoder.pixels, encoder.working_format
        if vectors is None or not (form and features) or features.contrast_radius:
            return None
        return np.asarray(features.planes_of(vectors[row], form.shape))

    def _search(self, source: Path) -> _Search:
        return _Search(read_path(source, options=self._options), self._model)


def for_pictures(form: Any) -> Any:
    """A thumbnail is already in the model's channels and range, which must not be applied again."""
    return replace(form, intensity=None, choice=None)


def _originals_of(scaled: Floats) -> Iterator[Floats]:
    """This image as it is, and then each 8-bit image that it is a multiple of."""
    yield scaled.astype(np.float32)
    shares = scaled / (scaled.max() or 1)
    peaks = np.arange(255, 0, -1)
    levels = peaks[:, None] * np.unique(shares)[-16:]
    for peak in peaks[np.abs(levels - np.rint(levels)).max(axis=1) < 1e-3]:
        yield np.rint(peak * shares).astype(np.float32) / 255
