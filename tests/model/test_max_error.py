"""``max_error``: which results are sure, and whether as few of those are wrong as was asked."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import fewatoms
from fewatoms.model._error_bounds import error_bounds

FORMAT_1 = Path(__file__).parent / "saved" / "1"


def blobs(count, seed):
    """Three classes that overlap, so that about one in six is wrong."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    return (1 + 1.9 * np.eye(6)[labels] + rng.normal(size=(count, 6))).astype(np.float32), labels


@pytest.fixture(scope="module")
def model():
    return fewatoms.train(*blobs(240, 0), method="kcrc")


def test_each_bound_allows_for_one_mistake_more_than_was_seen():
    confidences = np.array([0.5, 0.99, 0.6, 0.9, 0.7, 0.8, 0.95])
    is_wrong = np.isin(confidences, [0.5, 0.7])
    found = error_bounds(confidences, is_wrong, np.arange(7))
    assert_allclose(found, [(0.5, 3 / 8), (0.6, 2 / 7), (0.8, 1 / 5)])


def test_a_group_is_one_witness_and_equal_confidences_stay_together():
    bursts = error_bounds(np.linspace(0.9, 0.99, 40), np.zeros(40, bool), np.arange(40) // 10)
    assert_allclose(bursts, [(0.9, 1 / 5)])
    assert_allclose(error_bounds(np.ones(9), np.arange(9) == 8, np.arange(9)), [(1, 2 / 10)])


def test_the_sure_results_are_wrong_about_as_often_as_was_asked():
    share = 0.05
    tested = [
        fewatoms.train(*blobs(240, seed), method="kcrc").evaluate(
            *blobs(600, 100 + seed), max_error=share
        )
        for seed in range(12)
    ]
    sure = np.array([each.sure_share for each in tested])
    error = np.average([each.sure_error or 0 for each in tested], weights=sure)
    assert share / 2 < error < share * 1.15
    assert sure.mean() > 0.3
    assert np.mean([each.accuracy for each in tested]) < 0.87


def test_the_threshold_is_the_same_everywhere_and_the_model_keeps_none(model, tmp_path):
    queries, labels = blobs(200, 1)
    before, said = model.predict(queries), []
    model.with_max_error(0.1).save(tmp_path / "m")
    loaded = fewatoms.load(tmp_path / "m")
    results = loaded.predict(queries, max_error=0.1, notify=said.append)
    loaded.export(tmp_path / "m.onnx", max_error=0.1)
    facts = onnxruntime.InferenceSession(tmp_path / "m.onnx").get_modelmeta().custom_metadata_map
    least = json.loads(facts["min_confidence"])
    assert (facts["max_error"], f"{least:.2%}" in said[0]) == ("0.1", True)

    unsure = np.array([each.unsure for each in results])
    assert unsure.tolist() == [each.confidence < least or each.unfamiliar for each in results]
    assert [
        each for batch in model.predict_batches(queries, max_error=0.1) for each in batch
    ] == results
    tested = model.evaluate(queries, labels, max_error=0.1)
    assert (tested.min_confidence, tested.sure_share) == (least, np.mean(~unsure))
    assert tested.sure_error == np.mean(~tested.right[~unsure])
    assert loaded.predict(queries) == before != results
    assert [each.unsure for each in before] == [
        each.confidence < 0.8 or len(each.plausible) > 1 or each.unfamiliar for each in before
    ]


def test_too_few_samples_promise_nothing_however_right_they_are(stripes):
    images, labels = stripes([9, 9], (12, 12))
    model, said = fewatoms.train(images[:12], labels[:12], method="kcrc"), []
    assert all(each.unsure for each in model.predict(images, max_error=0.05, notify=said.append))
    assert "at least 19" in said[0]
    assert "too few among its 12" in said[0]
    allowed = float(said[0].split("allow ")[1].rstrip("."))
    assert not all(each.unsure for each in model.predict(images, max_error=allowed))


def test_a_model_of_format_1_promises_nothing():
    model, said = fewatoms.load(FORMAT_1 / "kcrc.fewatoms"), []
    queries = np.load(FORMAT_1 / "queries.npz")["kcrc"]
    assert not all(each.unsure for each in model.predict(queries))
    assert all(each.unsure for each in model.predict(queries, max_error=0.5, notify=said.append))
    assert "keeps no held-out results" in said[0]


@pytest.mark.parametrize("share", [0, 1, 5, float("nan"), "0.05"])
def test_what_is_no_share_is_refused(model, share):
    with pytest.raises(fewatoms.InputError, match="above 0 and below 1"):
        model.predict(blobs(3, 1)[0], max_error=share)


def test_nothing_is_promised_of_a_batch_that_is_learned_from(model):
    with pytest.raises(fewatoms.InputError, match="--transductive"):
        model.predict(blobs(3, 1)[0], max_error=0.1, transductive=True)
