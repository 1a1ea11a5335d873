"""Finding a model's training images again. Its file names them, but does not hold them."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewatoms._arrays import Array, Floats
from fewatoms.data import (
    Dataset,
    ImageFormat,
    VectorFormat,
    as_picture,
    holds_many,
    path_of,
    read_path,
    thumbnail,
)
from fewatoms.encoders import PixelEncoder
from fewatoms.errors import InputError
from fewatoms.model._photo_record import known_places

if TYPE_CHECKING:
    from fewatoms.model._model import Model


class Gallery:
    """Looks in ``photos``, and then where training found them. Only the same content counts."""

    def __init__(self, model: "Model", photos: Path | None) -> None:
        self._model, self._photos, self._places = model, photos, known_places(model)
        self._found: dict[int | None, Any] = {}
        self._unsearched = {photos: self._search(self._read(photos))} if photos else {}
        self._searching = threading.Lock()

    def sample(self, row: int) -> Any:
        """The training image as it was given, or None."""
        roster, fingerprint = self._model.record.roster, self._model.reader.fingerprint
        wanted = int(roster.fingerprints[row])
        guesses = [self._photos / path_of(str(roster.names[row]))] if self._photos else []
        guesses += map(Path, self._places.get(str(wanted), ()))
        with self._searching:
            if isinstance(path := self._found.get(wanted), Path) and fingerprint(path) != wanted:
                del self._found[wanted]  # It has moved or changed since.
            for path in guesses:
                if wanted in self._found or path in self._unsearched:
                    continue
                if not holds_many(path):
                    self._found[fingerprint(path)] = path
                    continue
                with suppress(InputError):
                    self._unsearched[path] = self._search(self._read(path))
            for search in self._unsearched.values():
                while wanted not in self._found and next(search, False):
                    pass
            return self._found.get(wanted)

    def likeness(self, row: int) -> Any:
        """``sample``, or else its thumbnail's file, or None."""
        sample, thumbnails = self.sample(row), self._model.record.thumbnails
        return thumbnails.file(row) if sample is None and thumbnails else sample

    def picture(self, row: int) -> Array | None:
        if isinstance(form := self._model.format, VectorFormat):
            return None
        if (sample := self.likeness(row)) is not None:
            return thumbnail(sample, form.intensity)
        return None if (pixels := self.pixels(row)) is None else as_picture(pixels)

    def pixels(self, row: int) -> Floats | None:
        """At the working size."""
        model = self._model
        if not isinstance(model.format, ImageFormat):
            return None
        if (sample := self.likeness(row)) is not None:
            return np.asarray(model.format.load([sample])[0][0])
        if not model.holds_training_images:
            return None
        if model.kit:
            return np.asarray(model.kit.samples[row])
        if model.encoder != PixelEncoder(None) or model.training_vectors is None:
            return None
        vector = model.training_vectors[row]  # Its length is lost.
        return np.asarray(vector.reshape(model.format.shape) / (vector.max() or 1))

    def _read(self, source: Path) -> Dataset:
        shape = self._model.image_shape
        vectors = isinstance(self._model.format, VectorFormat) and not shape
        return read_path(source, vectors=vectors, image_shape=shape)

    def _search(self, dataset: Dataset) -> Iterator[bool]:
        for sample in dataset.samples:
            self._found.setdefault(self._model.reader.fingerprint(sample), sample)
            yield True
