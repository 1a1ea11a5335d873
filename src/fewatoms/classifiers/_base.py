"""The estimator contract that every classifier shares. A method only has to produce a head."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fewatoms._arrays import Array, Floats, Ints
from fewatoms.classifiers._params import Rule, check_params
from fewatoms.data import hold_out, merge_copies
from fewatoms.errors import InputError
from fewatoms.scoring import Head

HELD_OUT_SHARE = 0.25
_FLOATS = [np.float32, np.float64]  # Any other type becomes the first.


class Training(NamedTuple):
    """A training set, with classes and groups numbered from 0."""

    samples: Floats
    labels: Ints
    groups: Ints

    def take(self, rows: Array) -> "Training":
        return Training(self.samples[rows], self.labels[rows], self.groups[rows])


class HeldOut(NamedTuple):
    """Class scores for some training rows, each from a model that lacked the row's group."""

    rows: Ints
    scores: Floats


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """Subclasses implement ``_fit``, and ``_held_out`` if they can do without an extra fit."""

    head_: Head
    _rules: Mapping[str, Rule]

    @abstractmethod
    def _fit(self, training: Training) -> Head: ...

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from samples ``X`` with labels ``y``.

        Rows of one group, and identical rows, are always held out together.
        """
        check_params(self.get_params(), self._rules)
        samples, targets = self._read_training(X, y)
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        names = np.arange(len(labels)) if groups is None else np.asarray(groups)
        if names.shape != labels.shape:
            raise InputError(f"groups is {names.shape}, but there are {len(labels)} samples.")
        numbered = merge_copies(samples, np.unique(names, return_inverse=True)[1])
        self.seed_ = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.training_ = Training(samples, labels, numbered)
        self.head_ = self._fit(self.training_)
        return self

    def class_scores(self, X: Any) -> Floats:
        """(n_samples, n_classes), in the order of ``classes_``. Higher is better."""
        vectors = self._vectors(X)
        return self.head_.scores(vectors)

    def decision_function(self, X: Any) -> Floats:
        """``class_scores``, or for two classes the second's lead, as scikit-learn expects."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """The class with the best score. Ties go to the first class."""
        best = self.class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def held_out_scores(self) -> HeldOut:
        """Scores for training rows as if they were new, at the cost of one more fit at most.

        A row whose group is the only one of its class is never among them.
        """
        check_is_fitted(self, "head_")
        return self._held_out(self.training_)

    def _held_out(self, training: Training) -> HeldOut:
        held = hold_out(training.labels, training.groups, HELD_OUT_SHARE, self._rng())
        if not held.any():
            return HeldOut(np.flatnonzero(held), np.empty((0, len(self.classes_))))
        twin = clone(self).set_params(**self.chosen_params())
        twin.seed_ = self.seed_
        head = twin._fit(training.take(~held))
        return HeldOut(np.flatnonzero(held), head.scores(twin._encode(training.samples[held])))

    def chosen_params(self) -> dict[str, Any]:
        """What ``fit`` chose for each parameter left at "auto", which it keeps as ``name_``."""
        automatic = [name for name, value in self.get_params().items() if str(value) == "auto"]
        return {name: vars(self)[f"{name}_"] for name in automatic if f"{name}_" in vars(self)}

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed_)

    def _vectors(self, X: Any) -> Floats:
        check_is_fitted(self, "head_")
        return self._encode(self._read(X))

    def _read_training(self, X: Any, y: ArrayLike) -> tuple[Floats, Array]:
        samples, targets = validate_data(self, X, y, dtype=_FLOATS, copy=True)
        return samples, targets

    def _read(self, X: Any) -> Floats:
        samples: Floats = validate_data(self, X, dtype=_FLOATS, reset=False)
        return samples

    def _encode(self, samples: Floats) -> Floats:
        return samples
