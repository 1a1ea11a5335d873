"""How often predictions match known labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from fewatoms._arrays import Bools, Floats, Ints
from fewatoms.data import Dataset
from fewatoms.model._prediction import Prediction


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
    coverage: float  # how often ``plausible`` held the true class
    calibration_error: float  # the mean gap between confidence and accuracy, over ten bins
    dataset: Dataset = field(repr=False, compare=False)  # the samples that count
    predictions: list[Prediction] = field(repr=False)  # for each of them

    @property
    def right(self) -> Bools:
        return _right(self.dataset, self.predictions)

    @property
    def confidences(self) -> Floats:
        return np.array([each.confidence for each in self.predictions])

    def confusion(self) -> tuple[list[str], Ints]:
        """The classes, and how often the one of each row was taken for the one of each column."""
        labels = np.append(
            self.dataset.require_labels(), [str(each.label) for each in self.predictions]
        )
        classes, numbers = np.unique(labels, return_inverse=True)
        counts = np.zeros((len(classes),) * 2, int)
        np.add.at(counts, tuple(numbers.reshape(2, -1)), 1)
        return classes.tolist(), counts

    def to_dict(self) -> dict[str, Any]:
        facts = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return facts | {"per_class": {label: vars(own) for label, own in self.per_class.items()}}


def compare_labels(
    dataset: Dataset,
    predictions: list[Prediction],
    classes: Sequence[str],
    *,
    n_in_training: int,
    method: str,
    preset: str | None,
    transductive: bool,
) -> Evaluation:
    truth, right = dataset.require_labels(), _right(dataset, predictions)
    claimed, found, counts = reliability(np.array([each.confidence for each in predictions]), right)
    covered = [label in each.plausible for label, each in zip(truth, predictions, strict=True)]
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
        coverage=float(np.mean(covered)),
        calibration_error=float(np.average(np.abs(claimed - found), weights=counts)),
        dataset=dataset,
        predictions=predictions,
    )


def _right(dataset: Dataset, predictions: list[Prediction]) -> Bools:
    return np.asarray(dataset.require_labels() == [each.label for each in predictions])


def reliability(confidences: Floats, right: Bools) -> tuple[Floats, Floats, Ints]:
    """For each tenth of confidence that has samples: their mean confidence, accuracy and number."""
    bins = np.unique(np.minimum(10 * confidences, 9).astype(int), return_inverse=True)[1]
    counts = np.bincount(bins)
    return np.bincount(bins, confidences) / counts, np.bincount(bins, right) / counts, counts


def wilson_interval(share: float, n: float, z: float = 1.959964) -> tuple[float, float]:
    successes = share * n
    centre = (successes + z * z / 2) / (n + z * z)
    margin = z / (n + z * z) * math.sqrt(successes * (n - successes) / n + z * z / 4)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)
