"""One method on one split, with all that it needs to run on any machine."""

import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from fewatoms._arrays import Array, Ints
from fewatoms.classifiers import HELD_OUT_SHARE, Classifier, Paths
from fewatoms.data import hold_out
from fewatoms.encoders.pretrained import EncoderSpec
from fewatoms.errors import InputError
from fewatoms.experiments._provenance import file_stamps
from fewatoms.experiments._results import Run
from fewatoms.experiments._splits import Split
from fewatoms.model import Entrant, Method, Request, with_learned_encoder


@dataclass(frozen=True)
class Entry:
    """A row of a table. ``options`` replace those of the request, such as its encoder."""

    name: str
    method: Method
    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    transductive: bool = False
    paths: Paths | None = None  # to tune along, in place of the method's own


@dataclass(frozen=True, eq=False)
class Trial:
    entry: Entry
    entrant: Entrant
    encoder: str
    seed: int
    device: str
    progress: bool | None
    labels: Array
    groups: Ints
    places: Ints  # of the data set's rows among the entrant's samples

    @classmethod
    def of(
        cls, entry: Entry, request: Request, labels: Array, groups: Ints, places: Ints
    ) -> "Trial":
        settings = request.encoder, request.seed, request.device, request.progress
        return cls(entry, request.enter(entry.method), *settings, labels, groups, places)

    def key(self, split: Split, code: object) -> bytes:
        """Equal for runs that would give the same result. ``code`` stands for the software."""
        entry = self.entry
        # A fixed value differs from a tuned one that starts there, so the names count too.
        settings = entry.method.name, entry.transductive, entry.paths, sorted(entry.params)
        params = self.entrant.estimator.get_params()
        # A fine-tuned network's weights are not in its samples, as an encoder's are.
        folder = EncoderSpec(params["network"]).folder if "network" in params else None
        inputs = self.encoder, str(self.entrant.reader), file_stamps(folder) if folder else ()
        run = self.seed, split.repeat, self.device
        key = hashlib.sha256(repr((code, settings, params, inputs, run)).encode())
        for rows in split[:3]:
            for column in self._labelled(self.entrant, rows):
                key.update(repr((column.shape, column.dtype)).encode() + column.tobytes())
        return key.digest()

    def run(self, split: Split) -> Run:
        started, entry, seed = time.perf_counter(), self.entry, (self.seed + split.repeat) % 2**32
        [entrant] = with_learned_encoder(
            self.encoder, [self.entrant], self.places[split.train], seed, self.device, self.progress
        )
        estimator: Classifier = clone(entrant.estimator).set_params(random_state=seed)
        estimator.set_params(**(chosen := self._tuned(estimator, entrant, split)))
        transductive = entry.transductive and entry.method.can_transduce
        fit = estimator.fit_for_transduction if transductive else estimator.fit_loaded
        fit(*self._labelled(entrant, split.train))
        fitted = time.perf_counter()
        score = estimator.transduce_loaded if transductive else estimator.score_loaded
        best = score(self._labelled(entrant, split.test)[0]).argmax(axis=1)
        return Run(
            str(entrant.reader),
            estimator.classes_[best].tolist(),
            fitted - started,
            time.perf_counter() - fitted,
            chosen | estimator.chosen_params(),
            transductive,
        )

    def _tuned(self, estimator: Classifier, entrant: Entrant, split: Split) -> dict[str, Any]:
        classes, known = np.unique(self.labels[split.train], return_inverse=True)
        paths = (
            estimator.tuning_paths(len(classes)) if self.entry.paths is None else self.entry.paths
        )
        paths = {n: path for n, path in paths.items() if self.entry.params.get(n, "auto") == "auto"}
        if not paths:
            return {}
        validation = split.validation[np.isin(self.labels[split.validation], classes)]
        rows = np.concatenate([split.train, validation])
        if not (held := np.isin(rows, validation)).any():
            rng = np.random.default_rng(estimator.random_state)
            held = hold_out(known, self.groups[rows], HELD_OUT_SHARE, rng)
        return estimator.best_settings(*self._labelled(entrant, rows), held, paths)

    def _labelled(self, entrant: Entrant, rows: Ints) -> tuple[Array, Array, Array]:
        return entrant.loaded.samples[self.places[rows]], self.labels[rows], self.groups[rows]


def failed(error: Exception) -> Run:
    return Run(error=str(error) if isinstance(error, InputError) else repr(error))
