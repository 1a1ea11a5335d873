"""``--adapt`` and ``--effort best``."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import fewatoms
from fewatoms import InputError
from fewatoms.deep import _adaptation
from fewatoms.model.training import Loaded, _adapting, _usual_plans


def set_steps(monkeypatch, count):
    for name in ("STEPS", "STEPS_A_FOLD"):
        monkeypatch.setattr(_adapting, name, count)


@pytest.fixture
def always_kept(monkeypatch):
    monkeypatch.setattr(
        "fewatoms.classifiers.Tuner.best_of", lambda self, trials, *_: len(trials) - 1
    )


@pytest.fixture
def trained_on(monkeypatch):
    """The groups of the photos that each adaptation was given."""
    seen, adapted = [], _adaptation.adapted

    def noting(backbone, images, labels, groups, **options):
        seen.append(groups)
        return adapted(backbone, images, labels, groups, **options)

    monkeypatch.setattr("fewatoms.deep.adapted", noting)
    return seen


def test_an_adapted_model_is_an_ordinary_one(
    make_photos, tiny_network, always_kept, tmp_path, monkeypatch
):
    set_steps(monkeypatch, 10)
    frozen = fewatoms.train(folder := make_photos(), encoder=tiny_network)
    model = fewatoms.train(folder, encoder=tiny_network, adapt=True)
    assert "adapted tiny" in str(model.encoder)
    assert np.abs(model.training_vectors - frozen.training_vectors).max() > 0.01
    model.save(tmp_path / "m")
    program = (
        "import sys, fewatoms; result = fewatoms.load('m').predict('photos')[-1]\n"
        "print(result.label, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).split() == [
        b"c",
        b"False",
    ]
    query = np.asarray(model.explain(folder / "b/0-00.jpg").query)
    model.export(tmp_path / "m.onnx")
    [found, _] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"image": query})
    assert_allclose(found, list(model.predict(query)[0].probabilities.values()), atol=2e-3)
    larger = fewatoms.load(tmp_path / "m").add(make_photos("more", "d", seed=1))
    assert larger.evaluate(make_photos("new", "abcd", seed=2)).accuracy > 0.85
    with pytest.raises(InputError, match="was adapted"):
        model.export(tmp_path / "m.onnx", precision="float")


def test_a_network_that_learned_its_photos_by_heart_gets_no_credit(
    photo, rng, tiny_network, always_kept, monkeypatch
):
    """The labels are arbitrary, so new photos would be right half of the time."""
    images, labels = [photo(n // 2, rng) for n in rng.permutation(33)], np.arange(33) % 2
    trained_on = []

    def learning_by_heart(self, rows, steps):
        """Gives each photo that it trains on its class's first photo's vectors."""
        trained_on.append(set(rows))
        encoder, encoded = self._frozen.loaded
        samples = encoded.samples.copy()
        samples[rows] = 0.1 * samples[rows] + samples[labels[rows]]
        return Loaded(encoder, encoded._replace(samples=samples))

    monkeypatch.setattr(_adapting.Adaptation, "_adapted_on", learning_by_heart)
    model = fewatoms.train(
        images[:32], labels[:32], encoder=tiny_network, adapt=True, group_by="none"
    )
    by_heart = fewatoms.KernelCRC(**model.params).fit(model.training_vectors, labels[:32])
    rows, scores = by_heart.held_out_scores()
    assert (scores.argmax(axis=1) == labels[rows]).all()
    for each in (model, model.add(images[32:], labels[32:])):
        assert each.estimate.accuracy < 0.75
    *folds, final = trained_on
    assert not set.intersection(*folds)
    assert set.union(*folds) == final == set(range(32))


def test_an_adaptation_that_does_not_help_is_dropped(
    make_photos, tiny_network, monkeypatch, trained_on
):
    set_steps(monkeypatch, 5)
    monkeypatch.setattr(_adaptation, "_LEARNING_RATE", 50.0)
    folder, notices = make_photos(), []
    model = fewatoms.train(folder, encoder=tiny_network, adapt=True, notify=notices.append)
    assert (
        model.training_vectors == fewatoms.train(folder, encoder=tiny_network).training_vectors
    ).all()
    assert len(trained_on) == _adapting.N_FOLDS
    assert any("since no other was clearly better" in each for each in notices)


def test_best_says_what_it_will_cost_and_what_it_chose(
    run, make_photos, tiny_network, monkeypatch, tmp_path
):
    set_steps(monkeypatch, 2)
    for name, folder in (
        ("DEFAULT", tiny_network),
        ("LARGER", tiny_network),
        ("LARGEST", tmp_path),
    ):
        monkeypatch.setattr(_usual_plans, f"{name}_ENCODER", str(folder))
    monkeypatch.setattr("fewatoms.model.training._plan.DEFAULT_ENCODER", str(tiny_network))
    monkeypatch.setattr("fewatoms.model.training._plan.QUICK_SIDE", 48)
    monkeypatch.setattr(_usual_plans, "QUICK_SIDE", 48)
    monkeypatch.setattr(_usual_plans, "_LARGE_SIDE", 80)
    make_photos()
    done = run("train photos -o m --effort best")
    said = [
        "This will take about",
        "Going on without",
        "kcrc on tiny at 80 px",
        "adapted kcrc on tiny",
        "ms a photo",
    ]
    places = [done.err.index(each) for each in said]
    assert places == sorted(places)
    assert "--effort best" not in done.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effort": "most"}, "normal or best"),
        ({"effort": "best", "encoder": "pixels"}, "rule them out"),
        ({"adapt": True, "encoder": "pixels"}, "needs a pretrained vision transformer"),
    ],
)
def test_effort_that_cannot_be_spent_is_refused(make_photos, options, message):
    with pytest.raises(InputError, match=message):
        fewatoms.train(make_photos(), **options)
