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
    lonely = fewatoms.train(*blobs(rng, [1, 1], [0.1] * 2))
    assert lonely.estimate.accuracy is None
    assert "cannot be estimated" in next(assessment(lonely))


def test_auto_picks_the_method_that_suits_the_data(rng):
    # Each class is a subspace, so it has no mean for a vote to find.
    y = np.arange(160) % 4
    bases, notices = rng.normal(size=(4, 12, 80)), []
    subspaces = np.einsum("nk,nkd->nd", rng.normal(size=(160, 12)), bases[y])
    assert fewatoms.train(subspaces, y, notify=notices.append).method == "src"
    assert "Accuracy: kcrc" in " ".join(notices)
    # Opposite classes span one subspace, so no residual tells them apart.
    opposites = np.where(y % 2, 1, -1)[:, None] + rng.normal(size=(160, 20))
    assert fewatoms.train(opposites, y % 2).method == "kcrc"


@pytest.mark.parametrize("method", ["kcrc", "crc"])
@pytest.mark.parametrize("n_rare", [2, 5])
def test_a_rare_class_is_covered(rng, method, n_rare):
    covered, fixed = [], {"alpha": 0.05} if method == "crc" else {"alpha": 0.05, "gamma": 0.5}
    for _ in range(40):
        model = fewatoms.train(*blobs(rng, [100, n_rare], [0.5, 0.5]), method=method, params=fixed)
        results = model.predict(blobs(rng, [0, 50], [0.5, 0.5])[0])
        covered += ["1" in each.plausible for each in results]
    assert np.mean(covered) > 0.8


@pytest.mark.parametrize("per_class", [1, 2, 5])
def test_a_few_samples_are_enough_to_tell_a_stranger(rng, per_class):
    def draw(count, place):
        labels = np.arange(count) % 3
        return 3 * np.eye(40)[place] + np.eye(40)[labels] + rng.normal(0, 0.15, (count, 40)), labels

    flagged = []
    for _ in range(10):
        model = fewatoms.train(*draw(3 * per_class, 10), method="kcrc")
        results = [model.predict(draw(30, place)[0]) for place in (10, 11)]
        flagged.append([np.mean([each.unfamiliar for each in own]) for own in results])
    ordinary, strangers = np.mean(flagged, axis=0)
    assert ordinary < 0.1
    assert strangers == 1


def test_before_and_after_pairs_are_held_out_together(rng):
    def pairs(count):
        scenes, labels = rng.normal(size=(count, 64)).repeat(2, axis=0), np.arange(2 * count) % 2
        return scenes + 3 * np.eye(64)[0] * labels[:, None], labels

    model = fewatoms.train(*pairs(30), method="kcrc")
    low, high = model.estimate.interval
    assert model.estimate.n_groups == 30
    assert 0.5 < low < model.evaluate(*pairs(1000)).accuracy < high


def test_the_interval_allows_for_the_photos_that_holding_out_takes_away(rng):
    centres = rng.normal(size=(80, 60))

    def draw(per_class):
        labels = np.arange(80).repeat(per_class)
        return centres[labels] + rng.normal(0, 1.4, (len(labels), 60)), labels

    model = fewatoms.train(*draw(2), method="kcrc")
    truth = model.evaluate(*draw(20)).accuracy
    assert model.estimate.accuracy + 0.1 < truth < model.estimate.interval[1]
