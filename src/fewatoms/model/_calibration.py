"""What held-out scores say about how far to trust a new one."""

import math
from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Floats, Ints
from fewatoms.scoring import DEFAULT_TEMPERATURE, fit_temperature, log_softmax

_MISSED_SHARE = 0.10
_UNFAMILIAR_SHARE = 0.05


@dataclass(frozen=True)
class Calibration:
    n_held_out: int
    temperature: float
    min_probability: float  # of a plausible class
    min_familiarity: float

    def __post_init__(self) -> None:
        if not self.temperature > 0:
            raise ValueError("the temperature must be positive")

    @classmethod
    def fit(cls, scores: Floats, labels: Ints) -> "Calibration":
        temperature, _ = fit_temperature(scores, labels)
        of_true_class = np.exp(log_softmax(scores, temperature))[np.arange(len(labels)), labels]
        return cls(
            n_held_out=len(labels),
            temperature=temperature,
            min_probability=_conformal_floor(of_true_class, _MISSED_SHARE),
            min_familiarity=_conformal_floor(familiarity(scores), _UNFAMILIAR_SHARE),
        )

    def probabilities(self, scores: Floats) -> Floats:
        return np.exp(log_softmax(scores, self.temperature))


UNCALIBRATED = Calibration(0, DEFAULT_TEMPERATURE, min_probability=0.0, min_familiarity=0.0)


def familiarity(scores: Floats) -> Floats:
    """The share of each vector's energy that its best class rebuilds."""
    return np.asarray(np.clip(1 + scores.max(axis=1), 0, 1))


def _conformal_floor(values: Floats, share: float) -> float:
    """A new value falls below this at most ``share`` of the time. 0 if there are too few to say."""
    rank = math.floor(share * (len(values) + 1))
    return float(np.sort(values)[rank - 1]) if rank else 0.0
