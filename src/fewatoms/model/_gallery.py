"""Finding a model's training images again. Its file names them, but does not hold them."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewatoms._arrays import Array, Floats
from fewatoms._cache import Cache
from fewatoms._threads import parallel_map
from fewatoms.data import (
    IN_MEMORY,
    Dataset,
    ImageFormat,
    VectorFormat,
    as_jpeg,
    as_picture,
    holds_many,
    is_grey,
    path_of,
    read_path,
    thumbnail,
)
from fewatoms.encoders import PixelEncoder
from fewatoms.errors import InputError
from fewatoms.model._record import Thumbnails

if TYPE_CHECKING:
    from fewatoms.model._model import Model

# For each model trained here: by fingerprint, the file or array file that a sample came from.
_PLACES = Cache("places", max_bytes=2**28, n_folders=4)
_THUMBNAIL_SIDE = 160


def with_photos(
    model: "Model", dataset: Dataset, fingerprints: Array, embed: bool, older: "Model | None" = None
) -> "Model":
    """The model with what it is to keep of these images. Where they lie goes into the cache."""
    samples = dict(zip(fingerprints.tolist(), dataset.samples, strict=True))
    places = _places(older) if older else {}
    for fingerprint, sample in samples.items():
        if (is_file := isinstance(sample, str | os.PathLike)) or dataset.source != IN_MEMORY:
            places[str(fingerprint)] = str(Path(sample if is_file else dataset.source).absolute())
    if places:
        _PLACES.put(_key(model), json.dumps(places).encode())
    if isinstance(form := model.format, VectorFormat):
        return model
    old_rows = {} if older is None else _rows_by_fingerprint(older)

    def jpeg(fingerprint: int) -> bytes:
        if older and older.record.thumbnails and fingerprint in old_rows:
            return older.record.thumbnails.file(old_rows[fingerprint])
        return as_jpeg(thumbnail(samples[fingerprint], form.intensity), _THUMBNAIL_SIDE)

    wanted = model.record.roster.fingerprints.tolist()
    record = replace(
        model.record,
        is_grey=(older is None or older.record.is_grey) and all(map(is_grey, dataset.samples)),
        thumbnails=Thumbnails.of(parallel_map(jpeg, wanted)) if embed else None,
    )
    return replace(model, record=record)


def _key(model: "Model") -> bytes:
    return model.record.roster.fingerprints.tobytes()


def _places(model: "Model") -> dict[str, str]:
    return dict(json.loads(_PLACES.get(_key(model)) or "{}"))


def _rows_by_fingerprint(model: "Model") -> dict[int, int]:
    return {each: row for row, each in enumerate(model.record.roster.fingerprints.tolist())}


class Gallery:
    """Looks in ``photos``, and then where training found them. Only the same content counts."""

    def __init__(self, model: "Model", photos: Path | None) -> None:
        self._model, self._photos, self._places = model, photos, _places(model)
        self._found: dict[int | None, Any] = {}
        self._unsearched = {photos: self._search(self._read(photos))} if photos else {}
        self._searching = threading.Lock()

    def sample(self, row: int) -> Any:
        """The training image as it was given, or None."""
        roster, fingerprint = self._model.record.roster, self._model.reader.fingerprint
        wanted = int(roster.fingerprints[row])
        place = Path(known) if (known := self._places.get(str(wanted))) else None
        guesses = [self._photos and self._photos / path_of(str(roster.names[row])), place]
        with self._searching:
            for path in filter(None, guesses):
                if wanted not in self._found and not holds_many(path):
                    self._found[fingerprint(path)] = path
            if place and holds_many(place) and place not in self._unsearched:
                with suppress(InputError):
                    self._unsearched[place] = self._search(self._read(place))
            for search in self._unsearched.values():
                while wanted not in self._found and next(search, False):
                    pass
            return self._found.get(wanted)

    def picture(self, row: int) -> Array | None:
        model = self._model
        if isinstance(model.format, VectorFormat):
            return None
        if (sample := self.sample(row)) is not None:
            return thumbnail(sample, model.format.intensity)
        if model.record.thumbnails:
            return thumbnail(model.record.thumbnails.file(row), None)
        return None if (pixels := self.pixels(row)) is None else as_picture(pixels)

    def pixels(self, row: int) -> Floats | None:
        """At the working size."""
        model = self._model
        if not isinstance(model.format, ImageFormat):
            return None
        if (sample := self.sample(row)) is not None:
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
