import os
import re
import shlex
from pathlib import Path

import pytest

from fewatoms import InputError
from fewatoms.data import images_below, read_labelled, read_path
from fewatoms.data._folder_names import escaped
from fewatoms.data._options import DataOptions
from fewatoms.data._walk import is_hidden

CLASSES = ["ant", "bee"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*patterns, classes=CLASSES):
    for name in (pattern.format(c=c) for pattern in patterns for c in classes):
        Path("d", name).parent.mkdir(parents=True, exist_ok=True)
        Path("d", name).touch()


def read(part="train", classes=(), **options):
    return read_labelled("d", usual_part=part, classes=classes, options=DataOptions(**options))


def rows(dataset):
    return dict(zip(dataset.short_names().tolist(), dataset.labels.tolist(), strict=True))


def expect(*patterns, classes=CLASSES):
    return {pattern.format(c=c): c for pattern in patterns for c in classes}


def refuse_listing(monkeypatch, name):
    listdir = os.listdir

    def guarded(path):
        if Path(path).name == name:
            raise PermissionError(13, "Permission denied", path)
        return listdir(path)

    monkeypatch.setattr(os, "listdir", guarded)


def test_every_file_that_is_left_out_is_counted_in_a_short_sentence():
    touch("{c}/a.jpg", "{c}/a.MOV", "{c}/b.mp4", "{c}/a.CR2", "{c}/README", "{c}/.DS_Store")
    touch(*(f"{{c}}/{n}.xmp" for n in range(50)), *(f"{{c}}/a.{n:03}" for n in range(30)))
    described, said = read().describe(), []
    assert len(list(images_below(Path("d"), said.append))) == 2
    n_files = sum(path.is_file() for path in Path("d").rglob("*"))
    for sentence in (described, *said, *read_path(Path("d")).notes):
        assert all(each in sentence for each in ("4 videos", "2 raw camera", "100 .xmp files"))
        counts = re.findall(r"[:,] (\d+) ", sentence)
        assert sum(map(int, counts)) == n_files - 2
        assert len(sentence) < 300
    assert len(said) == 1


def test_nothing_is_said_of_a_clean_folder():
    touch("{c}/a.jpg")
    list(images_below(Path("d"), pytest.fail))
    assert read().left_out == read().notes == ()


@pytest.mark.parametrize(
    "name",
    [
        "$RECYCLE.BIN",
        "$Recycle.Bin",
        "System Volume Information",
        "#recycle",
        "#snapshot",
        "@Recycle",
        "@Recently-Snapshot",
        "@eaDir",
        "lost+found",
        "__MACOSX",
        ".Trash-1000",
    ],
)
def test_a_system_folder_is_named_and_never_opened(monkeypatch, name):
    touch("{c}/a.jpg", name + "/{c}/old.jpg")
    refuse_listing(monkeypatch, name)
    assert rows(dataset := read()) == expect("{c}/a.jpg")
    assert name in dataset.describe()
    assert not is_hidden(escaped(name))  # so a class of that name survives sorting


def test_classes_of_waste_are_not_recycle_bins():
    touch("{c}/a.jpg", classes=(waste := ["recycle", "recycler", "trash", "Snapshots"]))
    assert set(read().labels) == set(waste)


def test_a_class_that_cannot_be_listed_is_left_for_the_reader_to_report(monkeypatch):
    touch("{c}/a.jpg", "moth/a.jpg")
    refuse_listing(monkeypatch, "moth")
    assert rows(read()) == expect("{c}/a.jpg") | {"moth": "moth"}


@pytest.mark.parametrize("layout", ["{p}/{{c}}/a.jpg", "{{c}}/{p}/a.jpg", "w/{p}/{p}/{{c}}/a.jpg"])
@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("Train_Set_Folder", "Test_Set_Folder"),
        ("entrenamiento", "prueba"),
        ("train", "holdout"),
        ("Entraînement", "held-out"),
        ("TrainImages2020", "1_Testdaten"),
        ("训练集", "测试集"),
    ],
)
def test_parts_under_other_names(layout, train, test):
    touch(layout.format(p=train), layout.format(p=test))
    assert rows(read()) == expect(layout.format(p=train))
    assert rows(read("test")) == rows(read(split=test)) == expect(layout.format(p=test))
    assert f"'{test}' for the test part" in read().notes[0]


def test_a_holdout_beside_a_test_part_is_neither():
    touch("train/{c}/a.jpg", "test/{c}/a.jpg", "holdout/{c}/a.jpg")
    for part in ("train", "test", "holdout"):
        assert rows(read(split=part)) == expect(part + "/{c}/a.jpg")
    assert len(read(columns={"split": ""})) == 6


@pytest.mark.parametrize("classes", [CLASSES, ["0", "1"]])
@pytest.mark.parametrize(
    "tops", [("set1", "set2"), ("old ones", "unseen"), [f"fold{n}" for n in range(5)]]
)
def test_each_answer_to_the_question_about_parts_works(tops, classes):
    touch(*(patterns := [f"w/{top}/{{c}}/a.jpg" for top in tops]), classes=classes)
    with pytest.raises(InputError, match="class or part of a split") as caught:
        read()
    split = shlex.split(str(caught.value).partition("--split ")[2].partition(",")[0])[0]
    inner, outer = re.findall(r"--column label=(\d)", str(caught.value))
    assert rows(read(split=split)) == expect(patterns[0], classes=classes)
    assert rows(read(columns={"label": inner})) == expect(*patterns, classes=classes)
    assert set(read(columns={"label": outer}).labels) == set(tops)
    assert set(read(classes=tuple(tops)).labels) == set(tops)


@pytest.mark.parametrize(
    ("classes", "inner"),
    [
        (CLASSES, ["day1", "day2"]),
        (["ant", "bee", "fly", "moth"], ["front", "side"]),
        (["train station", "test tube"], ["."]),
        (["vehicle", "animal"], ["{c} 1", "{c} 2"]),
    ],
)
def test_classes_with_subfolders_stay_classes(classes, inner):
    touch(*(f"{{c}}/{name}/a.jpg" for name in inner), classes=classes)
    assert (set((dataset := read()).labels), dataset.parts) == (set(classes), None)


def test_one_kind_of_vehicle_is_no_split():
    touch("vehicle/train/a.jpg", "vehicle/bus/a.jpg", "animal/cat/a.jpg")
    assert read().parts is None


@pytest.mark.parametrize("odd", ["fox/a.jpg", "fox/may/a.jpg", "ant/extra.jpg"])
@pytest.mark.parametrize("between", ["", "2024/"])
def test_one_class_without_a_split_leaves_the_others_theirs(odd, between):
    touch(train := f"{{c}}/{between}train/a.jpg", test := f"{{c}}/{between}test/a.jpg", odd)
    assert rows(read()) == expect(train) | {odd: odd[:3]}
    assert rows(read("test")) == expect(test)
    assert f"'{odd[:3]}' lie in no part" in read().notes[0]


def test_a_column_that_a_folder_cannot_have_is_refused():
    touch("{c}/a.jpg")
    for columns in ({"group": "patient"}, {"label": "5"}):
        with pytest.raises(InputError, match="--column"):
            read(columns=columns)
    with pytest.raises(InputError, match="roles are path, label, group, split"):
        DataOptions(columns={"class": "x"})


def test_no_one_part_is_suggested_where_the_names_do_not_tell():
    touch("learn/{c}/a.jpg", "check/{c}/a.jpg")
    with pytest.raises(InputError, match="--split check or --split learn,"):
        read()


@pytest.mark.parametrize(("train", "test"), [("trainval", "test"), ("trn", "tst")])
def test_short_and_joined_names_of_parts(train, test):
    touch(train + "/{c}/a.jpg", test + "/{c}/a.jpg")
    assert rows(read()) == expect(train + "/{c}/a.jpg")


def test_images_outside_any_class_are_not_described_as_one():
    touch("test/a.jpg", "train/a.jpg")
    assert read_path(Path("d")).describe() == "2 images from d"
