"""Tables as other tools write them."""

import json
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewatoms import InputError
from fewatoms._runtime.csv_files import as_csv
from fewatoms.data import read_labelled, read_path, sample_array
from fewatoms.data._options import DataOptions

LABELS = ["ant", "ant", "ant", "bee", "bee", "bee"]
PARTS = ["train", "train", "test"] * 2


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def fill(pattern):
    return [
        pattern.format(i=i, k=i % 3, c=c, n=int(c == "bee"), m=int(c == "ant"), p=p, t=p == "test")
        for i, (c, p) in enumerate(zip(LABELS, PARTS, strict=True))
    ]


def table(header, row, file="d/{i}.jpg", name="d/t.csv"):
    touch(*fill(file), name)
    Path(name).write_text("\n".join([header, *fill(row)]), encoding="utf-8")
    return name


def read(path, part="all", classes=(), **options):
    return read_labelled(path, usual_part=part, classes=classes, options=DataOptions(**options))


def files(dataset):
    return [path.as_posix() for path in dataset.samples]


def offered(path):
    """Each ``--column`` that the refusal to read this shows."""
    with pytest.raises(InputError) as caught:
        read(path)
    found = re.findall(r'--column ("[^"]+"|\w+=\w*)', str(caught.value))
    return [dict([shlex.split(each)[0].split("=")]) for each in found]


@pytest.mark.parametrize(
    ("header", "row", "file", "name"),
    [
        ("filename,label", "{i}.jpg,{c}", "d/train/{i}.jpg", "d/train.csv"),
        ("id,breed", "x{i},{c}", "d/train/x{i}.jpg", "d/labels.csv"),
        ("id_code,diagnosis", "1.2.{i},{c}", "d/train_images/1.2.{i}.PNG", "d/train.csv"),
        ("Bild,Art", "{i}.JPG,{c}", "d/{i}.jpg", "d/t.csv"),
        ("image,label", "{k}.jpg,{c}", "d/images/{c}/{k}.jpg", "d/t.csv"),
        ("image,label", "C:\\Users\\me\\{c}\\{k}.jpg,{c}", "d/x/{c}/{k}.jpg", "d/t.csv"),
        (
            "annotation_id,annotator,choice,created_at,id,image,lead_time",
            "{i},1,{c},2024-05-0{i},{i},/data/upload/1/0a1b-{i}.jpg,2.5{k}",
            "d/media/upload/1/0a1b-{i}.jpg",
            "d/t.csv",
        ),
        ("image,choice", "/data/local-files/?d=my%20x/{i}%20.jpg,{c}", "d/{i} .jpg", "d/t.csv"),
        ("image,choice", "https://a.example/b/{i}.jpg?key=a/b,{c}", "d/{i}.jpg", "d/t.csv"),
        ("filename, ant, bee", "{i}.jpg, {m}, {n}", "d/{i}.jpg", "d/_classes.csv"),
        ("image,age,ant,bee,moth", "im{i},3{k},{m}.0,{n}.00E+00,0.0", "d/x/im{i}.jpg", "d/t.csv"),
        ("", '{{"file_name": "{i}.jpg", "label": "{c}", "box": [1, 2]}}', "d/{i}.jpg", "d/t.jsonl"),
    ],
)
def test_an_export_needs_no_option(header, row, file, name):
    dataset = read(table(header, row, file, name))
    assert (files(dataset), dataset.labels.tolist()) == (fill(file), LABELS)


def test_the_folder_that_has_all_the_names_is_the_one_suggested():
    touch(*fill("d/test/{i}.jpg")[:2])
    path = table("id,breed", "{i},{c}", "d/train/{i}.jpg", "d/labels.csv")
    with pytest.raises(InputError, match=r"--images d.train,"):
        read(path)


def test_namesakes_in_train_and_test():
    touch(*fill("d/test/{i}.jpg"))
    for name in ("d/train.csv", "d/labels.csv"):
        table("image,label", "{i}.jpg,{c}", "d/train/{i}.jpg", name)
    with pytest.raises(InputError, match=r"could be .* --images d.t"):
        read("d/labels.csv")
    assert files(read("d/labels.csv", images="d/train")) == fill("d/train/{i}.jpg")
    Path("d/train/2.jpg").unlink()
    assert files(read("d/train.csv"))[1:4] == ["d/train/1.jpg", "d/2.jpg", "d/train/3.jpg"]


@pytest.mark.parametrize("prefix", ["", "/old/machine/"])
@pytest.mark.parametrize("file", ["{c}/{k}.jpg", "train/{c}/{k}.jpg"])
def test_a_deleted_file_is_not_replaced_by_a_namesake(prefix, file):
    table("path,label", prefix + file + ",{c}", "d/" + file)
    touch("d/test/ant/0.jpg" if "train" in file else "d/x.jpg")
    Path(fill("d/" + file)[0]).unlink()
    first, *others = read("d/t.csv").samples
    assert not first.exists()
    assert others == list(map(Path, fill("d/" + file)[1:]))


def test_the_search_lists_each_folder_once(monkeypatch):
    table("path,label", "/old/{c}/{k}.jpg,{c}", "d/new/{c}/{k}.jpg")
    listed, listdir = [], os.listdir
    monkeypatch.setattr("os.listdir", lambda path: listed.append(path) or listdir(path))
    read("d/t.csv")
    assert len(listed) == 4


@pytest.mark.parametrize(
    ("row", "file", "cause"),
    [
        ("{i}.jpg", "elsewhere/{i}.jpg", "no images there"),
        ("{i}.jpg", "d/scan{i}.png", "other names, such as 'scan0.png'"),
        ("https://a.example/{i}.jpg", "d/x.txt", "web addresses"),
    ],
)
def test_one_message_when_every_file_is_missing(row, file, cause):
    with pytest.raises(InputError, match=f"^None of the 6 files.*{cause}.*--images.*$"):
        read(table("path,label", row + ",{c}", file))


@pytest.mark.parametrize(
    ("heading", "cell", "held_out"),
    [
        ("data set", "{p}", "test"),
        ("set", "{p}.", "test"),
        ("Usage", "{p}ing", "test"),
        ("is_valid", "{t}", "val"),
        ("isTest", "{t:d}", "test"),
        ("split,is_test", "{p},{t}", "test"),
        ("is_valid,is_test", "0,{t:d}", "test"),
    ],
)
def test_a_split_column_under_any_name(heading, cell, held_out):
    path = table(f"file,kind,{heading}", "{i}.jpg,{c}," + cell)
    assert files(read(path, "train")) == ["d/0.jpg", "d/1.jpg", "d/3.jpg", "d/4.jpg"]
    assert files(read(path, held_out)) == ["d/2.jpg", "d/5.jpg"]
    assert len(read(path, "train", columns={"split": "", "label": "kind"})) == 6


def test_without_a_split_column_the_folders_give_the_split():
    path = table("path,label", "{p}/{i}.jpg,{c}", "test/{p}/{i}.jpg", "test/t.csv")
    assert files(read(path, "test")) == ["test/test/2.jpg", "test/test/5.jpg"]
    assert len(read(path, "train")) == 4
    assert len(read(path, "train", columns={"split": ""})) == 6
    assert read(table("path,label", "{p}/{i}.jpg,{p}", "d/{p}/{i}.jpg")).parts is None


def test_the_note_names_what_was_taken_and_left():
    path = table("class id,filepaths,labels,data set,by", "{n},{i}.jpg,{c},{p},me")
    assert read(path).notes == (
        f"In {Path(path)}, took the path from 'filepaths', the label from 'labels', the split from "
        "'data set'; left 'class id', 'by'.",
    )


@pytest.mark.parametrize(
    "header", ["label,species", "label,true label", "kind,place", "class,category"]
)
def test_two_columns_that_could_be_the_label(header):
    path = table(f"path,{header}", "{i}.jpg,{c},x{k}")
    first, second = (read(path, columns=each).labels.tolist() for each in offered(path))
    assert (first, second) == (LABELS, fill("x{k}"))


def test_two_columns_that_could_be_the_split():
    path = table("path,label,set,is_test", "{i}.jpg,{c},{p},{n}")
    first, second = (files(read(path, "test", columns=each)) for each in offered(path))
    assert (first, second) == (["d/2.jpg", "d/5.jpg"], fill("d/{i}.jpg")[3:])
    assert len(read_path(Path(path))) == 6  # Predicting all rows needs no answer.


def test_a_split_with_other_words_is_not_ignored():
    path = table("path,label,split", "{i}.jpg,{c},{k}")
    assert len(read(path, "train", columns=offered(path)[0])) == 6
    assert files(read(path, split="1")) == ["d/1.jpg", "d/4.jpg"]


@pytest.mark.parametrize("heading", ["split", "set", "train_test", "Data split"])
def test_a_split_of_ones_and_zeros_is_not_ignored(heading):
    path = table(f"path,label,{heading}", "{i}.jpg,{c},{t:d}")
    assert len(read(path, "train", columns=offered(path)[0])) == 6
    assert files(read(path, split="1")) == ["d/2.jpg", "d/5.jpg"]


def test_named_columns_outrank_usual_ones():
    path = table("path,label,Scan,Who", "x.jpg,x,{i},{k}")
    dataset = read(path, columns={"path": "scan", "label": "Who", "group": "label"})
    assert (files(dataset), dataset.labels.tolist()) == (fill("d/{i}.jpg"), fill("{k}"))
    with pytest.raises(InputError, match=r"no 'what'.* has 'path', 'label', 'Scan', 'Who'"):
        read(path, columns={"label": "what"})


def test_one_hot_rows_have_one_class():
    assert read(table("file,target,male", "{i}.jpg,{n},{t:d}")).labels.tolist() == fill("{n}")
    assert set(read(table("file,train,target", "{i}.jpg,{m},{n}")).labels) == {"train", "target"}
    with pytest.raises(InputError, match=r"one-hot.* row 3 .*'ant', 'big'"):
        read(table("file,ant,bee,big", "{i}.jpg,{m},{n},{t:d}"))
    path = Path(table("file,ant,bee", "{i}.jpg,{m},{n}"))
    path.write_text(path.read_text().replace("0,1", "0,#N/A", 1))
    with pytest.raises(InputError, match=r"one-hot.*'bee' holds '#N/A'"):
        read(path)


@pytest.mark.parametrize(
    ("cells", "classes", "labels"),
    [
        ("1.0 1 2.0 -3.00 2.5 x", (), "1 1 2 -3 2.5 x"),
        ("1.0 1.1 1.10 1.0 1.1 1.10", (), "1.0 1.1 1.10 1.0 1.1 1.10"),
        ("007 7 7.0 007 7 7", ("7",), "007 7 7.0 007 7 7"),
        ("1.0 1.0 1 2.0 2.0 2", ("1.0", "2"), "1.0 1.0 1.0 2 2 2"),
    ],
)
def test_numbers_as_labels(cells, classes, labels):
    table("", "")
    rows = [f"{i}.jpg,{cell}\n" for i, cell in enumerate(cells.split())]
    Path("d/t.csv").write_text("path,label\n" + "".join(rows))
    assert read("d/t.csv", classes=classes).labels.tolist() == labels.split()


@pytest.mark.parametrize("name", ["out.csv", "results/out.csv"])
def test_our_own_predictions_read_back(name):
    labels = ["-1", "=x", "+", "@home", "'quoted", "cèpe", "-"]
    touch(*(paths := [f"-new/{i}.jpg" for i in range(len(labels))]), name, "results/0.jpg")
    header = ["input", "label", "confidence", "plausible", "familiarity", "unfamiliar", "error"]
    rows = [[p, c, "0.9", "a|b", "0.5", "false", ""] for p, c in zip(paths, labels, strict=True)]
    text = as_csv([header, *rows]).removeprefix("\ufeff")
    Path(name).write_text(text, encoding="utf-8-sig")
    assert (files(read(name)), read(name).labels.tolist()) == (paths, labels)


@pytest.mark.parametrize("where", ["d", "d/wrapper", "d/train"])
@pytest.mark.parametrize("inner", ["", "images/"])
def test_a_folder_with_its_own_table(where, inner):
    file = f"{where}/{inner}{{i}}.jpg"
    table("file_name,label", inner + "{i}.jpg,{c}", file, f"{where}/metadata.csv")
    touch(f"{where}/{inner}unlisted.jpg")
    dataset = read("d", "train")
    assert (files(dataset), dataset.labels.tolist()) == (fill(file), LABELS)
    assert dataset.left_out == ("1 image that no table lists",)


@pytest.mark.parametrize("name", ["metadata.jsonl", "_classes.csv"])
def test_a_table_in_each_part(name):
    header, row = "filename, ant, bee", "{i}.jpg, {m}, {n}"
    if name.endswith("jsonl"):
        header, row = "", '{{"file_name": "{i}.jpg", "label": "{c}"}}'
    for part in ("train", "valid"):
        table(header, row, f"d/{part}/{{i}}.jpg", f"d/{part}/{name}")
    touch("d/test/0.jpg")
    Path("d/test/metadata.jsonl").write_text(json.dumps({"file_name": "0.jpg"}))
    for part, folder in (("train", "train"), ("val", "valid")):
        dataset = read("d", part)
        assert (files(dataset), dataset.labels.tolist()) == (fill(f"d/{folder}/{{i}}.jpg"), LABELS)


def test_class_folders_beside_a_table():
    def with_table(header, cells):
        table(f"file_name,{header}", "{c}/{i}.jpg," + cells, "d/{c}/{i}.jpg", "d/metadata.csv")
        return "d"

    assert read(with_table("camera", "{k}")).labels.tolist() == LABELS
    assert read(with_table("label", "{n}")).labels.tolist() == LABELS
    assert len(read(with_table("label,split", "{c},{p}"), "train")) == 4
    assert read("d", columns=offered(with_table("label", "{k}"))[-1]).labels.tolist() == LABELS
    assert read("d", columns={"label": "label"}).labels.tolist() == fill("{k}")


def test_another_table_is_pointed_to_and_not_trusted():
    table("image,label", "{i}.jpg,{c}", "d/train/{i}.jpg", "d/train.csv")
    touch("d/test/9.jpg", "d/sample_submission.csv")
    with pytest.raises(InputError, match=r"give that as the data, as in d.train.csv"):
        read("d", "train")


def test_pandas_series_with_any_index():
    frame = pd.DataFrame({"path": fill("{i}.jpg"), "label": LABELS, "group": [1, 1, 2, 3, 4, 4]})
    frame = frame.astype({"label": "category"}).iloc[::-2]
    dataset = read_labelled(frame["path"], frame["label"], frame["group"], usual_part="all")
    assert dataset.samples.tolist() == ["5.jpg", "3.jpg", "1.jpg"]
    assert (list(dataset.labels), list(dataset.groups)) == (["bee", "bee", "ant"], ["4", "3", "1"])
    assert np.array_equal(sample_array(frame[["path"]]), dataset.samples)
    with pytest.raises(InputError, match=r"no value .* sample 1"):
        read_labelled(frame["path"], pd.array(["a", None, "b"], "string"), usual_part="all")


def test_a_class_with_spaces_around_it_is_the_same_class_in_a_table():
    dataset = read(table("path,label", "{i}.jpg,{c} "), classes=("ant ", "bee"))
    assert dataset.labels.tolist() == ["ant "] * 3 + ["bee"] * 3
