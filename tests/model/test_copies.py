import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import fewatoms
from fewatoms import data
from fewatoms.model._signatures import Signatures


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)


def reopened(model, tmp_path):
    model.save(tmp_path / "saved.fewatoms")
    return fewatoms.load(tmp_path / "saved.fewatoms")


def in_format_1(model, folder):
    """The model with only what format 1 held to recognise its samples, which are in ``folder``."""
    samples, loaded = model.record.samples, model.encoder.load(sorted(folder.glob("*/*")), False)
    rows = [loaded.fingerprints.tolist().index(each) for each in samples.fingerprints]
    projections = np.empty((len(rows), 0), np.float32)
    if model.encoder.reads_photos:
        projections = data.parts_of(loaded.sketches)["projection"][rows]
    old = Signatures(fingerprints=samples.fingerprints, sketches=projections)
    return replace(model, record=replace(model.record, samples=replace(samples, signatures=old)))


@pytest.fixture
def twins(tmp_path, photo, rng):
    """Makes 16 pictures in old/, a JPEG copy of each in new/, and both in all/."""

    def make(size):
        for number in range(16):
            image, label = photo(0, rng, size), "ab"[number % 2]
            for folder in ("old", "all"):
                save(image, tmp_path / folder / label / f"{number}.png")
            for folder in ("new", "all"):
                save(image, tmp_path / folder / label / f"{number}.jpg", quality=80)
        for label in "ab":
            save(photo(0, rng, size), tmp_path / "new" / label / "other.jpg")
        return tmp_path / "old", tmp_path / "new", tmp_path / "all"

    return make


@pytest.mark.parametrize("method", ["kcrc", "dpl"])
def test_evaluate_leaves_out_copies_of_small_images(twins, tmp_path, method):
    old, new, _ = twins((32, 24))
    result = reopened(fewatoms.train(old, method=method), tmp_path).evaluate(new)
    assert (result.n, result.n_in_training) == (2, 16)


@pytest.mark.parametrize("size", [(32, 24), (120, 90)])
@pytest.mark.parametrize("is_old", [False, True])
def test_add_remembers_copies(twins, tmp_path, size, is_old):
    old, new, both = twins(size)

    def trained(folder):
        model = fewatoms.train(folder, method="kcrc", encoder="pixels")
        return reopened(in_format_1(model, folder) if is_old else model, tmp_path)

    assert trained(both).add(old).estimate.n_groups == 16
    larger = reopened(trained(old).add(new), tmp_path)
    assert larger.estimate.n_groups == larger.add(new).estimate.n_groups == 18


def test_a_format_1_photo_model_still_knows_copies(twins, tiny_network):
    old, new, _ = twins((120, 90))
    model = in_format_1(fewatoms.train(old, encoder=tiny_network, group_by="none"), old)
    assert model.evaluate(new).n_in_training == 16
    shutil.copy(old / "a/0.png", new / "a/known.png")
    assert model.add(new).estimate.n_groups == 18


def test_new_frames_from_the_same_cameras_are_evaluated(photo, rng, tmp_path):
    sites = [np.asarray(photo(0, rng)) for _ in range(3)]
    for number in range(36):
        frame = sites[number % 3] * rng.uniform(0.97, 1) + rng.normal(0, 2, sites[0].shape)
        if number % 2:
            top, left = rng.integers(0, 80, 2)
            frame[top : top + 8, left : left + 8] = 20
        folder = tmp_path / ("old" if number < 18 else "new") / ("empty", "animal")[number % 2]
        save(frame.clip(0, 255).astype(np.uint8), folder / f"{number}.jpg")
    model = reopened(fewatoms.train(tmp_path / "old", method="kcrc", encoder="pixels"), tmp_path)
    assert model.evaluate(tmp_path / "new").n == 18
    assert not fewatoms.audit(tmp_path / "old", encoder="pixels").duplicates


def test_a_mirror_image_is_left_out_only_under_the_same_label(photo, rng):
    images = [photo(0, rng) for _ in range(8)]
    mirrored = [each.transpose(Image.Transpose.FLIP_LEFT_RIGHT) for each in images]
    model = fewatoms.train(images, list("bbbbdddd"), method="kcrc", encoder="pixels")
    assert model.evaluate(mirrored, list("bddd" + "bbbd")).n_in_training == 2
    assert not fewatoms.audit(
        images + mirrored, list("b" * 8 + "d" * 8), encoder="pixels"
    ).duplicates


def export(folder, name, scene, rng, count=3):
    """Crops, which only their names give away."""
    for _ in range(count):
        left, top = rng.integers(0, 30, 2).tolist()
        crop = scene.crop((left, top, left + 130, top + 100))
        save(crop, folder / f"{name}.rf.{rng.bytes(16).hex()}.jpg")


def test_roboflows_names_join_the_variants_of_one_original(photo, rng, tmp_path):
    for label in "ab":
        for number in range(6):
            scene = photo(number / 2, rng, (160, 130))
            export(tmp_path / "train" / label, f"secret{number}_jpg", scene, rng)
            export(tmp_path / "same" / label, f"secret{number}_jpg", scene, rng, 1)
            unrelated = photo(rng.uniform(0, 4), rng, (160, 130))
            export(tmp_path / "renumbered" / label, f"secret{number}_jpg", unrelated, rng, 1)
        for _ in range(12):
            export(tmp_path / "train" / label, "image_png", photo(0, rng, (160, 130)), rng, 1)
        save(photo(0, rng), tmp_path / "same" / label / "other.jpg")
    model = reopened(fewatoms.train(tmp_path / "train", method="kcrc", encoder="pixels"), tmp_path)
    assert model.estimate.n_groups == model.add(tmp_path / "train").estimate.n_groups == 12 + 24
    for path in sorted(tmp_path.glob("train/*/secret*"))[::3]:
        (tmp_path / "some" / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "some" / path.parent.name)
    assert model.add(tmp_path / "some").estimate.n_groups == 12 + 24
    assert model.evaluate(tmp_path / "same").n_in_training == 12
    assert model.evaluate(tmp_path / "renumbered").n_in_training == 0
    found = fewatoms.audit(tmp_path / "train", encoder="pixels")
    assert (list(map(len, found.duplicates)), found.conflicts) == ([3] * 12, [])
    assert b"secret" not in (tmp_path / "saved.fewatoms").read_bytes()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWATOMS_CACHE", str(tmp_path / "cache"))
    return lambda: sorted(tmp_path.glob("cache/vectors/*/*"))


@pytest.fixture
def reader(make_photos, tiny_network):
    return fewatoms.train(make_photos(classes="ab", per_class=2), encoder=tiny_network).encoder


@pytest.mark.parametrize("max_held", [2**26, 10])
def test_a_file_replaced_while_it_is_read_poisons_nothing(
    reader, cache, photo, rng, tmp_path, monkeypatch, max_held
):
    for name in ("latest", "next"):
        save(photo(0, rng), tmp_path / f"{name}.png")
    shutil.copy(tmp_path / "latest.png", tmp_path / "archived.png")
    expected = reader.load([(tmp_path / "latest.png").read_bytes()], False).samples
    read = data.PhotoFormat.read

    def replace_and_read(form, source):
        (tmp_path / "next.png").replace(tmp_path / "latest.png")
        return read(form, source)

    with monkeypatch.context() as patch:
        patch.setattr("fewatoms.data._fingerprints._MAX_HELD_BYTES", max_held)
        patch.setattr(data.PhotoFormat, "read", replace_and_read)
        loaded = reader.load([tmp_path / "latest.png"], False)
    assert loaded.failures or np.array_equal(loaded.samples, expected)
    assert np.array_equal(reader.load([tmp_path / "archived.png"], False).samples, expected)


def test_a_huge_file_that_is_no_image_is_not_read(reader, tmp_path):
    with (tmp_path / "film.jpg").open("wb") as stream:
        stream.truncate(2**28)
    reader.load([b"text"], False)  # Imports take memory too.
    tracemalloc.start()
    failures = reader.load([tmp_path / "film.jpg"], False).failures
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert failures[0].startswith("not a JPEG")
    assert peak < 2**22


def test_only_files_leave_vectors_on_disk(reader, cache, photo, rng, tmp_path):
    save(image := photo(0, rng), path := tmp_path / "one.png")
    reader.load([image, np.asarray(image), path.read_bytes()], False)
    assert not cache()
    first, again = reader.load([path], False), reader.load([path], False)
    assert len(cache()) == 1
    assert np.array_equal(first.samples, again.samples)
    assert np.array_equal(first.sketches, again.sketches)
