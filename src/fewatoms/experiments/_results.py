"""What a comparison found, with how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np

from fewatoms._arrays import Array, Floats, Ints
from fewatoms.experiments._splits import Split
from fewatoms.model import wilson_interval

_Z = 1.959964


@dataclass(frozen=True)
class Run:
    """One method on one split."""

    input: str = ""
    predicted: list[str] = field(default_factory=list)
    fit_seconds: float = 0.0  # with tuning, and without reading or a pretrained encoder
    predict_seconds: float = 0.0
    chosen: dict[str, Any] = field(default_factory=dict)
    transductive: bool = False
    error: str | None = None


@dataclass(frozen=True)
class Row:
    """One method at one training size, over the repeats. If it failed, only ``error`` is set."""

    method: str
    shots: int | None
    input: str = ""
    transductive: bool = False
    accuracy: float | None = None
    interval: tuple[float, ...] = ()  # 95%
    accuracies: tuple[float, ...] = ()
    against_best: str = ""  # "best", "within noise" or "worse"
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    chosen: tuple[dict[str, Any], ...] = ()
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Comparison:
    names: Array
    labels: Array
    groups: Ints
    splits: list[Split]
    runs: dict[str, list[Run]]  # for each method, in the order of the splits

    def rows(self) -> list[Row]:
        return [
            row
            for shots in dict.fromkeys(s.shots for s in self.splits)
            for row in self._rows_at(shots)
        ]

    def predictions(self) -> list[tuple[object, ...]]:
        """A header, then a row for each method, split and test sample."""
        return [
            ("method", "repeat", "shots", "input", "truth", "label"),
            *(
                (method, split.repeat, split.shots or "", self.names[row], self.labels[row], label)
                for method, runs in self.runs.items()
                for split, run in zip(self.splits, runs, strict=True)
                for row, label in zip(split.test, run.predicted, strict=False)
            ),
        ]

    def _rows_at(self, shots: int | None) -> list[Row]:
        wanted = [index for index, split in enumerate(self.splits) if split.shots == shots]
        tests = [self.splits[index].test for index in wanted]
        runs = {
            method: [all_runs[index] for index in wanted] for method, all_runs in self.runs.items()
        }
        right = {
            method: [
                1.0 * (self.labels[test] == run.predicted)
                for test, run in zip(tests, own, strict=True)
            ]
            for method, own in runs.items()
            if not any(run.error for run in own)
        }
        means = {
            method: float(np.mean([each.mean() for each in own])) for method, own in right.items()
        }
        best = max(means, key=means.__getitem__, default="")
        n_groups = len(np.unique(self.groups[np.concatenate(tests)]))

        def row(method: str) -> Row:
            own = runs[method]
            if method not in right:
                return Row(method, shots, error=next(run.error for run in own if run.error))
            accuracy, variance = means[method], variance_of_mean(right[method], tests, self.groups)
            trials = accuracy * (1 - accuracy) / variance if variance > 1e-12 else n_groups
            gaps = [ours - theirs for ours, theirs in zip(right[method], right[best], strict=True)]
            is_close = (
                means[best] - accuracy <= _Z * variance_of_mean(gaps, tests, self.groups) ** 0.5
            )
            return Row(
                method,
                shots,
                own[0].input,
                own[0].transductive,
                accuracy,
                wilson_interval(accuracy, trials),
                tuple(float(each.mean()) for each in right[method]),
                "best" if method == best else "within noise" if is_close else "worse",
                median(run.fit_seconds for run in own),
                median(run.predict_seconds for run in own),
                tuple(run.chosen for run in own),
            )

        return list(map(row, runs))


def variance_of_mean(values: Sequence[Floats], tests: Sequence[Ints], groups: Ints) -> float:
    """From which samples were at hand, and from which were drawn for training.

    Repeats test the same samples again, so each group counts once however often it was tested.
    """
    every = np.concatenate(values)
    totals = np.bincount(groups[np.concatenate(tests)], every - every.mean())
    of_repeats = (
        np.var([each.mean() for each in values], ddof=1) / len(values) if len(values) > 1 else 0
    )
    return float(np.square(totals).sum() / len(every) ** 2 + of_repeats)
