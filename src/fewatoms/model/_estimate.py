"""How good a model is likely to be, from training samples that were held out, and what to do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Ints

_SHOWN = 5
_ENOUGH_GROUPS = 5
_WEAK_ACCURACY = 0.8


@dataclass(frozen=True)
class Estimate:
    """It holds for images taken like the training ones."""

    accuracy: float | None  # None if no sample could be held out
    interval: tuple[float, float]  # 95%
    n: int
    n_groups: int
    confusions: tuple[tuple[str, str, int], ...]  # two classes, and the mistakes either way
    weak_classes: tuple[tuple[str, float], ...]  # with their accuracy, worst first
    small_classes: tuple[str, ...]  # too few separate samples to judge or to learn well
    untested_classes: tuple[str, ...]  # one sample or group only
    single_sittings: tuple[str, ...]  # classes whose estimate is optimistic

    def lines(self) -> Iterator[str]:
        if self.accuracy is None:
            yield (
                "Accuracy cannot be estimated, and confidences are not calibrated: no class has a "
                "second separate image to test on. Add some."
            )
            return
        grouped = f" in {self.n_groups} groups" if self.n_groups < self.n else ""
        yield (
            f"Estimated accuracy {self.accuracy:.1%} (95% interval {self.interval[0]:.1%} to "
            f"{self.interval[1]:.1%}), from {self.n} held-out samples{grouped}. It holds for "
            "images taken like these."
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


def _interval(accuracy: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's, the cautious one: held-out results share their training samples."""
    from scipy.special import betaincinv

    right, wrong = accuracy * trials, (1 - accuracy) * trials
    low = betaincinv(right, wrong + 1, 0.025) if right else 0.0
    return float(low), float(betaincinv(right + 1, wrong, 0.975) if wrong else 1.0)


def listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more


def estimate(
    classes: Sequence[str],
    labels: Ints,
    groups: Ints,
    rows: Ints,
    predicted: Ints,
    single_sittings: tuple[str, ...],
) -> Estimate:
    """``predicted`` is for the held-out ``rows`` of the training set."""
    truth = labels[rows]
    right = truth == predicted
    sizes = np.unique(groups[rows], return_counts=True)[1]
    accuracy = float(right.mean()) if len(rows) else None
    # A group's photos tend to be right or wrong together, so it counts as one trial.
    trials = len(rows) ** 2 / np.square(sizes).sum() if len(rows) else 0
    pairs = Counter(
        tuple(sorted(pair)) for pair in zip(truth[~right], predicted[~right], strict=True)
    )
    by_class = sorted((float(right[truth == c].mean()), classes[c]) for c in np.unique(truth))
    counts = np.bincount(np.unique(np.stack([labels, groups]), axis=1)[0]).tolist()
    separate = dict(zip(classes, counts, strict=True))
    return Estimate(
        accuracy=accuracy,
        interval=(0.0, 1.0) if accuracy is None else _interval(accuracy, float(trials)),
        n=len(rows),
        n_groups=len(sizes),
        confusions=tuple((classes[a], classes[b], n) for (a, b), n in pairs.most_common(_SHOWN)),
        weak_classes=tuple((name, share) for share, name in by_class if share <= _WEAK_ACCURACY),
        small_classes=tuple(name for name, count in separate.items() if 1 < count < _ENOUGH_GROUPS),
        untested_classes=tuple(name for name, count in separate.items() if count == 1),
        single_sittings=single_sittings,
    )
