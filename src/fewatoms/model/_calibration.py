"""What held-out scores say about how far to trust a new one."""

import math
from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Bools, Floats, Ints
from fewatoms.scoring import fit_temperature, log_softmax

DEFAULT_COVERAGE = 0.9
_UNFAMILIAR_SHARE = 0.05
_MIN_ROWS_FOR_UNFAMILIAR = round(1 / _UNFAMILIAR_SHARE) - 1


@dataclass(frozen=True)
class Calibration:
    n_held_out: int
    temperature: float
    coverage: float
    min_probabilities: tuple[float, ...]  # for each class, to be plausible
    min_familiarity: float

    def __post_init__(self) -> None:
        if not self.temperature > 0:
            raise ValueError("the temperature must be positive")

    @classmethod
    def fit(cls, scores: Floats, labels: Ints, coverage: float) -> "Calibration":
        """A class with too few rows for a floor of its own takes that of all the rows."""
        temperature, _ = fit_temperature(scores, labels)
        of_true_class = np.exp(log_softmax(scores, temperature))[np.arange(len(labels)), labels]
        shared = _conformal_floor(of_true_class, 1 - coverage, 0.0)
        floors = (
            _conformal_floor(of_true_class[labels == c], 1 - coverage, shared)
            for c in range(scores.shape[1])
        )
        least_familiar = _conformal_floor(familiarity(scores), _UNFAMILIAR_SHARE, 0.0)
        return cls(len(labels), temperature, coverage, tuple(floors), least_familiar)

    @property
    def caveat(self) -> str | None:
        if not 0 < self.n_held_out < _MIN_ROWS_FOR_UNFAMILIAR:
            return None
        return (
            f"No image will be called unfamiliar: that takes {_MIN_ROWS_FOR_UNFAMILIAR} held-out "
            f"training samples, and this model had {self.n_held_out}."
        )

    def withdrawn(self) -> "Calibration":
        """As with no held-out scores: it rules nothing out."""
        nothing = np.empty((0, len(self.min_probabilities)))
        return self.fit(nothing, np.empty(0, int), self.coverage)

    def probabilities(self, scores: Floats) -> Floats:
        return np.exp(log_softmax(scores, self.temperature))

    def is_unfamiliar(self, scores: Floats) -> Bools:
        return familiarity(scores) < self.min_familiarity


def familiarity(scores: Floats) -> Floats:
    """How well the best class explains each vector, from 0 to 1."""
    levels: Floats = np.clip(1 + scores.max(axis=1), 0, 1)
    return levels


def _conformal_floor(values: Floats, share: float, if_too_few: float) -> float:
    """A new value falls below this at most ``share`` of the time."""
    rank = min(math.floor(round(share * (len(values) + 1), 9)), len(values))
    return float(np.sort(values)[rank - 1]) if rank else if_too_few
