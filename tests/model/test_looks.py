"""How many views photos get, and what ``train`` finds for itself."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import fewatoms
from fewatoms import InputError
from fewatoms.encoders.pretrained import _network, _spec
from fewatoms.model.training import _usual_plans


@pytest.fixture
def passes(monkeypatch):
    """The views that a network is run on."""
    seen, inputs = [], _network.look_inputs
    monkeypatch.setattr(
        _network, "look_inputs", lambda *given: seen.append(given[1]) or inputs(*given)
    )
    return seen


@pytest.fixture
def tiny_default(tiny_network, monkeypatch):
    for module in ("_plan", "_usual_plans"):
        monkeypatch.setattr(f"fewatoms.model.training.{module}.DEFAULT_ENCODER", str(tiny_network))
        monkeypatch.setattr(f"fewatoms.model.training.{module}.QUICK_SIDE", 64)


def probabilities(results):
    return np.array([list(each.probabilities.values()) for each in results])


def test_a_query_takes_one_pass_or_two_whatever_is_cached(
    make_photos, tiny_network, passes, tmp_path
):
    model = fewatoms.train(make_photos(per_class=20, seed=11), encoder=tiny_network)
    assert len(passes) == 6 * 60
    files = sorted(make_photos("new", per_class=30, seed=12).glob("*/*"))
    passes.clear()
    fresh = probabilities(model.predict(files))
    assert 90 < len(passes) < 1.45 * 90
    n_passes = len(passes)
    in_memory = probabilities(model.predict([file.read_bytes() for file in files]))
    assert len(passes) == 2 * n_passes
    model.add(tmp_path / "new")  # The cache now has all six views of each.
    alone = [probabilities(model.predict(file))[0] for file in files]
    model.export(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    exported = [session.run(None, {"image": np.asarray(Image.open(file))})[0] for file in files]
    assert_allclose([in_memory, alone], [fresh, fresh], atol=1e-9)
    assert_allclose(exported, fresh, atol=2e-3)


def test_given_views_are_those_of_every_photo(make_photos, tiny_network, passes):
    model = fewatoms.train(make_photos(seed=13), encoder=tiny_network, views=3)
    model.predict(make_photos("new", seed=14))
    assert len(passes) == 3 * 2 * 18


def test_adding_past_the_budget_equals_training_on_everything(
    make_photos, tiny_network, monkeypatch
):
    monkeypatch.setattr(_spec, "_VIEWS_UP_TO", {18: 6, 36: 3})
    model = fewatoms.train(make_photos(), encoder=tiny_network)
    folder, queries = make_photos(seed=1), make_photos("new", seed=2)
    added, whole = model.add(folder), fewatoms.train(folder, encoder=tiny_network)
    assert [len(each.encoder.network.spec.layout) for each in (model, added, whole)] == [6, 3, 3]
    assert_allclose(*(probabilities(each.predict(queries)) for each in (added, whole)), atol=1e-6)


def test_train_finds_tiles_for_a_flaw_that_the_whole_photo_blurs(rng):
    """A fine chequer in a small place, which is plain grey at a third of the size."""
    images, labels = rng.normal(128, 3, (40, 760, 760)).astype(np.uint8), np.arange(40) % 2
    chequer = 128 + 100 * (-1) ** (np.indices((90, 90)) // 2).sum(axis=0)
    for image in np.flatnonzero(labels):
        top, left = rng.integers(0, 670, 2)
        images[image, top : top + 90, left : left + 90] = chequer
    options = {"group_by": "none"}
    try:
        model = fewatoms.train(images[:16], labels[:16], **options)
    except InputError as error:
        pytest.skip(str(error)) if "huggingface.co" in str(error) else pytest.fail(str(error))
    assert model.encoder.network.spec.views == "tiles4"
    assert (
        np.mean(
            [r.label == str(y) for r, y in zip(model.predict(images[16:24]), labels, strict=False)]
        )
        > 0.85
    )


def test_a_pretrained_network_enters_on_small_images(stripes, tiny_default, monkeypatch):
    notices = []
    fewatoms.train(*stripes([6, 6], (28, 28)), exportable=True, notify=notices.append)
    assert any("Accuracy:" in each and "kcrc on tiny" in each for each in notices)
    for images, options in (((12, 12), {}), ((28, 28), {"encoder": "pixels"})):
        notices.clear()
        fewatoms.train(
            *stripes([6, 6], images), params={"gamma": 1}, notify=notices.append, **options
        )
        assert not any("tiny" in each for each in notices)


def test_small_images_go_on_without_a_network_that_cannot_be_had(stripes, monkeypatch, tmp_path):
    monkeypatch.setattr(_usual_plans, "DEFAULT_ENCODER", str(tmp_path))
    notices = []
    model = fewatoms.train(*stripes([6, 6], (28, 28)), params={"gamma": 1}, notify=notices.append)
    assert model.encoder.network_name is None
    assert any(each.startswith("Going on without") for each in notices)
