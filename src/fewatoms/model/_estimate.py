"""How good a model is likely to be, from training samples that were held out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Bools, Ints

_SHOWN = 5
_ENOUGH_GROUPS = 5
_WEAK_ACCURACY = 0.8


@dataclass(frozen=True)
class Estimate:
    """A model's accuracy on images taken like the training ones, and where it is weak."""

    accuracy: float | None  # None if no sample could be held out
    interval: tuple[float, float]  # 95%
    n: int
    n_groups: int
    confusions: tuple[tuple[str, str, int], ...]  # two classes, and the mistakes either way
    weak_classes: tuple[tuple[str, float], ...]  # with their accuracy, worst first
    small_classes: tuple[str, ...]  # too few separate samples to judge or to learn well
    untested_classes: tuple[str, ...]  # with no sample to hold out
    single_sittings: tuple[str, ...]  # classes whose estimate is optimistic
    n_picked: int = 0  # samples that are learned from, but are no fair test
    sure_share: float | None = None  # of the held-out samples, where it is known

    def lines(self) -> Iterator[str]:
        """The estimate in words, a sentence or two a line."""
        if self.accuracy is None:
            cause = "no class has a second separate image to test on. Add some."
            if self.n_picked:
                cause = (
                    "a model picked these images, so they are no fair test. Place the rest of "
                    "their pile too, or add some that you chose at random."
                )
            yield f"Accuracy cannot be estimated, and confidences are not calibrated: {cause}"
            return
        grouped = f" in {self.n_groups} groups" if self.n_groups < self.n else ""
        yield (
            f"Estimated accuracy {self.accuracy:.1%} (95% interval {self.interval[0]:.1%} to "
            f"{self.interval[1]:.1%}), from {self.n} held-out samples{grouped}. It holds for "
            "images taken like these."
        )
        if self.n_picked:
            yield (
                f"It learns from {self.n_picked} more that a model picked, but those are no fair "
                "test. To narrow the interval, place the whole pile, or add a random choice."
            )
        notes = {
            "Not estimated or calibrated without a second separate image": self.untested_classes,
            "Optimistic for classes that seem shot in one sitting": self.single_sittings,
            "Most confused": [f"{a} with {b} ({count})" for a, b, count in self.confusions],
            "More images would help most in": [
                f"{c} ({a:.0%} right)" for c, a in self.weak_classes
            ],
            f"Add images to classes with under {_ENOUGH_GROUPS} separate ones": self.small_classes,
        }
        yield from (f"{title}: {listed(items)}." for title, items in notes.items() if items)


class Trial(NamedTuple):
    """The classes predicted for some training rows, each without its group."""

    rows: Ints
    predicted: Ints
    groups: Ints  # of every training row


def binomial_interval(share: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval, the cautious one."""
    from scipy.special import betaincinv

    right, wrong = share * trials, (1 - share) * trials
    low = betaincinv(right, wrong + 1, 0.025) if right else 0.0
    return float(low), float(betaincinv(right + 1, wrong, 0.975) if wrong else 1.0)


def listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more


def estimate(
    classes: Sequence[str],
    labels: Ints,
    is_picked: Bools,
    trials: Sequence[Trial],
    single_sittings: tuple[str, ...],
    sure_share: float | None,
) -> Estimate:
    """The mean accuracy of ``trials``, with an interval that holds each one's.

    The first trial names the weak classes.
    """
    rows, predicted, groups = trials[0]
    truth = labels[rows]
    right = truth == predicted
    found = [_accuracy(trial, labels, is_picked) for trial in trials if len(trial.rows)]
    accuracies, lows, highs = zip(*found, strict=True) if len(rows) else ((), (0.0,), (1.0,))
    pairs = Counter(
        tuple(sorted(pair)) for pair in zip(truth[~right], predicted[~right], strict=True)
    )
    by_class = sorted((float(right[truth == c].mean()), classes[c]) for c in np.unique(truth))
    counts = np.bincount(np.unique(np.stack([labels, groups]), axis=1)[0]).tolist()
    separate = dict(zip(classes, counts, strict=True))
    return Estimate(
        accuracy=float(np.mean(accuracies)) if accuracies else None,
        interval=(min(lows), max(highs)),
        n=len(rows),
        n_groups=len(np.unique(groups[rows])),
        confusions=tuple((classes[a], classes[b], n) for (a, b), n in pairs.most_common(_SHOWN)),
        weak_classes=tuple((name, share) for share, name in by_class if share <= _WEAK_ACCURACY),
        small_classes=tuple(name for name, count in separate.items() if 1 < count < _ENOUGH_GROUPS),
        untested_classes=tuple(classes[c] for c in np.setdiff1d(labels, truth)),
        single_sittings=single_sittings,
        n_picked=int(is_picked.sum()),
        sure_share=sure_share,
    )


def _accuracy(trial: Trial, labels: Ints, is_picked: Bools) -> tuple[float, float, float]:
    """One trial's accuracy, and the two ends of its interval."""
    rows, predicted, groups = trial
    truth = labels[rows]
    # Every class has rows held out, however rare it is, so each must count by its real size.
    weights = np.bincount(labels[~is_picked])[truth] / np.bincount(truth)[truth]
    accuracy = float(np.average(truth == predicted, weights=weights))
    # A group's photos tend to be right or wrong together, so it counts as one trial.
    n_trials = weights.sum() ** 2 / np.square(np.bincount(groups[rows], weights)).sum()
    low, high = binomial_interval(accuracy, float(n_trials))
    # A held-out photo lacks part of its class, which the model has. With few photos that costs
    # much: the errors grow about as the class shrinks.
    _, cell, counts = np.unique(
        np.stack([labels, groups]), axis=1, return_inverse=True, return_counts=True
    )
    kept = 1 - np.average(counts[cell.ravel()[rows]] / np.bincount(labels)[truth], weights=weights)
    return accuracy, low, float(1 - (1 - high) * kept)
