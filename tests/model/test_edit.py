"""Renaming, merging and removing classes, with only the model at hand."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fewatoms
from fewatoms.model._unseen_scores import UnseenScores

SAVED = Path(__file__).parent / "saved"
# These have the heads of others, and a network that takes seconds to load.
NETWORKS = ("autoencoder", "dsrc", "dsrc-supervised", "dsdl")
# A cycle, which is not its own inverse. A swap would hide an order that is applied backwards.
CYCLE = {"0": "z", "1": "a", "2": "m"}


def opened(name):
    path = SAVED / f"{name}.fewatoms"
    return fewatoms.load(path), np.load(path.parent / "queries.npz")[path.stem]


@pytest.mark.parametrize(
    "name",
    [f"1/{path.stem}" for path in sorted(SAVED.glob("1/*.fewatoms")) if path.stem not in NETWORKS]
    + ["2/photos"],
)
def test_renaming_changes_nothing_but_the_names(name, tmp_path):
    model, queries = opened(name)
    model = replace(model, calibration=replace(model.calibration, min_probabilities=(0, 0.3, 0.9)))
    model.edit(rename=CYCLE).save(tmp_path / "m")
    edited = fewatoms.load(tmp_path / "m")
    assert edited.classes == ("a", "m", "z")
    for old, new in zip(model.predict(queries), edited.predict(queries), strict=True):
        expected = {CYCLE[label]: share for label, share in old.probabilities.items()}
        assert new.probabilities == pytest.approx(expected, abs=1e-4)
        assert set(new.plausible) == {CYCLE[label] for label in old.plausible}
    old, new = (each.explain(queries[0]).leaders[0] for each in (model, edited))
    weights = [[each.weight for each in why.examples or why.atoms] for why in (old, new)]
    assert_allclose(*weights, atol=1e-4)


@pytest.mark.parametrize("name", ["1/dpl", "1/dsrc"])
def test_a_method_that_needs_its_images_only_renames(name):
    model, _ = opened(name)
    assert model.edit(rename={0: "z"}).classes == ("1", "2", "z")
    for change in ({"remove": ["0"]}, {"rename": {"0": "1"}}):
        with pytest.raises(fewatoms.InputError, match="'fewatoms train' again"):
            model.edit(**change)


def test_the_estimate_names_the_renamed_classes(digits):
    images, labels = digits[0][:30], digits[1][:30]
    model = fewatoms.train(images, labels, method="kcrc")
    edited = model.edit(rename={name: f"<{name}>" for name in model.classes})
    before, after = (asdict(each.estimate) for each in (model, edited))
    assert all(before[name] for name in ("confusions", "weak_classes", "small_classes"))
    for name in model.classes:
        assert f"'{name}'" not in str(after)
    assert str(after).replace("<", "").replace(">", "") == str(before)


@pytest.mark.parametrize("method", ["kcrc", "crc"])
def test_merging_and_removing_give_the_model_that_training_would(digits, method):
    images, labels, queries, _ = digits
    model = fewatoms.train(images, labels, method=method)
    edited = model.edit(rename={"3": "8", "9": "8", "0": "zero"}, remove=["1"])
    names = np.array(["zero", "", "2", "8", "4", "5", "6", "7", "8", "8"])[labels]
    fresh = fewatoms.train(images[labels != 1], names[labels != 1], method=method)
    assert (edited.classes, edited.estimate) == (fresh.classes, fresh.estimate)
    assert edited.estimate != model.estimate
    for ours, theirs in zip(
        *(each.predict(queries, max_error=0.05) for each in (edited, fresh)), strict=True
    ):
        assert ours.probabilities == pytest.approx(theirs.probabilities, abs=1e-3)
        assert (ours.plausible, ours.unsure) == (theirs.plausible, theirs.unsure)


@pytest.mark.parametrize("name", ["1/kcrc", "1/kcrc-bounded", "1/vectors", "1/photos", "2/adapted"])
def test_a_merged_model_still_exports_and_learns(name, tmp_path):
    model, queries = opened(name)
    model.edit(rename={"0": "2"}).save(tmp_path / "m")
    edited = fewatoms.load(tmp_path / "m")
    results = edited.predict(queries)
    assert [each.label for each in results] == [
        each.label.replace("0", "2") for each in model.predict(queries)
    ]
    edited.export(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    query = queries[0].astype(np.float32) if name == "1/vectors" else queries[0]
    found = session.run(["probabilities"], {session.get_inputs()[0].name: query})[0]
    assert_allclose(found, list(results[0].probabilities.values()), atol=0.03)
    assert edited.add(queries, ["new"] * len(queries)).classes == ("1", "2", "new")


@pytest.mark.parametrize(
    "change", [{"rename": {"c": "0"}}, {"rename": {"c": "b"}}, {"remove": "a"}]
)
@pytest.mark.parametrize("has_thumbnails", [False, True])
def test_it_still_shows_its_training_images(make_folder, change, has_thumbnails):
    folder = make_folder(classes="abc")
    model = fewatoms.train(folder, method="kcrc", encoder="edges", embed_thumbnails=has_thumbnails)
    query = min(folder.glob("c/*")).read_bytes()
    if has_thumbnails:
        shutil.rmtree(folder)
    before = model.explain(query).leaders[0].examples[0]
    edited = model.edit(**change)
    after = edited.explain(query).leaders[0].examples[0]
    assert (after.name, after.name[:2], after.picture is None) == (before.name, "c/", False)
    assert_array_equal(after.picture, before.picture)
    assert not any(edited.record.samples.names)


def test_unseen_scores_follow_their_classes():
    scores = -np.array([[1.0, 4, 3, 6], [7, 6, 5, 8], [9, 9, 9, 0]])
    unseen = UnseenScores(np.arange(4), np.arange(3), ("a", "b", "c", "d"), scores)
    found = unseen.renamed({"a": "z", "b": "d", "c": "z"}, kept=np.array([0, 1, 3]))
    assert (found.classes, found.scored.tolist()) == (("d", "z"), [0, 1])
    assert found.scores.tolist() == [[-4, -1 + (5 - 3)], [-6, -5]]
    assert found.trained_on.tolist() == [0, 1, 2, 3]


def test_an_adapted_model_is_still_judged_by_networks_that_never_saw_its_photos():
    model, _ = opened("2/adapted")
    unseen, samples = model.record.unseen_scores, model.record.samples
    # Those networks took every photo for class 0, unlike the model's own.
    all_zero = replace(unseen, scores=np.tile([-0.1, -0.5, -0.9], (len(unseen.scored), 1)))
    model = replace(model, record=replace(model.record, unseen_scores=all_zero))
    edited = model.edit(rename=CYCLE).edit(rename={"a": "m"})
    assert edited.estimate.accuracy == pytest.approx(np.mean(samples.labels == "0"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"remove": ["00"]}, "no class '00'. Did you mean '0'. Its classes are: 0, 1, 2"),
        ({"rename": {"x": "0"}}, "no class 'x'. Its classes are: 0, 1, 2"),
        ({"rename": {"0": " "}}, "is empty"),
        ({"rename": {"0": "x"}, "remove": ["0"]}, "both renamed and removed"),
        ({"rename": {"0": "1"}, "remove": ["2"]}, "fewer than two"),
    ],
)
def test_a_mistake_is_refused(change, message):
    with pytest.raises(fewatoms.InputError, match=message):
        opened("1/kcrc")[0].edit(**change)
