"""Common classifiers from scikit-learn, tuned as ours are, to measure ours against."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms._methods import Method
from fewatoms._params import POSITIVE, Auto, RandomState
from fewatoms.classifiers import Composed, FunctionHead, Settings, around
from fewatoms.data import group_members


class _Borrowed(Composed):
    @abstractmethod
    def _model(self, settings: Settings) -> Any: ...

    def _learn(self, X: Floats, labels: Ints, settings: Settings) -> FunctionHead:
        mean = X.mean(axis=0)
        spread = float(np.sqrt(X.var(axis=0).sum())) or 1.0
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # On tiny classes.
            model = self._model(settings).fit((X - mean) / spread, labels)

        def scores(vectors: Floats) -> Floats:
            found: Floats = model.decision_function((unit_rows(vectors) - mean) / spread)
            return np.stack([-found, found], axis=1) if found.ndim == 1 else found

        return FunctionHead(scores, int(labels.max()) + 1, X.shape[1])


@dataclass(repr=False, eq=False)
class Logistic(_Borrowed):
    C: float | Auto = "auto"
    random_state: RandomState = 0

    _rules = {"C": POSITIVE.otherwise("auto")}
    _grids = {"C": around(100, 10, 2, 2)}

    def _model(self, settings: Settings) -> Any:
        return LogisticRegression(C=settings.C, max_iter=500)


@dataclass(repr=False, eq=False)
class SupportVectors(_Borrowed):
    C: float | Auto = "auto"
    gamma: float | Auto = "auto"
    random_state: RandomState = 0

    _rules = {"C": POSITIVE.otherwise("auto"), "gamma": POSITIVE.otherwise("auto")}
    _grids = {"gamma": around(0.25, 3, 3, 2), "C": around(100, 10, 2, 1)}

    def _model(self, settings: Settings) -> Any:
        return SVC(C=settings.C, gamma=settings.gamma)


@dataclass(repr=False, eq=False)
class Nearest(Composed):
    random_state: RandomState = 0

    _rules = {}

    def _learn(self, X: Floats, labels: Ints, settings: Settings) -> FunctionHead:
        members = group_members(labels)

        def scores(vectors: Floats) -> Floats:
            queries = unit_rows(vectors)
            return np.stack([(queries @ X[rows].T).max(axis=1) for rows in members], axis=1)

        return FunctionHead(scores, len(members), X.shape[1])


BASELINES = {
    name: Method(name, f"experiments._baselines.{estimator}", summary, "scikit-learn")
    for name, estimator, summary in (
        ("logistic", "Logistic", "Logistic regression."),
        ("svm", "SupportVectors", "An SVM with a Gaussian kernel."),
        ("nearest", "Nearest", "The nearest neighbour by angle."),
    )
}
FINE_TUNED = Method(
    "fine-tuned", "deep._fine_tuning.FineTuned", "A fine-tuned pretrained network.", "timm"
)
