import io
import shutil
import unicodedata

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from fewatoms import InputError
from fewatoms.data import DataOptions, read_labelled, read_path


def read(path, usual_part="train", classes=(), group_by="auto", **options):
    read_as = DataOptions(**options)
    return read_labelled(
        path, usual_part=usual_part, classes=classes, group_by=group_by, options=read_as
    )


def test_a_folder_as_it_comes_out_of_a_zip(make_folder):
    folder = make_folder("unzipped/photos", classes=(unicodedata.normalize("NFD", "cèpe"), "007"))
    first = sorted((folder / "007").iterdir())
    for junk in ("007/._a.png", "007/notes.txt", "../__MACOSX/x/a.png", ".cache/a.png"):
        (folder / junk).parent.mkdir(parents=True, exist_ok=True)
        (folder / junk).write_text("junk")
    (folder / "007/day 2").mkdir()
    first[0].rename(folder / "007/day 2/A.PNG")
    (folder / "007/loop").symlink_to(folder)
    assert sorted(read(folder.parent).labels) == ["007"] * 6 + ["cèpe"] * 6


def test_split_folders_are_not_classes(make_folder, tmp_path):
    for name, per_class in [("Train", 4), ("validation", 2), ("test", 3)]:
        make_folder(f"data/{name}", per_class=per_class)
    for options, size in [
        ({}, 8),
        ({"usual_part": "test"}, 6),
        ({"split": "val"}, 4),
        ({"split": "all"}, 18),
    ]:
        dataset = read(tmp_path / "data", **options)
        assert (len(dataset), set(dataset.labels)) == (size, {"across", "down"})
    shutil.rmtree(tmp_path / "data/test")
    with pytest.raises(InputError, match="no 'test' part, only: train, val"):
        read(tmp_path / "data", usual_part="test")


def test_a_class_may_be_called_train(make_folder):
    folder = make_folder(classes=("bus", "train"))
    assert set(read(folder).labels) == {"bus", "train"}
    (folder / "train/steam").mkdir()
    next((folder / "train").glob("*.png")).rename(folder / "train/steam/a.png")
    assert sorted(read(folder).labels) == ["bus"] * 6 + ["train"] * 6


def test_an_image_outside_every_class_is_named(make_folder):
    folder = make_folder()
    next(folder.glob("*/*.png")).rename(folder / "stray.png")
    with pytest.raises(InputError, match=r"1 of 12 samples have no class, such as .*stray.png"):
        read(folder)


def test_npz_with_split_groups_and_labels_of_any_type(tmp_path):
    images, split = np.arange(48, dtype=np.uint8).reshape(4, 3, 4), [b"Train", b"test"] * 2
    for labels in ([3, 3, 5, 5], [[3.0], [3.0], [5.0], [5.0]], ["3", "3", "5", "5"]):
        np.savez(tmp_path / "d.npz", images=images, labels=labels, split=split, groups=[7, 8, 9, 9])
        dataset = read(tmp_path / "d.npz", usual_part="test")
        assert_array_equal(dataset.samples, images[1::2])
        assert (list(dataset.labels), list(dataset.groups)) == (["3", "5"], ["8", "9"])
        assert dataset.names[1].endswith("d.npz[3]")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"n": np.zeros(4)}, "no array of images or features, only: 'n'"),
        ({"images": np.zeros((2, 4, 4))}, "has no labels"),
        ({"images": np.zeros((2, 4, 4)), "labels": [1, 2, 3]}, "2 samples, but the labels"),
        ({"images": np.zeros((2, 4, 4)), "labels": np.ones((2, 2))}, "2 samples, but the labels"),
        ({"images": np.zeros((2, 4, 4)), "labels": [1, np.nan]}, "no value .* sample 1"),
        ({"images": np.zeros((2, 3, 8, 8)), "labels": [1, 2]}, "channels last"),
        ({"images": np.zeros((2, 16)), "labels": [1, 2]}, "--image-shape"),
        ({"features": np.zeros((2, 4)), "labels": np.array([1, "a"], object)}, "not as objects"),
    ],
)
def test_a_bad_npz_is_explained(tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=f"bad.npz.*{message}"):
        read(tmp_path / "bad.npz")


@pytest.mark.parametrize("name", ["a.npz", "a.mat", "a.csv"])
def test_a_file_that_is_not_what_it_says(tmp_path, name):
    (tmp_path / name).write_text("hello")
    with pytest.raises(InputError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize("n", [1, 5, 100])
@pytest.mark.parametrize("keys", [("features", "Label"), ("fea", "gnd")])
def test_mat_pixels_are_column_major(tmp_path, stripes, keys, n):
    images, labels = (part[:n] for part in stripes([50, 50], (10, 10)))
    rows = np.stack([image.ravel(order="F") for image in images])
    savemat(tmp_path / "d.mat", {keys[0]: rows if "fea" in keys else rows.T, keys[1]: labels + 1.0})
    dataset = read(tmp_path / "d.mat")
    assert_array_equal(dataset.samples, images)
    assert list(dataset.labels) == [str(label + 1) for label in labels]
    assert_array_equal(read(tmp_path / "d.mat", vectors=True).samples, rows)


def test_mat_features_of_square_length_stay_vectors_unless_shaped(tmp_path, rng):
    rows = rng.normal(size=(6, 256))
    savemat(tmp_path / "d.mat", {"fea": rows.T, "gnd": np.arange(6)})  # And the wrong way round.
    assert_array_equal(read(tmp_path / "d.mat").samples, rows)
    shaped = read(tmp_path / "d.mat", image_shape=(8, 32)).samples
    assert_array_equal(shaped[2], rows[2].reshape(8, 32, order="F"))


@pytest.mark.parametrize(
    ("mat", "npz"),
    [
        ("YaleB_32x32.mat", "yaleb.npz"),
        ("YaleB_32x32_ori.mat", "yaleb.npz"),
        ("ORL_32x32.mat", "orl.npz"),
    ],
)
def test_published_mat_files_equal_their_upright_copies(real_data, mat, npz):
    assert_array_equal(read(real_data / "mat" / mat).samples, read(real_data / npz).samples)


@pytest.mark.parametrize(
    "layout",
    [
        "training_set/{c} test_set/{c}",
        "seg_train/seg_train/{c} seg_test/seg_test/{c}",
        "{c}/train {c}/test",
    ],
)
def test_other_ways_to_lay_out_a_split(tmp_path, layout):
    for folder in layout.split():
        for name in ("cat", "dog"):
            (tmp_path / folder.format(c=name)).mkdir(parents=True)
            (tmp_path / folder.format(c=name) / "a.png").touch()
    for part in ("train", "test"):
        dataset = read(tmp_path, usual_part=part)
        assert list(dataset.labels) == ["cat", "dog"]
        assert all(part in str(path.relative_to(tmp_path)) for path in dataset.samples)


def test_a_folder_that_could_be_a_class_or_a_part_is_refused(make_folder, tmp_path):
    for name in ("bus", "train"):
        make_folder(f"data/{name}", classes=("batch0", "batch1"))
    with pytest.raises(InputError, match="could be a class or part of a split"):
        read(tmp_path / "data")


def test_what_is_left_out_is_named(make_folder, tmp_path):
    for name in ("train", "train2", "test"):
        make_folder(f"data/{name}")
    (tmp_path / "data/train/scans").mkdir()
    (tmp_path / "data/train/scans/a.pdf").touch()
    described = read(tmp_path / "data").describe()
    assert described.endswith("leaving out: 1 .pdf file, train/scans (no images), test, train2")


def test_matlab_pads_text_labels(tmp_path):
    savemat(tmp_path / "d.mat", {"fea": np.eye(2, 5), "gnd": np.array(["cat", "horse"])})
    assert list(read(tmp_path / "d.mat").labels) == ["cat", "horse"]


def test_images_are_found_by_content_and_strays_are_not(make_folder):
    folder = make_folder()
    first, second, third = sorted((folder / "down").iterdir())[:3]
    renamed = [first.rename(first.with_suffix("")), second.rename(second.with_suffix(".dat"))]
    for name in ("raw.NEF", "old.png.bak"):
        (folder / "down" / name).write_bytes(third.read_bytes())
    (folder / "down/notes.txt").write_text("BMW at the P1 gate")
    dataset = read_path(folder)
    assert len(dataset) == 12
    assert set(renamed) < set(dataset.samples)
    assert "1 raw camera file," in dataset.describe()


def test_a_link_to_above_the_data_is_not_followed(make_folder, tmp_path):
    folder = make_folder()
    make_folder("elsewhere")
    (folder / "down/up").symlink_to(tmp_path)
    (folder / "down/itself").symlink_to(folder / "down/itself")
    assert len(read_path(folder)) == 12


def save_as_v7_3(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            file[name] = np.atleast_2d(value).T
            file[name].attrs["MATLAB_class"] = np.bytes_("uint8")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("save", [savemat, save_as_v7_3])
@pytest.mark.parametrize("n", [1, 3, 5])
@pytest.mark.parametrize("layout", ["rows", "columns", "svhn", "grey svhn"])
def test_mat_versions_and_layouts(tmp_path, rng, save, n, layout):
    images = rng.integers(0, 256, (n, 6, 9, 3) if layout == "svhn" else (n, 6, 9), np.uint8)
    labels, rows = np.arange(n, dtype=np.uint8), images.reshape(n, -1, order="F")
    variables = {
        "rows": {"fea": rows, "gnd": labels[:, None]},
        "columns": {"features": rows.T, "Label": labels},
    }.get(layout, {"X": np.moveaxis(images, 0, -1), "y": labels[:, None]})
    save(tmp_path / "a.mat", variables | {"other": labels})
    dataset = read_path(
        tmp_path / "a.mat", options=DataOptions(image_shape=None if "svhn" in layout else (6, 9))
    )
    assert_array_equal(dataset.samples, images)
    assert dataset.labels.tolist() == list(map(str, labels))


@pytest.mark.parametrize("name", ["a.npz", "a.mat", "b.mat"])
def test_a_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch, name):
    values = {"features": np.zeros((100, 2000), np.uint8)}
    np.savez_compressed(tmp_path / "a.npz", **values)
    savemat(tmp_path / "a.mat", values, do_compression=True)
    save_as_v7_3(tmp_path / "b.mat", values)
    monkeypatch.setattr("fewatoms.data._array_formats.MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(InputError, match="unpacked; the limit"):
        read_path(tmp_path / name)


def test_open_files_and_many_channels_in_memory():
    dataset = read_labelled([io.BytesIO(b"a"), b"b"], ["x", "y"], usual_part="all")
    assert dataset.samples.tolist() == [b"a", b"b"]
    bands = np.zeros((2, 8, 8, 6))
    assert read_labelled(bands, ["x", "y"], usual_part="all").samples.shape == bands.shape
