"""Loading data sets and scoring what could be read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Array, Floats
from fewatoms._progress import track
from fewatoms._threads import blocks
from fewatoms.data import Dataset, Failures, fingerprints
from fewatoms.model._inputs import Format

_CHUNK = 1024


class Scored(NamedTuple):
    scores: Floats  # meaningless in a row that failed
    failures: Failures
    fingerprints: Array


def score_in_chunks(
    dataset: Dataset, form: Format, score: Callable[[Floats], Floats], progress: bool | None
) -> Scored:
    """Holds one chunk of images in memory at a time."""
    scores, prints = [], []
    failures: Failures = {}
    chunks = blocks(len(dataset), _CHUNK)
    for rows in track(chunks, len(chunks), "Classifying", None if progress else progress):
        samples, failed = form.load(dataset.samples[rows])
        scores.append(score(samples))
        prints.append(fingerprints(samples))
        failures |= {rows.start + row: cause for row, cause in failed.items()}
    return Scored(np.concatenate(scores), failures, np.concatenate(prints))


def score_together(
    datasets: list[Dataset],
    form: Format,
    score: Callable[[Floats], Floats],
    n_classes: int,
    progress: bool | None,
) -> list[Scored]:
    """Calls ``score`` once, on every readable sample of all the data sets."""
    loaded = [form.load(dataset.samples, progress) for dataset in datasets]
    readable = [~np.isin(np.arange(len(samples)), list(failed)) for samples, failed in loaded]
    scores = np.zeros((sum(map(len, datasets)), n_classes))
    if any(mask.any() for mask in readable):
        mask = np.concatenate(readable)
        scores[mask] = score(np.concatenate([samples for samples, _ in loaded])[mask])
    ends = np.cumsum([len(dataset) for dataset in datasets])
    return [
        Scored(scores[end - len(samples) : end], failed, fingerprints(samples))
        for end, (samples, failed) in zip(ends, loaded, strict=True)
    ]
