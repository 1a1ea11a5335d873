"""From inputs to predictions, for one model on one device."""

from collections.abc import Iterable, Iterator
from itertools import tee
from typing import TYPE_CHECKING, Any

import numpy as np

from fewatoms._arrays import Array
from fewatoms.data import Dataset
from fewatoms.model._inputs import Source, read_inputs, refuse_bad_arrays
from fewatoms.model._pipeline import Pipeline
from fewatoms.model._prediction import Prediction, predictions
from fewatoms.model._reader import Loaded
from fewatoms.model._transduction import transducer

if TYPE_CHECKING:
    from fewatoms.model._model import Model

Scored = Loaded  # with each sample replaced by its class scores, meaningless where it failed


class Predictor:
    def __init__(self, model: "Model", device: str) -> None:
        self._model, self._device = model, device
        self._loading = Pipeline(model.reader, device)
        self._scoring = Pipeline(model.reader, device, encoder=model.encoder, head=model.head)

    def sources(
        self, inputs: Any, split: str | None, shape: tuple[int, ...] | None
    ) -> Iterator[Source]:
        form, shape = self._model.format, shape or self._model.image_shape
        return read_inputs(inputs, form, shape, split, self._scoring.chunk_size)

    def classify(
        self, sources: Iterable[Source], scheduler: str | None
    ) -> Iterator[list[Prediction]]:
        ahead, behind = tee(sources)
        chunks = self._scoring.run_chunks(map(_samples_of, ahead), scheduler)
        for scored, source in zip(chunks, behind, strict=True):
            yield self.results(source, scored, transductive=False)

    def transduce(
        self, sources: list[Source], scheduler: str | None, progress: bool | None
    ) -> Iterator[list[Prediction]]:
        transduce = transducer(self._model, self._device, progress)
        parts = list(self._loading.run_chunks(map(_samples_of, sources), scheduler))
        if any(parts):
            scores = transduce(Loaded.joined(filter(None, parts))).samples
        for source, part in zip(sources, parts, strict=True):
            if part:
                own, scores = np.split(scores, [len(part.samples)])
                part = part._replace(samples=own)
            yield self.results(source, part, transductive=True)

    def score(self, samples: Array, transductive: bool, progress: bool | None) -> Scored:
        shown = None if progress else progress
        if not transductive:
            return self._scoring.run(samples, None, shown)
        transduce = transducer(self._model, self._device, progress)
        return transduce(self._loading.run(samples, None, shown))

    def results(
        self, source: Source, scored: Scored | None, transductive: bool
    ) -> list[Prediction]:
        if isinstance(source, Prediction):
            return [source]
        assert scored
        refuse_bad_arrays(source, failures := scored.failures)
        model, names = self._model, source.names.tolist()
        calibration = model.calibration
        if model.is_calibrated() and not model.is_calibrated(transductive):
            calibration = calibration.withdrawn()
        found = predictions(names, scored.samples, model.classes, calibration)
        return [
            Prediction(names[row], error=failures[row]) if row in failures else result
            for row, result in enumerate(found)
        ]


def _samples_of(source: Source) -> Array | None:
    return source.samples if isinstance(source, Dataset) else None
