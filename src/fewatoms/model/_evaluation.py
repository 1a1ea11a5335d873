"""How often predictions match known labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Array


@dataclass(frozen=True)
class ClassResult:
    n: int
    accuracy: float


@dataclass(frozen=True)
class Evaluation:
    """Shares run from 0 to 1. A sample of a class that the model lacks counts as wrong."""

    accuracy: float
    balanced_accuracy: float
    n: int
    interval: tuple[float, float]  # 95%, by Wilson's method
    per_class: dict[str, ClassResult]
    new_classes: list[str]  # in the data, not in the model
    missing_classes: list[str]  # in the model, not in the data
    n_in_training: int  # training samples and their copies, which are left out of every figure
    method: str
    preset: str | None
    transductive: bool


def compare_labels(
    truth: Array,
    predicted: Array,
    classes: Sequence[str],
    *,
    n_in_training: int,
    method: str,
    preset: str | None,
    transductive: bool,
) -> Evaluation:
    right = truth == predicted
    per_class = {
        label: ClassResult(int((truth == label).sum()), float(right[truth == label].mean()))
        for label in np.unique(truth).tolist()
    }
    return Evaluation(
        accuracy=float(right.mean()),
        balanced_accuracy=float(np.mean([result.accuracy for result in per_class.values()])),
        n=len(truth),
        interval=wilson_interval(float(right.mean()), len(truth)),
        per_class=per_class,
        new_classes=sorted(per_class.keys() - set(classes)),
        missing_classes=sorted(set(classes) - per_class.keys()),
        n_in_training=n_in_training,
        method=method,
        preset=preset,
        transductive=transductive,
    )


def wilson_interval(share: float, n: float, z: float = 1.959964) -> tuple[float, float]:
    successes = share * n
    centre = (successes + z * z / 2) / (n + z * z)
    margin = z / (n + z * z) * math.sqrt(successes * (n - successes) / n + z * z / 4)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)
