"""The estimate, the conformal sets and the choice of method."""

import numpy as np
import pytest

import fewatoms
from fewatoms.model import assessment


def blobs(rng, sizes, spreads):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.eye(8)[y] + rng.normal(size=(len(y), 8)) * np.array(spreads)[y, None], y


@pytest.mark.parametrize("coverage", [0.8, 0.95])
def test_a_hard_class_is_covered_as_well_as_the_easy_ones(rng, coverage):
    spreads = [0.4, 0.4, 0.4, 1.5]
    model = fewatoms.train(*blobs(rng, [300] * 4, spreads), method="kcrc", coverage=coverage)
    hard, _ = blobs(rng, [0, 0, 0, 2000], spreads)
    covered = np.mean(["3" in result.plausible for result in model.predict(hard)])
    assert covered == pytest.approx(coverage, abs=0.05)
    assert model.estimate.weak_classes[0][0] == model.estimate.confusions[0][1] == "3"


def test_what_cannot_be_estimated_is_said(rng):
    text = " ".join(assessment(fewatoms.train(*blobs(rng, [9, 1, 3], [0.1] * 3))))
    assert "from 12 held-out samples" in text
    assert "a second separate image: 1." in text
    assert "under 5 separate ones: 2." in text
    assert "No image will be called unfamiliar" in text
    lonely = fewatoms.train(*blobs(rng, [1, 1], [0.1] * 2))
    assert lonely.estimate.accuracy is None
    assert "cannot be estimated" in next(assessment(lonely))


def test_auto_picks_the_method_that_suits_the_data(rng):
    # Each class is a subspace, so it has no mean for a vote to find.
    y = np.arange(160) % 4
    bases, notices = rng.normal(size=(4, 12, 80)), []
    subspaces = np.einsum("nk,nkd->nd", rng.normal(size=(160, 12)), bases[y])
    assert fewatoms.train(subspaces, y, notify=notices.append).method == "src"
    assert "Accuracy: kcrc" in notices[-1]
    # Opposite classes span one subspace, so no residual tells them apart.
    opposites = np.where(y % 2, 1, -1)[:, None] + rng.normal(size=(160, 20))
    assert fewatoms.train(opposites, y % 2).method == "kcrc"
