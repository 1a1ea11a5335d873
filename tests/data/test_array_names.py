""".npz and .mat files whose variables have other names than ours."""

import struct

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from fewatoms import InputError
from fewatoms.data import read_labelled, read_path
from fewatoms.data._options import DataOptions

X = np.random.default_rng(0).integers(0, 256, (10, 6, 7), np.uint8)
Y = np.arange(10) % 3


def read(file, part="train", **columns):
    return read_labelled(file, usual_part=part, options=DataOptions(columns=columns))


def assert_holds(dataset, rows=slice(None)):
    assert_array_equal(dataset.samples, X[rows])
    assert dataset.labels.tolist() == list(map(str, Y[rows]))


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
@pytest.mark.parametrize("form", [Y, Y[:, None], np.eye(3)[Y]], ids=["flat", "column", "one-hot"])
@pytest.mark.parametrize(
    "names",
    [
        "x_train y_train x_test y_test",
        "train_images train_labels test_images test_labels",
        "trainX trainY testX testY",
        "Xtrain ytrain Xtest ytest",
        "X y X_test y_test",
    ],
)
def test_an_array_for_each_part(tmp_path, names, form, suffix):
    arrays = dict(zip(names.split(), (X[:8], form[:8], X[8:], form[8:]), strict=True))
    if suffix == ".npz":
        np.savez(path := tmp_path / "d.npz", **arrays)
    else:
        last = {key: np.moveaxis(v, 0, -1) if v.ndim == 3 else v for key, v in arrays.items()}
        savemat(path := tmp_path / "d.mat", last)
    assert_holds(read(path), slice(8))
    assert_holds(read(path, "test"), slice(8, None))
    assert read(path, "test").names[0].endswith("[8]")
    assert_holds(read(path, path=names.split()[2]), slice(8, None))


@pytest.mark.parametrize("axis", [0, -1])
def test_the_only_arrays_that_fit(tmp_path, axis):
    savemat(tmp_path / "d.mat", {"faces": np.moveaxis(X, 0, axis), "who": Y, "n": 10, "by": "me"})
    assert_holds(dataset := read(tmp_path / "d.mat"))
    assert dataset.notes[0].endswith("samples from 'faces', the label from 'who'; left 'n', 'by'.")
    np.savez(tmp_path / "d.npz", X, Y, is_test=np.arange(10) > 7)
    assert_holds(read(tmp_path / "d.npz"), slice(8))


def test_doubt_is_settled_by_the_option_that_is_shown(tmp_path):
    np.savez(path := tmp_path / "d.npz", masks=X > 9, scans=X, site=Y // 2, grade=Y)
    with pytest.raises(InputError, match="--column path=masks or --column path=scans"):
        read_path(path)
    with pytest.raises(InputError, match="--column label=site or --column label=grade"):
        read_labelled(path, usual_part="all", options=DataOptions(columns={"path": "scans"}))
    columns = {"path": "scans", "label": "grade", "group": "site"}
    dataset = read_labelled(path, usual_part="all", options=DataOptions(columns=columns))
    assert_holds(dataset)
    assert dataset.groups.tolist() == list(map(str, Y // 2))


def test_parts_of_other_types_are_not_mixed(tmp_path):
    np.savez(tmp_path / "d.npz", x_train=X, y_train=Y, x_test=X / 255, y_test=Y)
    with pytest.raises(InputError, match=r"differ in shape or type.*--column path=x_train"):
        read(tmp_path / "d.npz")


def save_v5(path, arrays, objects):
    """``objects`` gives the class of each variable that MATLAB would store as an opaque object."""

    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    def matrix(class_number, *rest):
        return element(14, element(6, struct.pack("<II", class_number, 0)) + b"".join(rest))

    savemat(path, arrays)
    reference = matrix(
        13, element(5, struct.pack("<ii", 1, 1)), element(1, b""), element(6, bytes(4))
    )
    with path.open("ab") as stream:
        for name, matlab_class in objects.items():
            names = (element(1, text.encode()) for text in (name, "MCOS", matlab_class))
            stream.write(matrix(17, *names, reference))


def save_v7_3(path, arrays, objects):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in (arrays | dict.fromkeys(objects, np.zeros(6))).items():
            file[name] = np.atleast_2d(value).astype(np.uint8).T
            usual = "logical" if value.dtype == bool else "uint8"
            file[name].attrs["MATLAB_class"] = np.bytes_(objects.get(name, usual))
        file.create_group("#subsystem#")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("save", [save_v5, save_v7_3])
@pytest.mark.parametrize("matlab_class", ["string", "categorical", "table"])
def test_matlab_objects(tmp_path, save, matlab_class):
    path, images = tmp_path / "d.mat", {"X": np.moveaxis(X, 0, -1)}
    save(path, images | {"y": Y}, {"about": matlab_class, "more": "string"})
    assert_holds(dataset := read(path))
    assert "left 'about', 'more'" in dataset.notes[0]
    for name in ("Label", "kinds"):
        save(path, images, {name: matlab_class})
        with pytest.raises(InputError, match=rf"a MATLAB {matlab_class}.*cellstr\({name}"):
            read(path)
        assert_array_equal(read_path(path).samples, X)


def test_a_cell_array_of_labels(tmp_path):
    labels = np.array(["cat", "horse"] * 5, dtype=object)
    savemat(tmp_path / "d.mat", {"X": np.moveaxis(X, 0, -1), "kinds": labels[:, None]})
    assert read(tmp_path / "d.mat").labels.tolist() == labels.tolist()


@pytest.mark.parametrize("save", [save_v5, save_v7_3])
def test_a_logical_image_is_boolean(tmp_path, save):
    save(tmp_path / "d.mat", {"X": np.moveaxis(X > 99, 0, -1), "y": Y > 0}, {})
    dataset = read(tmp_path / "d.mat")
    assert_array_equal(dataset.samples, X > 99, strict=True)
    assert set(dataset.labels) == {"0", "1"}
