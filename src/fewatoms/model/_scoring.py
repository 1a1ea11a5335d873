"""Loading data sets and scoring what could be read."""

from collections.abc import Callable

import numpy as np

from fewatoms._arrays import Floats
from fewatoms._progress import track
from fewatoms._threads import blocks
from fewatoms.data import Dataset
from fewatoms.model._reader import Loaded, PhotoReader, Reader

Score = Callable[[Floats], Floats]
Scored = Loaded  # with each sample replaced by its class scores, meaningless where it failed


def score_in_chunks(
    dataset: Dataset, reader: Reader, score: Score, progress: bool | None
) -> Scored:
    """Holds one chunk of samples in memory at a time."""
    chunks, parts = blocks(len(dataset), 128 if isinstance(reader, PhotoReader) else 1024), []
    for rows in track(chunks, len(chunks), "Classifying", None if progress else progress):
        samples, failed, prints, sketches = reader.load(dataset.samples[rows], False)
        failures = {rows.start + row: cause for row, cause in failed.items()}
        parts.append(Scored(score(samples), failures, prints, sketches))
    return Scored(
        np.concatenate([part.samples for part in parts]),
        {row: cause for part in parts for row, cause in part.failures.items()},
        np.concatenate([part.fingerprints for part in parts]),
        np.concatenate([part.sketches for part in parts]),
    )


def score_together(
    datasets: list[Dataset], reader: Reader, score: Score, n_classes: int, progress: bool | None
) -> list[Scored]:
    """Calls ``score`` once, on every readable sample of all the data sets."""
    loaded = [reader.load(dataset.samples, progress) for dataset in datasets]
    readable = [~np.isin(np.arange(len(each.samples)), list(each.failures)) for each in loaded]
    scores = np.zeros((sum(map(len, datasets)), n_classes))
    if any(mask.any() for mask in readable):
        mask = np.concatenate(readable)
        scores[mask] = score(np.concatenate([each.samples for each in loaded])[mask])
    ends = np.cumsum([len(dataset) for dataset in datasets])
    return [
        each._replace(samples=scores[end - len(each.samples) : end])
        for end, each in zip(ends, loaded, strict=True)
    ]
