import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy.io import savemat
from scipy.stats import binomtest
from sklearn.datasets import make_blobs
from sklearn.metrics import accuracy_score, balanced_accuracy_score

import fewatoms
from fewatoms import InputError


@pytest.fixture
def model(make_folder):
    return fewatoms.train(make_folder(), method="src")


def test_paths_pil_images_and_arrays_agree(model, make_folder):
    path = next(make_folder("new", seed=1).glob("down/*"))
    with Image.open(path) as image:
        array = np.asarray(image)
        results = model.predict([path, image, array, array / 255, str(path)]) + model.predict(array)
    assert [result.input for result in results[:3]] == [str(path), "input[1]", "input[2]"]
    for result in results:
        assert result.label == result.plausible[0] == "down"
        assert result.confidence == pytest.approx(results[0].probabilities["down"], abs=1e-4)
        assert sum(result.probabilities.values()) == pytest.approx(1)


def test_a_bad_file_gets_a_row_and_a_bad_array_an_exception(model, tmp_path):
    (tmp_path / "bad.npz").write_text("no")
    good = next(tmp_path.glob("photos/across/*"))
    results = model.predict([tmp_path / "missing.png", good, tmp_path / "bad.npz", good.parent])
    assert [result.label for result in results] == [None, "across", None] + ["across"] * 6
    assert results[0].to_dict() == {
        "input": str(tmp_path / "missing.png"),
        "error": "No such file or directory",
    }
    with pytest.raises(InputError, match=r"input\[1\]: holds NaN"):
        model.predict([good, np.full((8, 8), np.nan)])
    with pytest.raises(InputError, match="one grey image or many"):
        model.predict(np.zeros((5, 480)))
    assert model.predict([]) == []


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_evaluation_matches_scikit_learns_metrics(digits):
    train, labels, test, truth = digits
    model = fewatoms.train(train[labels < 9], labels[labels < 9], method="dpl")
    test, truth = (
        np.concatenate([test[truth > 0], train[:1]]),
        np.append(truth[truth > 0], labels[0]),
    )
    result = model.evaluate(test, truth)
    predicted, truth = [int(each.label) for each in model.predict(test[:-1])], truth[:-1]
    assert result.accuracy == pytest.approx(accuracy_score(truth, predicted))
    assert result.balanced_accuracy == pytest.approx(balanced_accuracy_score(truth, predicted))
    exact = binomtest(round(result.accuracy * result.n), result.n).proportion_ci(method="wilson")
    assert result.interval == pytest.approx(tuple(exact))
    assert (result.new_classes, result.missing_classes, result.n_in_training) == (["9"], ["0"], 1)
    with pytest.raises(InputError, match="shares no class"):
        model.evaluate(test, ["x"] * len(test))


@pytest.mark.parametrize("method", ["src", "dpl", "kcrc"])
def test_confidence_coverage_and_familiarity_hold_on_new_data(method, rng):
    X, y = make_blobs(4500, 20, centers=5, cluster_std=3, center_box=(-2, 2), random_state=0)
    model = fewatoms.train(X[:1500] + 2, y[:1500], method=method)
    results, truth = model.predict(X[1500:] + 2), y[1500:].astype(str)
    accuracy = np.mean([each.label for each in results] == truth)
    assert 0.4 < accuracy < 0.85
    assert np.mean([each.confidence for each in results]) == pytest.approx(accuracy, abs=0.05)
    covered = [label in each.plausible for each, label in zip(results, truth, strict=True)]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)
    assert model.estimate.interval[0] < accuracy < model.estimate.interval[1]
    assert 0.01 < np.mean([each.unfamiliar for each in results]) < 0.09


def test_noise_is_unfamiliar(digits, rng):
    model = fewatoms.train(*digits[:2], method="src")
    assert all(each.unfamiliar for each in model.predict(rng.random((20, 8, 8)) ** 4))


def test_one_image_a_class_works_and_rules_nothing_out(make_folder):
    model = fewatoms.train(make_folder(per_class=1), method="dpl")
    assert model.calibration.n_held_out == 0
    result = model.predict(make_folder("new", seed=1) / "down")[0]
    assert result.plausible == ["down", "across"]


def test_transduction_treats_all_inputs_as_one_batch_and_skips_bad_ones(make_folder, tmp_path):
    params = {"pretrain_epochs": 10, "joint_epochs": 2}
    model = fewatoms.train(make_folder(), method="dsrc", image_size=16, params=params)
    new = make_folder("new", seed=1)
    whole = model.predict(new, transductive=True)
    parts = model.predict([new / "across", tmp_path / "no.png", new / "down"], transductive=True)
    assert parts.pop(6).error
    assert parts == whole != model.predict(new)
    assert [each.label for each in whole] == ["across"] * 6 + ["down"] * 6


def test_the_image_shape_given_in_training_is_remembered(tmp_path, stripes):
    images, labels = stripes([6, 6], (8, 32))
    savemat(tmp_path / "d.mat", {"fea": images.reshape(12, -1, order="F"), "gnd": labels})
    model = fewatoms.train(tmp_path / "d.mat", method="src", image_shape=(8, 32))
    found, expected = (model.predict(source) for source in (tmp_path / "d.mat", images))
    assert_allclose([r.familiarity for r in found], [r.familiarity for r in expected])


def test_refusals(model, make_folder, tmp_path):
    np.savez(tmp_path / "v.npz", features=np.eye(4), labels=["across", "down"] * 2)
    with pytest.raises(InputError, match="holds vectors, but the model takes images"):
        model.evaluate(tmp_path / "v.npz")
    with pytest.raises(InputError, match="vectors are needed"):
        fewatoms.train(tmp_path / "v.npz").evaluate(tmp_path / "photos")
    with pytest.raises(InputError, match="Only kcrc, dsrc and dsc-src can be transductive"):
        model.predict(tmp_path / "photos", transductive=True)
    with pytest.raises(InputError, match="only one class"):
        fewatoms.train(make_folder("lonely", classes=["a"]))
    with pytest.raises(InputError, match=r"no parameter 'alfa'\. It has: alpha"):
        fewatoms.train(tmp_path / "photos", method="src", params={"alfa": 1})


@pytest.mark.parametrize(
    ("method", "loaded"),
    [("dpl", []), ("kcrc", []), ("crc", []), ("svgdl", []), ("svm-ddpl", []), ("src", ["numba"])],
)
def test_predicting_imports_only_what_the_head_needs(make_folder, tmp_path, method, loaded):
    fewatoms.train(make_folder(), method=method).save(tmp_path / "m")
    program = (
        "import sys, fewatoms; fewatoms.load('m').predict('photos');"
        "print([name for name in ('torch', 'sklearn', 'numba') if name in sys.modules])"
    )
    assert subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, text=True
    ).strip() == str(loaded)


@pytest.mark.parametrize("contrast", [False, True])
@pytest.mark.parametrize("method", ["src", "dpl"])
def test_a_blank_image_is_unfamiliar(digits, method, contrast):
    model = fewatoms.train(*digits[:2], method=method, contrast=contrast)
    [result] = model.predict([np.zeros((8, 8), np.uint8)])
    assert (result.familiarity, result.unfamiliar) == (0, True)


def test_a_vector_model_never_sees_pixels_in_another_order(tmp_path, stripes):
    images, labels = stripes([6, 6], (8, 8))
    savemat(mat := tmp_path / "d.mat", {"fea": images.reshape(12, -1, order="F"), "gnd": labels})
    np.savez(npz := tmp_path / "d.npz", images=images, labels=labels)
    flattened_here = fewatoms.train(npz, vectors=True)
    through_npz, through_mat = (flattened_here.predict(source) for source in (npz, mat))
    assert [r.probabilities for r in through_npz] == [r.probabilities for r in through_mat]
    flattened_by_matlab = fewatoms.train(mat, vectors=True)
    assert [int(r.label) for r in flattened_by_matlab.predict(mat)] == labels.tolist()
    with pytest.raises(InputError, match="takes vectors of length 64"):
        flattened_by_matlab.evaluate(npz)


def test_flat_rows_in_memory_become_images_of_the_given_shape(stripes):
    images, labels = stripes([6, 6], (8, 12))
    flat = images.reshape(12, -1)
    model = fewatoms.train(flat, labels, method="src", image_shape=(8, 12))
    assert model.predict(flat) == model.predict(images)
    assert model.evaluate(flat + np.eye(12, 1, dtype=np.uint8), labels).n_in_training == 11


def test_arrays_that_would_be_misread_are_refused(model, stripes):
    with pytest.raises(InputError, match="channels first"):
        model.predict(np.zeros((3, 20, 24)))
    images, labels = stripes([3, 3], (8, 8, 4))
    images[..., 3] = 0
    with pytest.raises(InputError, match="--channels opacity"):
        fewatoms.train(images, labels, method="src")
