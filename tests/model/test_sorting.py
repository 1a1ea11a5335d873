import os
import shutil
import sys
import threading
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest

import fewatoms
from fewatoms import InputError, Prediction
from fewatoms.data import DataOptions, PhotoFormat, read_labelled
from fewatoms.data._folder_names import folded, folder_names
from fewatoms.data._ledger import LEDGER_NAME
from fewatoms.model.inference._inputs import read_inputs
from fewatoms.model.inference._sorting import sort_into_folders

A_PHOTO_MODEL = SimpleNamespace(format=PhotoFormat(1, False, None), image_shape=None)
OUT = Path("out")
ODD_LABELS = [
    *("N/A", "N%2FA", "50%", "50%25", "etc.", "etc", "etc ", " etc", "CON", "nul.txt", "a:b?"),
    *("Cat", "cat", "CAT", "é" * 300, "é" * 299 + "x", "../up", "..", "a\\b", "a\nb", ".x"),
    *("_unsure", "_UNFAMILIAR", "train", "test", "__MACOSX", "@eaDir", "cèpe"),
]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files, root="roll"):
    for name, content in files.items():
        (path := Path(root, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def roll(*photos):
    """Each photo's content is its name, without the suffix."""
    write({f"{photo}.jpg": photo for photo in photos})


def contents(folder=OUT):
    files = (p for p in Path(folder).rglob("*") if p.is_file() and p.name != LEDGER_NAME)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def move(source, target, how=shutil.move):
    (OUT / target).parent.mkdir(parents=True, exist_ok=True)
    how(OUT / source, OUT / target)


def sort(verdicts, inputs="roll", into=OUT, classes=("cep", "morel"), notify=lambda message: None):
    """Sorts by ``verdicts``, a label for each content. "?" before it is unsure; "!" unfamiliar."""

    def predicted(name):
        verdict = verdicts.get(Path(name).read_text(), "?cep")
        label, confidence = verdict.lstrip("?!"), 0.5 if verdict[0] == "?" else 0.9
        flags = {"unfamiliar": verdict[0] == "!", "unsure": verdict[0] in "?!"}
        return Prediction(name, label, confidence, plausible=[label], **flags)

    def classify(sources):
        return [predicted(name) for source in sources for name in source.names.tolist()]

    found = read_inputs(A_PHOTO_MODEL, inputs, DataOptions(), size=64)
    return sort_into_folders(Path(into), found, classes, classify, notify)


def labelled(folder=OUT, **options):
    """Each photo's label, whether it is picked, and whether its label is a guess."""
    data = read_labelled(folder, usual_part="all", **options)
    rows = zip(data.samples, data.labels, data.is_picked, data.is_guess, strict=True)
    return {path.read_text(): tuple(rest) for path, *rest in rows}


def test_photos_are_copied_once_and_never_overwritten():
    write({"1/a.jpg": "a1", "2/a.jpg": "a2", "3/A.JPG": "a3", "4/same.jpg": "a1", "b.jpg": "b"})
    write({"c.jpg": "c", ".hidden.jpg": "h"})
    before = contents("roll")
    verdicts = {"a1": "cep", "a2": "cep", "a3": "cep", "b": "?morel", "c": "!cep", "h": "cep"}
    for _ in range(2):
        sort(verdicts, ["roll", "roll/.hidden.jpg"])
        assert contents() == {
            "cep/a.jpg": "a1",
            "cep/a (2).jpg": "a2",
            "cep/A (3).JPG": "a3",
            "cep/%2Ehidden.jpg": "h",
            "_unsure/morel/b.jpg": "b",
            "_unfamiliar/c.jpg": "c",
        }
    assert contents("roll") == before


@pytest.mark.parametrize("again", ["roll", "out", ["out/_unsure", "out/_unfamiliar"]])
@pytest.mark.parametrize("has_ledger", [True, False])
def test_what_a_person_placed_stays_and_what_was_parked_is_sorted_again(again, has_ledger):
    roll("wrong", "right", "moved", "copied", "renamed", "doubt", "odd")
    sort({"wrong": "cep", "right": "cep", "odd": "!cep"})
    move("cep/wrong.jpg", "morel/wrong.jpg")
    move("_unsure/cep/moved.jpg", "new/other name.jpg")
    move("_unsure/cep/copied.jpg", "morel/copied.jpg", shutil.copy)
    move("_unsure/cep/renamed.jpg", "_unsure/cep/better.jpg")
    if not has_ledger:
        (OUT / LEDGER_NAME).unlink()
    verdicts = dict.fromkeys(["wrong", "moved", "copied", "renamed", "odd"], "cep")
    for _ in range(2):
        results = sort(verdicts | {"right": "morel", "doubt": "?morel"}, again)
        assert all(Path(result.input).is_file() for result in results)
        assert contents() == {
            "morel/wrong.jpg": "wrong",
            "cep/right.jpg": "right",
            "new/other name.jpg": "moved",
            "morel/copied.jpg": "copied",
            "cep/better.jpg": "renamed",
            "cep/odd.jpg": "odd",
            "_unsure/morel/doubt.jpg": "doubt",
        }
        assert not (OUT / "_unsure/cep").exists()
        again = again[:1] if isinstance(again, list) else again


def test_a_photo_that_a_person_parks_or_deletes_does_not_come_back():
    roll("parked", "deleted", "kept")
    sort(verdicts := dict.fromkeys(["parked", "deleted", "kept"], "cep"))
    move("cep/parked.jpg", "_unsure/parked.jpg")
    (OUT / "cep/deleted.jpg").unlink()
    (OUT / "cep").rename(OUT / "porcini")
    for _ in range(2):
        sort(verdicts, notify=(said := []).append)
        assert contents() == {"_unsure/parked.jpg": "parked", "porcini/kept.jpg": "kept"}
        assert "1 that you took out" in said[0]
    for name in ("_unsure", "porcini"):
        shutil.rmtree(OUT / name)
    sort(verdicts)
    assert len(contents()) == 3


def test_the_only_copy_is_never_lost_through_a_link():
    roll("linked")
    sort({})
    (OUT / "morel").symlink_to("_unsure/cep")
    write({"outside.jpg": "outside"}, "elsewhere")
    (OUT / "_unsure/more").symlink_to("../../elsewhere")
    sort({"linked": "cep", "outside": "cep"}, "out")
    assert (OUT / "morel/linked.jpg").read_text() == "linked"
    assert contents("elsewhere") == {"outside.jpg": "outside"}


@pytest.mark.parametrize(("source", "inputs"), [("out/roll", "out/roll"), ("out", "out")])
def test_originals_inside_the_folder_are_left_alone_and_are_no_class(source, inputs):
    write({"a.jpg": "a", "b.jpg": "b"}, source)
    sort({"a": "cep"}, inputs)
    assert set(labelled()) == {"a"}
    sort({"a": "morel", "b": "morel"}, "out")
    assert {photo: row[0] for photo, row in labelled().items()} == {"a": "cep", "b": "morel"}
    assert [Path(source, name).read_text() for name in ("a.jpg", "b.jpg")] == ["a", "b"]
    assert len(contents()) == 4


def test_picked_photos_are_those_of_a_pile_that_is_not_all_placed():
    roll(*(photos := [f"p{n:02}" for n in range(20)]))
    sort(dict.fromkeys(photos[3:], "cep"))
    move("cep/p03.jpg", "morel/p03.jpg")
    move("cep/p04.jpg", "morel/p04.jpg", shutil.copy)
    move("cep/p05.jpg", "cep/renamed.jpg")
    (OUT / "cep/p06.jpg").write_text("turned")
    write({"cep/own.jpg": "own"}, OUT)
    for _ in range(2):
        found = labelled()
        assert len(read_labelled(OUT, usual_part="all")) == len(found) == 18
        assert found["p03"] == found["p04"] == ("morel", True, False)
        assert found["p05"] == found["turned"] == found["p07"] == ("cep", True, True)
        assert found["own"] == ("cep", False, False)
        sort({})
    move("morel/p03.jpg", "cep/p03.jpg")  # A sort has seen that it is the person's.
    (OUT / "_unsure/cep/p00.jpg").unlink()
    move("_unsure/cep/p01.jpg", "morel/p01.jpg")
    assert labelled()["p03"] == ("cep", True, False)
    move("_unsure/cep/p02.jpg", "morel/p02.jpg")
    write({"q1.jpg": "q1", "q2.jpg": "q2"}, "later")
    sort({"q1": "cep"}, "later")
    assert {photo for photo, row in labelled().items() if any(row[1:])} == {"q1"}
    data = read_labelled(OUT, usual_part="all")
    assert data.take(data.is_guess).is_picked.tolist() == [True]


def test_every_label_comes_back_from_the_folder_its_parent_and_a_copy():
    verdicts = {f"p{n}": label for n, label in enumerate(ODD_LABELS)}
    roll(*verdicts)
    sort({photo: f"?{label}" for photo, label in verdicts.items()}, classes=ODD_LABELS)
    sort(verdicts, "out/_unsure", classes=ODD_LABELS)
    shutil.copytree(OUT, "parent/copy")
    Path("parent/copy/cèpe").rename("parent/copy/ce\u0300pe")
    for folder in ("out", "parent", "parent/copy"):
        assert {photo: row[0] for photo, row in labelled(folder).items()} == verdicts


def test_folder_names_suit_every_system():
    names = folder_names(ODD_LABELS, {})
    assert names == folder_names(ODD_LABELS[::-1], {})
    assert len(set(map(folded, names.values()))) == len(ODD_LABELS)
    assert all(names[label] == label for label in ("N%2FA", "50%", "50%25", "train", "cèpe"))
    for name in names.values():
        assert name == name.strip(". ")
        assert len(name.encode()) <= 100
        assert set(name).isdisjoint('/\\:*?"<>|\n')
        assert name.upper().partition(".")[0] not in ("CON", "NUL")
        assert PureWindowsPath(name).parts == (name,)


@pytest.mark.parametrize("labels", [["train"], ["train", "test"], ["N/A"]])
def test_a_sorted_folder_of_few_classes_is_no_split_and_no_wrapper(labels):
    roll(*(verdicts := {f"p{n}": label for n, label in enumerate(labels)}))
    sort(verdicts, classes=[*labels, "other"])
    photo = next(OUT.glob("*/p0.jpg")).relative_to(OUT)
    move(photo, photo.parent / "specimen/p0.jpg")
    assert {photo: row[0] for photo, row in labelled().items()} == verdicts


def test_a_folder_keeps_its_label_when_the_classes_change():
    roll("a")
    sort({"a": "N/A"}, classes=["N/A", "cat"])
    write({"Cat/b.jpg": "b"}, OUT)
    roll("c", "d", "e")
    verdicts = {"a": "N/A", "b": "Cat", "c": "N%2FA", "d": "N/A", "e": "cat"}
    sort(verdicts, classes=["N/A", "N%2FA", "cat"])
    assert {photo: row[0] for photo, row in labelled().items()} == verdicts
    assert len({folded(path.name) for path in OUT.glob("[!.]*")}) == 4


def test_without_a_ledger_only_a_known_class_is_spelled_out():
    write({"50%25/a.jpg": "a", "N%2FA/b.jpg": "b"})
    data = read_labelled("roll", usual_part="all")
    assert (data.labels.tolist(), data.is_picked) == (["50%25", "N%2FA"], None)
    data = read_labelled("roll", usual_part="all", classes=("50%", "N/A"))
    assert data.labels.tolist() == ["50%25", "N/A"]


@pytest.mark.parametrize("inputs", ["roll", ["out/_unsure", "roll"]])
def test_a_kill_at_any_step_is_mended_by_a_rerun(monkeypatch, inputs):
    roll("a", "b", "c")
    sort({})
    move("_unsure/cep/c.jpg", "morel/c.jpg", shutil.copy)
    roll("d", "e")
    verdicts, stops = {"a": "cep", "b": "?morel", "c": "cep", "d": "morel"}, []

    def stopping_before(step):
        def call(*arguments, **options):
            stops.append(shutil.copytree(OUT, f"stop{len(stops)}"))
            return step(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "unlink", "rmdir"):
            patch.setattr(os, name, stopping_before(getattr(os, name)))
        sort(verdicts, inputs)
    expected = contents(), labelled()
    assert len(stops) > 10
    assert expected[1]["a"] == ("cep", True, True)
    for stop in stops:
        shutil.rmtree(OUT)
        Path(stop).rename(OUT)
        assert {"a", "b", "c"} <= set(contents().values())
        sort(verdicts, inputs)
        assert (contents(), labelled()) == expected


def test_a_cut_copy_is_not_kept():
    write({"a.jpg": "all of a", "b.jpg": "all of b", "c.jpg": "all of c", "d.jpg": "all of d"})
    write({"cep/a.jpg": "all", "cep/b.jpg": "", "cep/b (2).jpg": "all of b"}, OUT)
    write({"_unsure/c.jpg": "all o", "cep/d.jpg": "other"}, OUT)
    sort({"all of c": "morel", "all of d": "cep"})
    assert contents() == {
        "cep/a.jpg": "all of a",
        "cep/b (2).jpg": "all of b",
        "morel/c.jpg": "all of c",
        "cep/d.jpg": "other",
        "cep/d (2).jpg": "all of d",
    }


def test_a_second_sort_waits_for_the_first():
    roll("a", "b")
    is_waiting = threading.Event()
    options = {"notify": lambda message: is_waiting.set()}
    second = threading.Thread(target=sort, args=({"a": "morel", "b": "morel"},), kwargs=options)

    class StartsTheSecond(dict):
        def get(self, content, default):
            if content == "a":
                second.start()
                assert is_waiting.wait(30)
            return super().get(content, default)

    sort(StartsTheSecond(a="cep"))
    second.join()
    assert contents() == {"cep/a.jpg": "a", "morel/b.jpg": "b"}


def test_work_grows_in_step_with_files_of_one_size_and_name():
    def n_calls(count):
        for name in "ab":
            write({f"{n}/x.bmp": f"{name}{n:04}" for n in range(count)}, f"{name}{count}")
        sort({}, f"a{count}", f"out{count}")
        calls = []
        sys.setprofile(lambda *_: calls.append(1))
        try:
            sort({}, f"b{count}", f"out{count}")
        finally:
            sys.setprofile(None)
        assert len(contents(f"out{count}")) == 2 * count
        return len(calls)

    assert n_calls(120) < 4.2 * n_calls(30)


def test_reading_opens_only_the_photos_that_changed(monkeypatch):
    roll("a", "b")
    sort({"a": "cep", "b": "cep"})
    move("cep/b.jpg", "morel/b.jpg")
    opened = []
    monkeypatch.setattr("fewatoms.data._ledger.content_hash", lambda p: opened.append(p) or b"")
    read_labelled(OUT, usual_part="all")
    assert opened == [OUT / "morel/b.jpg"]


def test_a_damaged_ledger_is_named():
    roll("a")
    write({LEDGER_NAME: "[1"}, OUT)
    with pytest.raises(InputError, match="is damaged"):
        sort({})


def test_training_ignores_the_two_folders_and_predicting_does_not(make_folder):
    folder = make_folder(classes=["a", "b", "_unsure", "_unfamiliar"])
    model = fewatoms.train(folder, method="crc")
    assert model.classes == ("a", "b")
    assert len(model.predict(folder)) == 24
    with pytest.raises(InputError, match="Only image files"):
        model.predict([np.zeros((9, 9))], sort_into=folder)


def test_a_folder_can_be_sorted_into_its_own_subfolder_twice(make_folder):
    model = fewatoms.train(make_folder(per_class=20), method="crc")
    photos = make_folder("roll", seed=1)
    model.predict(photos, sort_into=photos / "sorted")
    (photos / "sorted/down").rename(photos / "sorted/corrected")
    before = set(photos.rglob("*"))
    assert len(model.predict(photos, sort_into=photos / "sorted")) == 12
    assert set(photos.rglob("*")) == before
