"""Projective dictionary pair learning (Gu et al. 2014)."""

from dataclasses import replace
from functools import cache
from typing import Any, Literal

import numpy as np
from sklearn.utils import Tags

from fewatoms._arrays import unit_rows
from fewatoms.classifiers._base import HELD_OUT_SHARE, Classifier
from fewatoms.classifiers._pairs import PairSettings, learn_pairs
from fewatoms.classifiers._params import COUNT, NON_NEGATIVE, POSITIVE, RandomState
from fewatoms.classifiers._training import HeldOut, Training
from fewatoms.data import hold_out
from fewatoms.scoring import PairHead

# The other classes' total weight in the P step, relative to the class's own.
_CROSS_CLASS_SHARES = (10.0, 2.0, 0.4, 0.08, 0.016, 0.003, 0.0006)
_RIDGE_WEIGHTS = (1e-2, 1e-3, 1e-4, 1e-5)
_START = 2
_TUNING_ROUNDS = 3


class DPL(Classifier):
    """Learns an analysis dictionary P and a synthesis dictionary D for each class.

    A query goes to the class with the smallest ‖x − xPᵀD‖, so predicting needs no solver. Rows
    are scaled to unit length first. With X the class's rows, X̄ the others' and atoms of length
    at most one, each class minimises ‖X − AD‖² + τ‖XPᵀ − A‖² + λ‖X̄Pᵀ‖² + γ‖P‖².

    Args:
        atoms_per_class: Reduced for a class that has fewer rows or features.
        coupling_weight: τ.
        cross_class_weight: λ. "auto" chooses it on a held-out part of the training rows.
        ridge_weight: γ. "auto" chooses it likewise.
        max_iter: Rounds of the P, D and A steps.
        random_state: Starts the atoms, and picks the held-out rows.
    """

    head_: PairHead
    _rules = {
        "atoms_per_class": COUNT,
        "coupling_weight": POSITIVE,
        "cross_class_weight": NON_NEGATIVE.otherwise("auto"),
        "ridge_weight": POSITIVE.otherwise("auto"),
        "max_iter": COUNT,
    }

    def __init__(
        self,
        atoms_per_class: int = 30,
        *,
        coupling_weight: float = 0.05,
        cross_class_weight: float | Literal["auto"] = "auto",
        ridge_weight: float | Literal["auto"] = "auto",
        max_iter: int = 20,
        random_state: RandomState = 0,
    ) -> None:
        self.atoms_per_class = atoms_per_class
        self.coupling_weight = coupling_weight
        self.cross_class_weight = cross_class_weight
        self.ridge_weight = ridge_weight
        self.max_iter = max_iter
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # x and −x score alike, so the two-dimensional blobs of the checks overlap.
        tags.classifier_tags.poor_score = True
        return tags

    def _fit(self, training: Training) -> PairHead:
        training = training._replace(samples=unit_rows(training.samples.astype(np.float64)))
        settings = self._settings(training)
        self.cross_class_weight_ = settings.cross_class_weight
        self.ridge_weight_ = settings.ridge_weight
        self.n_iter_ = self.max_iter
        return learn_pairs(training.samples, training.labels, settings, self._rng())

    def _settings(self, training: Training) -> PairSettings:
        unit = self.coupling_weight / max(int(training.labels.max()), 1)
        paths: dict[str, list[Any]] = {
            "cross_class_weight": [float(f"{unit * share:.2g}") for share in _CROSS_CLASS_SHARES],
            "ridge_weight": list(_RIDGE_WEIGHTS),
        }
        automatic = [name for name in paths if getattr(self, name) == "auto"]
        chosen = {n: paths[n][_START] if n in automatic else getattr(self, n) for n in paths}
        settings = PairSettings(
            self.atoms_per_class, self.coupling_weight, rounds=self.max_iter, **chosen
        )
        if not automatic:
            return settings
        held = hold_out(training.labels, training.groups, HELD_OUT_SHARE, self._rng())
        kept = training.take(~held)

        @cache
        def held_out(trial: PairSettings) -> HeldOut:
            brief = replace(trial, rounds=min(trial.rounds, _TUNING_ROUNDS))
            head = learn_pairs(kept.samples, kept.labels, brief, self._rng())
            return HeldOut(np.flatnonzero(held), head.scores(training.samples[held]))

        for name in automatic:
            trials = [replace(settings, **{name: value}) for value in paths[name]]
            settings = self._tuner.best_on_path(trials, held_out, _START)
        return settings
