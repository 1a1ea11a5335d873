"""Sparse representation under a kernel."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from fewatoms._arrays import Floats, Ints
from fewatoms._params import POSITIVE, Auto, RandomState, one_of
from fewatoms.classifiers._composed import Composed, Settings
from fewatoms.classifiers._tuning import around
from fewatoms.scoring import (
    Kernel,
    KernelLassoHead,
)


@dataclass(repr=False, eq=False)
class KernelSRC(Composed):
    """SRC in a kernel's space.

    Args:
        alpha: The weight of ‖a‖₁ against half the squared residual.
        kernel: "rbf", or "linear", which is plain SRC.
        gamma: κ = exp(−gamma·‖x − y‖²/2v), where v is the training rows' total variance.
    """

    alpha: float | Auto = 0.01
    _: KW_ONLY
    kernel: Literal["rbf", "linear"] = "rbf"
    gamma: float | Auto = "auto"
    random_state: RandomState = 0

    _rules = {
        "alpha": POSITIVE.otherwise("auto"),
        "kernel": one_of("rbf", "linear"),
        "gamma": POSITIVE.otherwise("auto"),
    }
    _grids = {"gamma": around(0.5, 3, 3, 2), "alpha": around(0.01, 4, 2, 2)}

    def _bytes_needed(self, n_samples: int, n_features: int, n_classes: int) -> float:
        return 8.0 * n_samples * (2 * n_samples + 5 * n_features)

    def _learn(self, X: Floats, labels: Ints, settings: Settings) -> KernelLassoHead:
        kernel = Kernel.of(X, 1, settings.gamma, 0.0) if self.kernel == "rbf" else None
        return KernelLassoHead(kernel, X.astype(np.float64), labels, settings.alpha)
