import errno
import json
import math
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fewatoms
from fewatoms import InputError
from fewatoms._methods import METHODS
from fewatoms.model.storage import FORMAT_VERSION
from fewatoms.model.storage._kinds import KINDS

SAVED = Path(__file__).parent / "saved"
BRIEF = {
    "dsrc": {"pretrain_epochs": 3, "joint_epochs": 1, "detail_share": 0.3},
    "dsrc-supervised": {"epochs": 3},
    "dsc-src": {"pretrain_epochs": 3, "joint_epochs": 2},
    "dsdl": {"pretrain_epochs": 2, "joint_epochs": 2},
}


@pytest.mark.parametrize("kind", ["grey", "colour", "16-bit", "vectors"])
@pytest.mark.parametrize("method", list(METHODS))
def test_a_loaded_model_is_the_saved_one(tmp_path, stripes, method, kind):
    images, labels = stripes([6, 5, 4], (10, 14, 3))
    samples = {
        "grey": images[..., 0],
        "colour": images,
        "16-bit": images[..., 0].astype(np.uint16) * 16,
        "vectors": np.asfortranarray(images.reshape(15, -1)),
    }[kind]
    size = {} if kind == "vectors" else {"image_size": (10, 14), "contrast": method == "src"}
    names = np.array(["kind", "é", "array"])[labels]
    model = fewatoms.train(
        samples[:12], names[:12], method=method, params=BRIEF.get(method), **size
    )
    model.save(tmp_path / "first")
    loaded = fewatoms.load(tmp_path / "first")
    for transductive in [False, True][: 1 + (method == "dsrc")]:
        found, expected = (m.predict(samples, transductive=transductive) for m in (loaded, model))
        assert [each.label for each in found] == [each.label for each in expected]
        assert [each.confidence for each in found] == pytest.approx(
            [each.confidence for each in expected], abs=1e-4
        )
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


@pytest.fixture
def saved(make_folder, tmp_path):
    fewatoms.train(make_folder(), method="src", image_size=4).save(tmp_path / "m.fewatoms")
    return tmp_path / "m.fewatoms"


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.dumps(json.loads(members["manifest.json"]))
    assert old in manifest
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"manifest.json": manifest.replace(old, new)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (f'"format_version": {FORMAT_VERSION}', '"format_version": 99', "Upgrade fewatoms"),
        ('"ResidualHead"', '"os.system"', "damaged"),
        ('"classes": ["across", ', '"classes": [', "does not fit the classes"),
        ('"height": 4', '"height": 5', "does not fit the encoder"),
        ('"model/head/atom_classes"', '"model/head/atoms"', "another array"),
    ],
)
def test_a_newer_or_altered_file_is_refused(saved, old, new, message):
    rewrite(saved, old, new)
    with pytest.raises(InputError, match=f"m.fewatoms.*{message}"):
        fewatoms.load(saved)


def test_damage_is_refused_or_changes_nothing(saved, tmp_path, rng):
    whole = saved.read_bytes()
    refused = 0
    for position in rng.integers(0, len(whole), 200):
        flipped = whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :]
        for content in (flipped, whole[:position]):
            saved.write_bytes(content)
            try:
                model = fewatoms.load(saved)
            except InputError:
                refused += 1
            else:
                model.save(saved)
                assert saved.read_bytes() == whole
    assert refused > 350


def test_the_file_names_no_training_path(saved, tmp_path):
    assert tmp_path.name.encode() not in saved.read_bytes()


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_an_interrupted_save_leaves_the_old_file(saved, monkeypatch, failure, raised):
    def fail(descriptor):
        raise failure

    model = fewatoms.load(saved)
    saved.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        model.save(saved)
    assert saved.read_text() == "old"
    assert sorted(path.name for path in saved.parent.iterdir()) == ["m.fewatoms", "photos"]


def test_saving_keeps_a_link_and_private_permissions(saved, tmp_path):
    saved.chmod(0o600)
    (link := tmp_path / "latest").symlink_to(saved)
    fewatoms.load(saved).save(link)
    assert link.is_symlink()
    assert saved.stat().st_mode & 0o777 == 0o600


def places_in(tree):
    for key, value in tree.items() if isinstance(tree, dict) else list(enumerate(tree))[:3]:
        yield tree, key
        if isinstance(value, dict | list):
            yield from places_in(value)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.fewatoms")), ids=lambda path: path.stem)
def test_an_altered_manifest_is_refused_or_still_predicts(path, tmp_path, rng):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    queries = np.load(path.parent / "queries.npz")[path.stem][:2]
    odd_values = [None, -1, 0, 0.5, "x", [], {}, [1], math.nan, {"kind": "Kernel"}, "deleted"]
    refused = 0
    for _ in range(60):
        manifest = json.loads(members["manifest.json"])
        places = list(places_in(manifest))
        (parent, key), value = (each[rng.integers(len(each))] for each in (places, odd_values))
        parent.pop(key) if value == "deleted" else parent.__setitem__(key, value)
        with zipfile.ZipFile(tmp_path / "m", "w") as archive:
            for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
                archive.writestr(name, content)
        try:
            results = fewatoms.load(tmp_path / "m").predict(queries)
        except InputError:
            refused += 1
        else:
            assert all(0 <= result.confidence <= 1 for result in results)
    assert refused > 10


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.fewatoms")), ids=lambda path: path.stem)
def test_a_model_of_every_format_and_family_predicts_as_it_did(path):
    queries = np.load(path.parent / "queries.npz")[path.stem]
    expected = np.load(path.parent / "probabilities.npz")[path.stem]
    found = [list(each.probabilities.values()) for each in fewatoms.load(path).predict(queries)]
    assert_array_equal(np.argmax(found, axis=1), expected.argmax(axis=1))
    assert_allclose(found, expected, atol=0.02)


def test_every_kind_of_part_is_in_a_saved_model_of_the_current_format():
    paths = (SAVED / str(FORMAT_VERSION)).glob("*.fewatoms")
    manifests = "".join(zipfile.Path(path, "manifest.json").read_text("utf-8") for path in paths)
    assert [tag for tag in KINDS if f'"kind": "{tag}"' not in manifests] == []


def test_a_file_that_unpacks_too_far_is_refused(saved, monkeypatch):
    monkeypatch.setattr("fewatoms.model.storage._archive.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked; the limit"):
        fewatoms.load(saved)
