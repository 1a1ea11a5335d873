import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest

import fewatoms
from fewatoms.encoders import PlainEncoder
from fewatoms.model import Explainer
from fewatoms.model._sources import training_names


@pytest.fixture
def new_machine(tmp_path, monkeypatch):
    """Switches to an empty cache, and returns its folder."""

    def switch(name="elsewhere"):
        monkeypatch.setenv("FEWATOMS_CACHE", str(tmp_path / name))
        return tmp_path / name

    return switch


def patients(folder):
    for path in list(folder.glob("*/*")):
        path.rename(path.with_name(f"Jane-Roe-{path.name}"))
    return folder


def names_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/*"))


def saved_bytes(model, tmp_path):
    model.save(tmp_path / "m")
    return (tmp_path / "m").read_bytes()


@pytest.mark.parametrize("source", ["folder", "paths", "table", "npz", "pretrained"])
def test_a_saved_model_has_no_name_or_path(make_folder, stripes, tmp_path, request, source):
    folder = patients(make_folder("Ward-Nine"))
    paths, options = sorted(folder.glob("*/*")), {"method": "kcrc", "embed_thumbnails": True}
    data = [folder]
    if source == "paths":
        data = [paths, [path.parent.name for path in paths]]
    elif source == "table":
        data = [tmp_path / "Ward-Nine.csv"]
        with data[0].open("w", newline="") as stream:
            csv.writer(stream).writerows([("path", "label"), *((p, p.parent.name) for p in paths)])
    elif source == "npz":
        data, (images, labels) = [tmp_path / "Jane-Roe.npz"], stripes([6, 6], (20, 24, 3))
        np.savez(data[0], images=images, labels=labels)
    elif source == "pretrained":
        options["encoder"] = request.getfixturevalue("tiny_network")
    model = fewatoms.train(*data, **options)
    larger = model.add(patients(make_folder("Ward-Ten", seed=1)))
    for each in (model, larger):
        assert all("Jane-Roe" in name for name in training_names(each.record.samples))
        content = saved_bytes(each, tmp_path)
        for secret in ("Jane-Roe", "Ward-Nine", "Ward-Ten", tmp_path.parent.name):
            assert not any(secret.encode(code) in content for code in ("utf-8", "utf-32-le"))


def test_names_come_from_the_cache_or_the_photos_or_are_plain(make_folder, new_machine, tmp_path):
    folder = patients(make_folder())
    model, names = fewatoms.train(folder, method="src"), names_in(folder)

    def heaviest(**where):
        return model.explain(folder / names[8], **where).leaders[0].examples[0].name

    assert training_names(model.record.samples).tolist() == names
    assert heaviest() == names[8]
    new_machine()
    assert not any(training_names(model.record.samples))
    assert heaviest() == "down, image 3"
    assert heaviest(photos=folder) == names[8]
    (tmp_path / "loose").mkdir()
    shutil.copy(folder / names[8], tmp_path / "loose/renamed.png")
    assert heaviest(photos=tmp_path / "loose") == "renamed.png"


def test_copies_keep_their_own_names(make_folder):
    folder = make_folder()
    shutil.copy(min(folder.glob("across/*")), folder / "down/copy.png")
    assert training_names(
        fewatoms.train(folder, method="kcrc").record.samples
    ).tolist() == names_in(folder)


def test_photos_are_found_without_reading_the_rest(make_folder, new_machine, monkeypatch):
    folder = make_folder(per_class=60)
    model, read, fingerprint = fewatoms.train(folder, method="src"), set(), PlainEncoder.fingerprint
    new_machine()
    monkeypatch.setattr(
        PlainEncoder, "fingerprint", lambda self, path: read.add(path) or fingerprint(self, path)
    )
    explanation = Explainer(model, folder)(max(folder.glob("down/*")))
    shown = {folder / each.name for leader in explanation.leaders for each in leader.examples}
    assert shown <= read
    assert len(read) < 40


def test_adding_moves_the_names_of_an_older_file_to_the_cache(make_folder, new_machine, tmp_path):
    folder, more = patients(make_folder()), make_folder("more", seed=1)
    model = fewatoms.train(folder, method="kcrc")
    samples = replace(model.record.samples, names=np.array(names_in(folder)))
    older = replace(model, record=replace(model.record, samples=samples))
    new_machine()
    assert training_names(older.record.samples).tolist() == names_in(folder)
    larger = older.add(more)
    assert sorted(training_names(larger.record.samples)) == sorted(
        names_in(folder) + names_in(more)
    )
    assert b"Jane-Roe" not in saved_bytes(larger, tmp_path)


def test_images_in_memory_leave_nothing_in_the_cache(stripes, new_machine):
    cache = new_machine()
    model = fewatoms.train(*stripes([5, 5], (8, 8)), method="kcrc")
    assert training_names(model.record.samples)[3] == "input[3]"
    model.add(*stripes([2, 2], (8, 8), seed=1))
    assert not cache.exists()
