"""The names and places of a model's training files.

A model is made to be shared, and a file's name may be a patient's. So they stay in the cache of
the machine that trained it.
"""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewatoms._arrays import Array
from fewatoms._runtime.cache import Cache
from fewatoms.data import IN_MEMORY, Dataset, zip_on
from fewatoms.model._samples import TrainingSamples

_PLACES = Cache("sources", max_bytes=2**28, n_folders=4)
_NAMES = Cache("names", max_bytes=2**28, n_folders=4)
_MAX_PLACES = 4
_NAME_IN_MEMORY = re.compile(rf"{IN_MEMORY}\[\d+\]")


def training_names(samples: TrainingSamples) -> Array:
    """Each sample's name within its data set, or "" if this machine does not know it."""
    cached = _NAMES.get(_names_key(samples))
    own = samples.names  # Format 1 holds them all.
    return own if cached is None else np.where(own == "", json.loads(cached), own)


def known_places(samples: TrainingSamples) -> dict[str, list[str]]:
    """By fingerprint, the files that each sample was found in."""
    return dict(json.loads(_PLACES.get(samples.fingerprints.tobytes()) or "{}"))


def with_sources_cached(
    samples: TrainingSamples, dataset: Dataset, fingerprints: Array, older: TrainingSamples | None
) -> TrainingSamples:
    """``samples`` without their names, which go to the cache with the places of ``dataset``."""
    places = (known_places(older) if older else {}) | known_places(samples)
    for fingerprint, sample in zip(map(str, fingerprints.tolist()), dataset.samples, strict=True):
        # A zip's files are unpacked only for a while, so the zip itself is their place.
        is_file = isinstance(sample, str | os.PathLike) and not zip_on(dataset.source)
        if is_file or dataset.source != IN_MEMORY:
            place = str(Path(sample if is_file else dataset.source).absolute())
            known = dict.fromkeys([place, *places.get(fingerprint, ())])
            places[fingerprint] = list(known)[:_MAX_PLACES]
    if places:
        _PLACES.put(samples.fingerprints.tobytes(), json.dumps(places).encode())
    names = samples.names.tolist()
    harmless = [name if _NAME_IN_MEMORY.fullmatch(name) else "" for name in names]
    if harmless != names:
        _NAMES.put(_names_key(samples), json.dumps(names).encode())
    return replace(samples, names=np.array(harmless))


def carry_places_over(samples: TrainingSamples, successor: TrainingSamples) -> None:
    """For a ``successor`` that has the same samples in the same order, under other fingerprints."""
    places = known_places(samples)
    rows = zip(samples.fingerprints, successor.fingerprints, strict=True)
    if moved := {str(new): places[str(old)] for old, new in rows if str(old) in places}:
        _PLACES.put(successor.fingerprints.tobytes(), json.dumps(moved).encode())


def _names_key(samples: TrainingSamples) -> bytes:
    """A name often starts with its class, so the same images under other labels have their own."""
    return samples.fingerprints.tobytes() + json.dumps(samples.labels.tolist()).encode()
