"""The quick learner and the count of errors, against their definitions."""

import numpy as np
import pytest

from fewatoms.labelling import _learner
from fewatoms.labelling._errors_left import ErrorCurve
from fewatoms.labelling._learner import Learner
from fewatoms.scoring import KernelSystem


@pytest.fixture
def points(rng):
    return rng.normal(0, 0.4, (60, 5)).astype(np.float32)


def test_its_votes_are_kernel_ridge_regression_and_no_answer_votes_for_itself(points):
    learner, labels = Learner(60), np.arange(12) % 3
    learner.guess(points[:30], np.arange(9), labels[:9], 3)  # Photos and answers then come and go.
    answered = np.arange(4, 52, 4)
    found = learner.guess(points, answered, labels, 3)

    def votes(rows, kept):
        atoms = points[answered[kept]].astype(float)
        system = KernelSystem(atoms, labels[kept], np.full(3, 4), _learner._ALPHA)
        return system.codes(points[rows].astype(float), np.arange(len(atoms))) @ system.membership

    others = np.setdiff1d(np.arange(60), answered)
    assert found.votes[others] == pytest.approx(votes(others, slice(None)), abs=1e-3)
    assert found.votes[answered[:1]] == pytest.approx(votes(answered[:1], slice(1, None)), abs=1e-3)
    earlier = Learner(60).guess(points, answered[:8], labels[:8], 3)
    assert (found.earlier_best[others] == earlier.best[others]).all()


def test_past_its_limit_it_forgets_no_class(points, monkeypatch):
    monkeypatch.setattr(_learner, "_MAX_ATOMS", 6)
    labels = np.array([0] * 10 + [1] + [0] * 10)
    points[10] = points[59] = 3
    assert Learner(60).guess(points, np.arange(21), labels, 2).best[59] == 1


@pytest.mark.parametrize(("intercept", "slope"), [(0.5, 7), (1.5, 3), (-1, 14)])
def test_the_interval_holds_though_only_hard_photos_are_left(rng, intercept, slope):
    def is_wrong(leads):
        return rng.random(len(leads)) < 1 / (1 + np.exp(slope * leads - intercept))

    inside, widths = [], []
    for _ in range(40):
        checks, left = rng.uniform(0, 1, 60), rng.uniform(0, 0.4, 300)
        low, high = ErrorCurve(checks, is_wrong(checks)).interval(left)
        inside.append(low <= 1 - is_wrong(left).mean() <= high)
        widths.append(high - low)
    assert np.mean(inside) >= 0.85
    assert np.mean(widths) < 0.4
