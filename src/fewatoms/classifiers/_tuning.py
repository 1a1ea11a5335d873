"""Choosing a setting on training data alone."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from fewatoms._arrays import Floats, Ints
from fewatoms.classifiers._base import HeldOut, Training
from fewatoms.data import testable_rows
from fewatoms.scoring import ResidualHead, fit_temperature, log_softmax

Setting = TypeVar("Setting")

TUNING_ROWS = 400
CALIBRATION_ROWS = 2000


def best_on_path(
    path: Sequence[Setting],
    held_out: Callable[[Setting], HeldOut],
    labels: Ints,
    start: int = 0,
) -> Setting:
    """Walk along ordered settings from ``path[start]`` for as long as held-out scores improve."""

    def loss(index: int) -> float:
        rows, scores = held_out(path[index])
        return brier_score(scores, labels[rows])

    best, lowest = start, loss(start)
    for step in (1, -1):
        while 0 <= best + step < len(path) and (next_loss := loss(best + step)) < lowest:
            best, lowest = best + step, next_loss
        if best != start:
            break
    return path[best]


def brier_score(scores: Floats, labels: Ints) -> float:
    """Smoother than the error rate, and less swayed than log loss by one hopeless row."""
    if not len(labels):
        return 0.0
    errors = np.exp(log_softmax(scores, fit_temperature(scores, labels)[0]))
    errors[np.arange(len(labels)), labels] -= 1
    return float(np.square(errors).sum())


def sample_rows(training: Training, limit: int, rng: np.random.Generator) -> Ints:
    """At most ``limit`` of the rows that can be held out."""
    return np.sort(rng.permutation(testable_rows(training.labels, training.groups))[:limit])


def leave_group_out(head: ResidualHead, groups: Ints, rows: Ints) -> HeldOut:
    """Score some atoms by codes over the atoms of the other groups, with no refit."""
    return HeldOut(rows, head.scores(head.atoms[rows], exclude=(groups[rows], groups)))
