"""What held-out scores say about how far to trust a new one."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from fewatoms._arrays import Bools, Floats, Ints
from fewatoms.data import group_members
from fewatoms.model._error_bounds import ErrorBounds, error_bounds
from fewatoms.scoring import DEFAULT_TEMPERATURE, fit_temperature, log_softmax

DEFAULT_COVERAGE = 0.9
_SURE = 0.8  # the least confidence of a sure result, unless a ``max_error`` decides it
_NEVER = 2.0  # a confidence that no result reaches
_UNFAMILIAR_SHARE = 0.05


@dataclass(frozen=True)
class Calibration:
    """The thresholds that turn class scores into confidences, plausible classes and flags."""

    n_held_out: int
    temperature: float
    coverage: float
    min_probabilities: tuple[float, ...]  # for each class, to be plausible
    min_familiarity: float
    error_bounds: ErrorBounds | None = None  # None in a file that was saved without them
    # The share of the sure results that may be wrong. It is chosen for one use of a model.
    max_error: float | None = field(default=None, metadata={"saved": False})

    def __post_init__(self) -> None:
        if not self.temperature > 0:
            raise ValueError("the temperature must be positive")

    @classmethod
    def fit(cls, scores: Floats, labels: Ints, is_fair: Bools, coverage: float) -> "Calibration":
        """From held-out ``scores``. Unfair rows only stand in where there are no others."""
        temperature, _ = fit_temperature(scores[is_fair], labels[is_fair])
        of_true_class = np.exp(log_softmax(scores, temperature))[np.arange(len(labels)), labels]
        floors = _class_floors(of_true_class, labels, is_fair, scores.shape[1], 1 - coverage)
        least_familiar = familiarity_floor(scores[is_fair] if is_fair.sum() > 1 else scores)
        return cls(int(is_fair.sum()), temperature, coverage, floors, least_familiar)

    def with_error_bounds(self, scores: Floats, labels: Ints, groups: Ints) -> "Calibration":
        """From fair held-out ``scores``. Unfamiliar rows are never sure, so they do not count."""
        rows = ~self.is_unfamiliar(scores)
        confidences, is_wrong = self.probabilities(scores).max(axis=1), scores.argmax(1) != labels
        bounds = error_bounds(confidences[rows], is_wrong[rows], groups[rows])
        return replace(self, error_bounds=bounds)

    @property
    def min_confidence(self) -> float:
        """The least confidence of a sure result. It is above 1 if ``max_error`` cannot be kept."""
        if self.max_error is None:
            return _SURE
        enough = (least for least, share in self.error_bounds or () if share <= self.max_error)
        return next(enough, _NEVER)

    @property
    def promise(self) -> str | None:
        """What ``max_error`` comes to, in words."""
        if self.max_error is None:
            return None
        goal = f"at most {100 * self.max_error:g}% of the sure results wrong"
        if self.min_confidence <= 1:
            return (
                f"To have {goal}, a result is sure from a confidence of "
                f"{min(self.min_confidence, 0.9999):.2%}. That holds on average, for images taken "
                "like the training ones. One model may do worse."
            )
        if self.error_bounds is None:
            cause = "Its file keeps no held-out results. Train it again, or run 'fewatoms add'."
        else:
            needed = math.ceil(round(1 / self.max_error, 9)) - 1
            cause = (
                f"That takes at least {needed} separate held-out images that are confident and "
                f"right, and it has too few among its {self.n_held_out}. Add images"
            )
            least = math.ceil(100 * self.error_bounds[-1][1]) if self.error_bounds else 100
            cause += f", or allow {least / 100:g}." if least < 50 else "."
        return f"This model cannot promise {goal}, so every result is unsure. {cause}"

    @property
    def caveat(self) -> str | None:
        """What the user should know that these thresholds cannot do."""
        if self.min_familiarity:
            return None
        return "No image will be called unfamiliar: the training samples give no measure of that."

    def withdrawn(self) -> "Calibration":
        """A calibration as from no held-out scores, which rules nothing out."""
        floors = (0.0,) * len(self.min_probabilities)
        return replace(
            self, n_held_out=0, temperature=DEFAULT_TEMPERATURE, min_probabilities=floors,
            min_familiarity=0.0, error_bounds=(),
        )  # fmt: skip

    def probabilities(self, scores: Floats) -> Floats:
        return np.exp(log_softmax(scores, self.temperature))

    def is_unfamiliar(self, scores: Floats) -> Bools:
        return familiarity(scores) < self.min_familiarity

    def is_sure(self, scores: Floats) -> Bools:
        """Whether each row is familiar, and its best class confident and the only plausible one.

        With a ``max_error``, other classes may be plausible: the threshold alone keeps that.
        """
        probabilities = self.probabilities(scores)
        is_sure = (probabilities.max(axis=1) >= self.min_confidence) & ~self.is_unfamiliar(scores)
        if self.max_error is not None:
            return np.asarray(is_sure)
        is_plausible = probabilities >= self.min_probabilities
        is_plausible[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return np.asarray(is_sure & (is_plausible.sum(axis=1) == 1))


def familiarity(scores: Floats) -> Floats:
    """How well the best class explains each vector, from 0 to 1."""
    levels: Floats = np.clip(1 + scores.max(axis=1), 0, 1)
    return levels


def familiarity_floor(scores: Floats) -> float:
    """The familiarity that one in twenty images like these held-out ones falls below."""
    levels = familiarity(scores)
    count = len(levels)
    if count < 2:
        return 0.0
    if _rank(count, _UNFAMILIAR_SHARE) >= 1:
        return _conformal_floor(levels, _UNFAMILIAR_SHARE)
    logs = np.log(np.maximum(levels, 1e-6))
    bound = _student_floor(logs, float(logs.std(ddof=1)), count - 1, _UNFAMILIAR_SHARE)
    # Two or three samples mostly score each other, so their spread is too small.
    return min(math.exp(bound), float(levels.min()) * (0.7 if count < 4 else 1))


def _class_floors(
    of_true_class: Floats, labels: Ints, is_fair: Bools, n_classes: int, share: float
) -> tuple[float, ...]:
    """For each class, the probability that at most ``share`` of its images give it less than."""
    from scipy.special import expit, logit

    if _rank(int(is_fair.sum()), share) < 1:
        return (0.0,) * n_classes
    shared = _conformal_floor(of_true_class[is_fair], share)
    is_used = is_fair | ~np.isin(labels, labels[is_fair])
    of_true_class, labels = of_true_class[is_used], labels[is_used]
    members = group_members(labels)
    log_odds = logit(of_true_class.clip(1e-12, 1 - 1e-12))
    freedom = max(len(labels) - len(members), 1)
    spread = math.sqrt(sum(len(own) * log_odds[own].var() for own in members) / freedom)
    floors = {}
    for own in members:
        floor = _conformal_floor(of_true_class[own], share)
        if _rank(len(own), share) < 1:
            # No bound is sure to hold with so few, so take the lowest of three. The shared one
            # alone would rule out a rare or hard class, whose images score lower than others do.
            # With two or three, it is hardly known how much the class varies.
            own_share = share if len(own) > 3 else share / 4
            own_spread = max(spread, float(log_odds[own].std()))
            floor = min(
                floor, shared, expit(_student_floor(log_odds[own], own_spread, freedom, own_share))
            )
        floors[int(labels[own[0]])] = float(floor)
    lowest = min(floors.values())
    return tuple(floors.get(label, lowest) for label in range(n_classes))


def _student_floor(values: Floats, spread: float, freedom: int, share: float) -> float:
    """The bound that a new value falls below ``share`` of the time, if the values are normal."""
    from scipy.special import stdtrit

    return float(values.mean() + stdtrit(freedom, share) * spread * math.sqrt(1 + 1 / len(values)))


def _rank(count: int, share: float) -> float:
    """Where, among ``count`` sorted values, a new one falls below with this probability."""
    return round(share * (count + 1), 9)


def _conformal_floor(values: Floats, share: float) -> float:
    """A bound that a new value falls below at most ``share`` of the time.

    With too few values to have one of that rank, it lies in proportion between 0 and the least.
    """
    rank = _rank(len(values), share)
    if rank < 1:
        return rank * float(values.min())
    return float(np.sort(values)[min(math.floor(rank), len(values)) - 1])
