"""What training remembers of its images: their kind, where they lay, and any thumbnails."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewatoms._arrays import Array
from fewatoms._cache import Cache
from fewatoms._threads import parallel_map
from fewatoms.data import (
    IN_MEMORY,
    Dataset,
    VectorFormat,
    as_jpeg,
    is_grey,
    is_wide,
    thumbnail,
)
from fewatoms.model._record import Thumbnails

if TYPE_CHECKING:
    from fewatoms.model._model import Model

# For each model trained here: by fingerprint, the files that a sample was found in.
_PLACES = Cache("sources", max_bytes=2**28, n_folders=4)
_THUMBNAIL_SIDE, _MAX_PLACES = 160, 4


def with_photos(
    model: "Model", dataset: Dataset, fingerprints: Array, embed: bool, older: "Model | None" = None
) -> "Model":
    """The model with what it is to keep of these images. Where they lie goes into the cache."""
    samples = dict(zip(fingerprints.tolist(), dataset.samples, strict=True))
    places = (known_places(older) if older else {}) | known_places(model)
    for fingerprint, sample in samples.items():
        if (is_file := isinstance(sample, str | os.PathLike)) or dataset.source != IN_MEMORY:
            place = str(Path(sample if is_file else dataset.source).absolute())
            known = dict.fromkeys([place, *places.get(str(fingerprint), ())])
            places[str(fingerprint)] = list(known)[:_MAX_PLACES]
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
        is_wide=older.record.is_wide if older else not form.intensity or _are_mostly_wide(dataset),
        thumbnails=Thumbnails.of(parallel_map(jpeg, wanted)) if embed else None,
    )
    return replace(model, record=record)


def _are_mostly_wide(dataset: Dataset) -> bool:
    return bool(np.mean(list(map(is_wide, dataset.samples[:: len(dataset) // 100 + 1]))) >= 0.5)


def _key(model: "Model") -> bytes:
    return model.record.roster.fingerprints.tobytes()


def known_places(model: "Model") -> dict[str, list[str]]:
    return dict(json.loads(_PLACES.get(_key(model)) or "{}"))


def _rows_by_fingerprint(model: "Model") -> dict[int, int]:
    return {each: row for row, each in enumerate(model.record.roster.fingerprints.tolist())}
