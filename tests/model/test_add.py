"""Adding over several rounds: corrections, removals, and samples that a model picked."""

import shutil
import zipfile

import numpy as np
import pytest
from PIL import ExifTags, Image

import fewatoms
from fewatoms import InputError


def blobs(rng, count):
    labels = np.arange(count) % 4
    return np.eye(40)[labels] + rng.normal(0, 0.36, (count, 40)), labels


def labels_of(model):
    return sorted(model.record.samples.labels.tolist())


def test_the_latest_label_holds_and_adding_again_changes_nothing(rng):
    X, y = blobs(rng, 20)
    model = fewatoms.train(X, y, method="kcrc")
    for label in ("1", "new", "0"):
        model = model.add(X[:1], [label])
        assert labels_of(model) == sorted([label, *y[1:].astype(str)])
        assert model.predict(X[:1])[0].label == label
        assert model.add(X[:1], [label]).estimate == model.estimate


def test_one_of_many_identical_samples_does_not_replace_them_all(rng):
    X, y = blobs(rng, 20)
    X, y = np.concatenate([X, X[[0] * 5]]), np.append(y, [0] * 5)
    model = fewatoms.train(X, y, method="kcrc")
    assert labels_of(model.add(X[:1], y[:1])) == labels_of(model)
    assert len(labels_of(model.add(X[:20], y[:20], sync=True))) == 20


def test_a_known_sample_keeps_its_group(rng):
    X, y = blobs(rng, 24)
    model = fewatoms.train(X[:16], y[:16], groups=np.arange(16) % 8, method="kcrc")
    larger = model.add(X[:4], y[:4]).add(X[16:], y[16:], groups=np.arange(8))
    assert (larger.estimate.n, larger.estimate.n_groups) == (24, 8)


def test_sync_in_place_removes_deleted_photos_but_no_other_source(run, make_folder, tmp_path):
    make_folder("first", per_class=4)
    make_folder("later", per_class=20, seed=1)
    assert run("train first -o m --method kcrc").code == run("add m later -o m").code == 0
    before = (tmp_path / "m").read_bytes()
    refused = run("add m later -o m --sync")
    assert (refused.code, (tmp_path / "m").read_bytes()) == (1, before)
    assert "would remove 8 of the model's 48" in refused.err
    assert run("add m later -o smaller --sync").code == 0
    shutil.copytree(tmp_path / "first", tmp_path / "later", dirs_exist_ok=True)
    assert run("add m later -o m --sync").code == 0
    assert len(labels_of(fewatoms.load(tmp_path / "m"))) == len(list(tmp_path.glob("later/*/*")))


@pytest.mark.parametrize("kept", ["sure", "wrong", "all"])
def test_samples_that_the_model_picked_do_not_move_the_estimate_from_the_truth(rng, kept):
    model, (pile, labels) = fewatoms.train(*blobs(rng, 60), method="kcrc"), blobs(rng, 1200)
    results = model.predict(pile)
    rows = {
        "sure": np.array([not each.unsure for each in results]),
        "wrong": labels.astype(str) != [each.label for each in results],
        "all": np.ones(len(pile), bool),
    }[kept]
    larger = model.add(pile[rows], labels[rows])
    assert larger.estimate.n_picked == (0 if kept == "all" else rows.sum())
    low, high = larger.estimate.interval
    assert low < larger.evaluate(*blobs(rng, 3000)).accuracy < high
    assert larger.add(pile[rows], labels[rows]).estimate == larger.estimate


def test_bursts_and_groups_are_kept_without_their_times_or_names(tmp_path, stripes):
    images, labels = stripes([8, 8], (12, 12))
    paths = [tmp_path / f"{index}.jpg" for index in range(16)]
    for index, (image, path) in enumerate(zip(images[np.argsort(labels)], paths, strict=True)):
        exif = Image.Exif()
        taken = f"2024:05:01 {index // 2:02}:00:{index % 2:02}"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        Image.fromarray(image).save(path, exif=exif, quality=100)
    labels, groups = np.sort(labels), ["Jane Roe"] * 2 + [""] * 14
    fewatoms.train(paths, labels, groups=groups, method="kcrc").save(tmp_path / "m")
    assert "Jane" not in zipfile.Path(tmp_path / "m", "manifest.json").read_text("utf-8")
    model = fewatoms.load(tmp_path / "m")
    assert model.record.samples.bursts.tolist() == (np.arange(16) // 2 * 2).tolist()
    assert model.estimate.n_groups == model.add(paths[1::2], labels[1::2]).estimate.n_groups == 8


def test_a_correction_may_not_leave_one_class(rng):
    X, _ = blobs(rng, 3)
    with pytest.raises(InputError, match="only one class"):
        fewatoms.train(X, ["a", "a", "b"], method="kcrc").add(X[2:], ["a"])


@pytest.mark.parametrize(
    ("method", "params"), [("kcrc", {}), ("kcrc", {"max_atoms": 500}), ("crc", {"alpha": 0.1})]
)
def test_the_few_fair_samples_are_all_tested_among_many_picked(rng, monkeypatch, method, params):
    monkeypatch.setattr("fewatoms.classifiers._kcrc.CALIBRATION_ROWS", 100)
    model = fewatoms.train(*blobs(rng, 60), method=method, params=params)
    pile, labels = blobs(rng, 3000)
    is_wrong = labels.astype(str) != [each.label for each in model.predict(pile)]
    estimate = model.add(pile[is_wrong], labels[is_wrong]).estimate
    assert (estimate.n, estimate.n_picked) == (60, is_wrong.sum())


def test_colour_can_be_added_in_place(run, make_folder, tmp_path):
    for path in make_folder("grey").glob("*/*"):
        Image.open(path).convert("L").save(path)
    make_folder("colour", seed=1)
    assert run("train grey -o m --method kcrc").code == 0
    assert run("add m colour -o m --sync").code == 1
    assert run("add m colour -o m").code == 0
    assert fewatoms.load(tmp_path / "m").format.channels == 3


def test_a_photo_that_was_saved_again_under_another_label_is_named(make_photos, tiny_network):
    folder, notices = make_photos(), []
    model = fewatoms.train(folder, encoder=tiny_network)
    Image.open(folder / "a/0-00.jpg").save(folder / "b/moved.png")
    (folder / "a/0-00.jpg").unlink()
    model.add(folder, notify=notices.append)
    assert any("nearly the same picture: a/0-00.jpg and b/moved.png" in each for each in notices)
