"""What training remembers of its images: their kind, their files, and any thumbnails.

A model is made to be shared, and a file's name may be a patient's. So names and places stay in
the cache of the machine that trained it.
"""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewatoms._arrays import Array
from fewatoms._runtime.cache import Cache
from fewatoms._runtime.threads import parallel_map
from fewatoms.data import (
    IN_MEMORY,
    Dataset,
    VectorFormat,
    as_jpeg,
    has_high_bit_depth,
    is_grey,
)
from fewatoms.model._record import Thumbnails

if TYPE_CHECKING:
    from fewatoms.model._model import Model

# For each model trained here: by fingerprint, the files that a sample was found in.
_PLACES = Cache("sources", max_bytes=2**28, n_folders=4)
# For each model trained here: the name of each sample.
_NAMES = Cache("names", max_bytes=2**28, n_folders=4)
_THUMBNAIL_SIDE, _MAX_PLACES = 160, 4
_NAME_IN_MEMORY = re.compile(rf"{IN_MEMORY}\[\d+\]")


def with_photos(
    model: "Model", dataset: Dataset, fingerprints: Array, embed: bool, older: "Model | None" = None
) -> "Model":
    """The model with what it is to keep of these images. Their names and places go to the cache."""
    samples = dict(zip(fingerprints.tolist(), dataset.samples, strict=True))
    _cache_places(model, samples, dataset.source, older)
    model = _with_names_cached(model, dataset, fingerprints, older)
    if isinstance(form := model.format, VectorFormat):
        return model
    old_rows = {} if older is None else _rows_by_fingerprint(older)

    def jpeg(fingerprint: int) -> bytes:
        if older and older.record.thumbnails and fingerprint in old_rows:
            return older.record.thumbnails.file(old_rows[fingerprint])
        return as_jpeg(form.thumbnail(samples[fingerprint]), _THUMBNAIL_SIDE)

    wanted = model.record.roster.fingerprints.tolist()
    record = replace(
        model.record,
        is_grey=(older is None or older.record.is_grey) and all(map(is_grey, dataset.samples)),
        is_wide=older.record.is_wide if older else not form.intensity or _are_mostly_wide(dataset),
        thumbnails=Thumbnails.of(parallel_map(jpeg, wanted)) if embed else None,
    )
    return replace(model, record=record)


def training_names(model: "Model") -> Array:
    """Each training sample's name within its data set, or "" if this machine does not know it."""
    own = model.record.roster.names  # Format 1 holds them all.
    cached = _NAMES.get(_names_key(model))
    return own if cached is None else np.where(own == "", json.loads(cached), own)


def carry_cache_over(model: "Model", successor: "Model") -> None:
    """For a ``successor`` that has the same samples in the same order, under other fingerprints."""
    places = known_places(model)
    rows = zip(model.record.roster.fingerprints, successor.record.roster.fingerprints, strict=True)
    if moved := {str(new): places[str(old)] for old, new in rows if str(old) in places}:
        _PLACES.put(_key(successor), json.dumps(moved).encode())
    if names := _NAMES.get(_names_key(model)):
        _NAMES.put(_names_key(successor), names)


def _with_names_cached(
    model: "Model", dataset: Dataset, fingerprints: Array, older: "Model | None"
) -> "Model":
    roster = model.record.roster
    names = roster.names.tolist()
    if older and not all(names):
        known = dict(zip(older.record.roster.fingerprints, training_names(older), strict=True))
        known |= dict(zip(fingerprints, dataset.short_names(), strict=True))
        rows = zip(names, roster.fingerprints, strict=True)
        names = [name or str(known.get(fingerprint, "")) for name, fingerprint in rows]
    harmless = [name if _NAME_IN_MEMORY.fullmatch(name) else "" for name in names]
    if harmless != names:
        _NAMES.put(_names_key(model), json.dumps(names).encode())
    record = replace(model.record, roster=replace(roster, names=np.array(harmless)))
    return replace(model, record=record)


def _cache_places(
    model: "Model", samples: dict[int, Any], source: str, older: "Model | None"
) -> None:
    places = (known_places(older) if older else {}) | known_places(model)
    for fingerprint, sample in samples.items():
        if (is_file := isinstance(sample, str | os.PathLike)) or source != IN_MEMORY:
            place = str(Path(sample if is_file else source).absolute())
            known = dict.fromkeys([place, *places.get(str(fingerprint), ())])
            places[str(fingerprint)] = list(known)[:_MAX_PLACES]
    if places:
        _PLACES.put(_key(model), json.dumps(places).encode())


def _are_mostly_wide(dataset: Dataset) -> bool:
    return bool(
        np.mean(list(map(has_high_bit_depth, dataset.samples[:: len(dataset) // 100 + 1]))) >= 0.5
    )


def _key(model: "Model") -> bytes:
    return model.record.roster.fingerprints.tobytes()


def _names_key(model: "Model") -> bytes:
    """A name often starts with its class, so the same images under other labels have their own."""
    return _key(model) + json.dumps(model.record.roster.labels.tolist()).encode()


def known_places(model: "Model") -> dict[str, list[str]]:
    return dict(json.loads(_PLACES.get(_key(model)) or "{}"))


def _rows_by_fingerprint(model: "Model") -> dict[int, int]:
    return {each: row for row, each in enumerate(model.record.roster.fingerprints.tolist())}
