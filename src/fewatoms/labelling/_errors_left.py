"""How many guesses are still wrong, by the spot checks.

The plain share of wrong spot checks would mislead: questions take the hard photos out of the pile,
and confirmed pages the easy ones. So the checks only say how the chance of a wrong guess falls with
its lead, and that chance is summed over the photos that are left.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from fewatoms._arrays import Bools, Floats

LEAST_CHECKS = 5
# Before any check, the log odds of a wrong guess are about 0.4 − 7.5 × its lead. Each pair is a
# mean and a standard deviation, the slope's as logarithms.
_INTERCEPT, _LOG_SLOPE = (0.4, 1.0), (2.0, 0.6)
_LEADS = np.linspace(0, 1.5, 61)
_N_DRAWS = 1000


@dataclass(frozen=True)
class ErrorsLeft:
    """How good the guesses are for the photos that nobody has labelled or skipped."""

    n_unlabelled: int
    n_spot_checks: int
    accuracy: float | None = None  # None while there are too few spot checks
    interval: tuple[float, float] = (0.0, 1.0)  # 95%
    has_levelled_off: bool = False  # whether the last third of the answers changed few guesses

    @property
    def errors(self) -> int | None:
        return None if self.accuracy is None else self._count(self.accuracy)

    @property
    def errors_interval(self) -> tuple[int, int]:
        return self._count(self.interval[1]), self._count(self.interval[0])

    def _count(self, accuracy: float) -> int:
        return round((1 - accuracy) * self.n_unlabelled)

    def lines(self) -> Iterator[str]:
        """The estimate in words."""
        if not self.n_unlabelled:
            yield "No photo is left to guess."
        elif self.accuracy is None:
            yield (
                f"Wrong guesses are counted once {LEAST_CHECKS} photos have been checked at random "
                "and two classes are known."
            )
        else:
            fewest, most = self.errors_interval
            yield (
                f"Wrong guesses left: about {self.errors:,} of {self.n_unlabelled:,} (very likely "
                f"{fewest:,} to {most:,}), going by {self.n_spot_checks:,} spot checks."
            )
            if self.has_levelled_off:
                yield "More answers have stopped helping: the last third changed few guesses."


class ErrorCurve:
    """The logistic curves from a guess's lead to its chance of being wrong, weighed by checks."""

    def __init__(self, leads: Floats, is_wrong: Bools) -> None:
        self._curves, log_prior = _curves()
        log_weights = (
            log_prior
            + np.log(self._curves) @ _counts(leads[is_wrong])
            + np.log1p(-self._curves) @ _counts(leads[~is_wrong])
        )
        weights = np.exp(log_weights - log_weights.max())
        self._weights = weights / weights.sum()

    def chances(self, leads: Floats) -> Floats:
        return np.asarray(np.interp(leads, _LEADS, self._weights @ self._curves))

    def interval(self, leads: Floats) -> tuple[float, float]:
        """For the share of these guesses that is right. It allows for their own luck too."""
        rng = np.random.default_rng(0)
        curves = rng.choice(self._curves, _N_DRAWS, p=self._weights)
        right = 1 - rng.binomial(_counts(leads), curves).sum(axis=1) / len(leads)
        low, high = np.quantile(right, [0.025, 0.975], method="nearest")
        return float(low), float(high)


def _counts(leads: Floats) -> np.ndarray:
    steps = np.rint(leads / _LEADS[1]).astype(int).clip(0, len(_LEADS) - 1)
    return np.bincount(steps, minlength=len(_LEADS))


@cache
def _curves() -> tuple[Floats, Floats]:
    """A grid of curves, each at ``_LEADS``, and the logarithm of each one's prior weight."""
    first, second = (each.ravel() for each in np.meshgrid(*[np.linspace(-6, 6, 81)] * 2))
    intercepts = _INTERCEPT[0] + _INTERCEPT[1] * first
    slopes = np.exp(_LOG_SLOPE[0] + _LOG_SLOPE[1] * second)
    log_odds = (intercepts[:, None] - slopes[:, None] * _LEADS).clip(-20, 20)
    # Student's tails, so that checks soon overrule it on a pile that is unlike the usual ones.
    log_prior = -3 * (np.log1p(first**2 / 5) + np.log1p(second**2 / 5))
    return 1 / (1 + np.exp(-log_odds)), log_prior
