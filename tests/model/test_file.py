import errno
import json
import os
import zipfile

import numpy as np
import pytest

import fewatoms
from fewatoms import InputError
from fewatoms.model import METHODS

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
        ('"format_version": 1', '"format_version": 99', "Upgrade fewatoms"),
        ('"ResidualHead"', '"os.system"', "damaged"),
        ('"classes": ["across", ', '"classes": [', "does not fit the classes"),
        ('"height": 4', '"height": 5', "does not fit the encoder"),
        ('"model/head/atom_classes"', '"model/head/atoms"', "class index"),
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
