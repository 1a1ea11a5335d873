import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fewatoms
from fewatoms import KernelCRC
from fewatoms._runtime import Runtime
from fewatoms.data import read_labelled
from fewatoms.encoders.pixels import PixelFeatures
from fewatoms.model.training import Readings, with_features
from fewatoms.model.training._readings import ImageReading


def flat(levels, count, noise, seed=0):
    labels = np.repeat(levels, count)
    grain = np.random.default_rng(seed).normal(0, noise, (len(labels), 8, 8))
    return np.clip(labels[:, None, None] + grain, 0, 255).round().astype(np.uint8), labels


def accuracy(model, images, labels):
    return np.mean([each.label for each in model.predict(images)] == labels.astype(str))


@pytest.mark.parametrize("contrast", [False, True])
@pytest.mark.parametrize("method", ["kcrc", "src", "crc", "dpl"])
@pytest.mark.parametrize(("levels", "noise"), [((0, 128, 255), 0), ((60, 200), 3)])
def test_classes_that_differ_only_in_brightness(levels, noise, method, contrast):
    model = fewatoms.train(*flat(levels, 8, noise), method=method, contrast=contrast)
    assert accuracy(model, *flat(levels, 20, noise, seed=1)) == 1


def test_one_image_of_each_is_enough_and_nearly_black_is_black():
    model = fewatoms.train(*flat((0, 128, 255), 1, 0))
    found = model.predict(flat((1, 110, 240), 1, 1)[0])
    assert [each.label for each in found] == ["0", "128", "255"]


@pytest.mark.parametrize("method", ["kcrc", "src"])
def test_blank_classes_beside_shapes_cost_the_shapes_little(digits, method):
    images, labels, queries, truth = digits
    blanks, names = flat((0, 128, 255), 5, 0)
    model = fewatoms.train(
        np.concatenate([images, blanks]), np.append(labels, names + 10), method=method
    )
    assert accuracy(model, blanks, names + 10) == 1
    alone = fewatoms.train(images, labels, method=method)
    assert accuracy(model, queries, truth) > accuracy(alone, queries, truth) - 0.02


def test_a_dim_shape_is_told_from_a_bright_one(digits):
    def dim_and_bright(images, labels):
        threes = images[labels == 3]
        return np.concatenate([threes // 3, threes]), np.repeat([0, 1], len(threes))

    images, labels = dim_and_bright(*digits[:2])
    halves = np.arange(len(labels)) % 2 == labels  # No digit is in both classes.
    model = fewatoms.train(images[halves], labels[halves], method="kcrc")
    assert accuracy(model, *dim_and_bright(*digits[2:])) == 1


def test_lighting_that_says_nothing_is_ignored(digits, rng):
    images, labels, queries, _ = digits
    lit = (images * rng.uniform(0.2, 1, (len(images), 1, 1))).astype(np.uint8)
    model = fewatoms.train(lit, labels, method="kcrc")
    assert model.encoder.features == PixelFeatures(None)
    plain = KernelCRC().fit(lit.reshape(len(lit), -1), labels.astype(str))
    expected = plain.predict(queries.reshape(len(queries), -1))
    assert [each.label for each in model.predict(queries)] == expected.tolist()


def test_faces_under_varied_lighting_are_left_as_they_are(real_data):
    faces = np.load(real_data / "yaleb.npz")
    model = fewatoms.train(faces["images"][::6], faces["labels"][::6], method="crc")
    assert model.encoder.features == PixelFeatures(None)


def test_vectors_get_no_bands():
    images, labels = flat((60, 200), 8, 3)
    assert not fewatoms.train(images.reshape(16, -1), labels, method="kcrc").encoder.features


@pytest.mark.parametrize("contrast", [False, True])
def test_a_saved_or_exported_model_sees_brightness_too(tmp_path, contrast):
    images, labels = flat((0, 60, 200), 8, 2)
    model = fewatoms.train(images, labels, method="kcrc", contrast=contrast)
    model.save(tmp_path / "m")
    fewatoms.load(tmp_path / "m").export(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for query in (*flat((0, 60, 200), 1, 2, seed=1)[0], np.zeros((8, 8), np.uint8)):
        [found] = session.run(["probabilities"], {session.get_inputs()[0].name: query[..., None]})
        expected = model.predict([query])[0].probabilities
        assert_allclose(found, [expected[name] for name in model.classes], atol=1e-3)


@pytest.mark.parametrize("method", ["src", "dpl"])
def test_an_explanation_shows_the_true_brightness(method):
    images, labels = flat((0, 60, 200), 4, 0)
    leader = fewatoms.train(images, labels, method=method).explain(images[4]).leaders[0]
    assert leader.label == "60"
    assert_allclose(leader.reconstruction, 60, atol=4)
    assert all((example.picture == 60).all() for example in leader.examples)


def test_only_training_rows_decide(stripes):
    shapes, labels = stripes([8, 8], (8, 8))
    blanks, names = flat((0, 255), 8, 0)
    images, labels = np.concatenate([shapes, blanks]), np.append(labels, names + 2)
    readings = Readings(read_labelled(images, labels, usual_part="train"), Runtime())
    loaded = readings.load(ImageReading(None, False, "", False))
    without, whole = (
        with_features(loaded, "pixels", labels[:n], np.arange(n), 0, Runtime()) for n in (16, 32)
    )
    assert_array_equal(without.encoded.samples, images.reshape(32, -1) / np.float32(255))
    features = whole.encoder.features
    assert_allclose(whole.encoded.samples, features.encode(images[..., None] / 255), atol=1e-4)
    assert features.n_bands
