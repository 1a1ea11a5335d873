"""Every command that reads data takes the same options, and says how it read it."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import fewatoms

OPTIONS = "--images photos --column label=kind --column path=shot"


@pytest.fixture
def table(run, make_folder):
    """In another folder than its images, with columns that only the user can tell apart."""
    files = sorted(make_folder(classes=("cèpe", "morille"), per_class=8).glob("*/*"))
    rows = [
        f"{file.name},{file.parent.name},site{n % 3},{n % 4 == 0}" for n, file in enumerate(files)
    ]
    Path("tables").mkdir()
    Path("tables/t.csv").write_text("\n".join(["shot,kind,site,is_valid", *rows]), "utf-8")
    assert run(f"train tables/t.csv -o m --method kcrc {OPTIONS}").code == 0


@pytest.mark.parametrize(
    "line",
    [
        "train tables/t.csv -o other --method kcrc",
        "add m tables/t.csv -o other",
        "evaluate m tables/t.csv --split val",
        "predict m tables/t.csv",
        "audit tables/t.csv",
        "compare tables/t.csv --methods crc --no-yardsticks --repeats 1",
    ],
)
def test_a_command_says_which_columns_it_took_and_left(table, run, line):
    done = run(f"{line} {OPTIONS}")
    assert done.code == 0
    names = ["shot", "site", "is_valid", *([] if line.startswith("predict") else ["kind"])]
    assert [name for name in names if name not in done.err] == []


def test_the_rows_of_the_other_part_are_not_trained_on(table, run):
    assert fewatoms.load("m").classes == ("cèpe", "morille")
    assert len(fewatoms.load("m").record.samples) == 12
    assert json.loads(run(f"evaluate m tables/t.csv --json --split val {OPTIONS}").out)["n"] == 4


def test_a_column_needs_a_role(table, run):
    assert "ROLE=NAME" in run("audit tables/t.csv --column kind").err
    assert "The roles are" in run("audit tables/t.csv --column class=kind").err


def test_a_zip_is_trained_on_explained_and_sorted(run, make_folder):
    shutil.make_archive("set", "zip", folder := make_folder())
    query = next(folder.glob("down/*")).rename("query.png")
    shutil.rmtree(folder)
    assert run("train set.zip -o m --method dpl").code == 0
    assert fewatoms.load("m").explain(query).leaders[0].atoms[0].nearest[0].picture is not None
    assert run("predict m set.zip --sort-into out").code == 0
    assert len(list(Path("out").rglob("*.png"))) == 12


def test_compare_and_audit_see_photos_as_train_does(run, make_photos, tiny_network):
    make_photos()
    options = f"--encoder {tiny_network} --views 3 --no-mirror --grey --image-size 48"
    assert run(f"train photos -o m {options}").code == 0
    done = run(f"compare photos --methods kcrc --no-yardsticks --repeats 1 --json {options}")
    assert json.loads(done.out)["results"][0]["input"] == str(fewatoms.load("m").encoder)
    audit = fewatoms.audit("photos", encoder=tiny_network, views=3, grey=True, image_size=48)
    assert audit.format == fewatoms.load("m").format


@pytest.mark.parametrize(
    "line",
    [
        "predict m photos -o out.csv",
        "predict m photos -o out.csv --transductive",
        "compare photos --methods crc --no-yardsticks --repeats 1 --save-predictions out.csv",
    ],
)
def test_a_csv_with_accents_is_marked_as_utf_8_for_excel(table, run, line):
    for _ in range(2):  # It still knows its own output.
        assert run(line).code == 0
    content = Path("out.csv").read_bytes()
    assert content.count(b"\xef\xbb\xbf") == 1
    rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert {row["label"] for row in rows} == {"cèpe", "morille"}
    assert not Path("out.csv.partial").exists()


def test_a_csv_without_accents_has_no_mark(trained, run):
    run("predict m photos -o out.csv")
    assert Path("out.csv").read_bytes().startswith(b"input,")


@pytest.mark.parametrize("sign", ["~$out.csv", ".~lock.out.csv#", "Windows refuses"])
def test_an_output_that_is_open_in_a_spreadsheet_is_reported_first(trained, run, monkeypatch, sign):
    run("predict m photos -o out.csv")
    before, real_open = Path("out.csv").read_bytes(), Path.open

    def open_as_windows_does(path, mode="r", *others, **keywords):
        if path.name == "out.csv" and "+" in mode:
            raise PermissionError(13, "Permission denied")
        return real_open(path, mode, *others, **keywords)

    if sign == "Windows refuses":
        monkeypatch.setattr(Path, "open", open_as_windows_does)
    else:
        Path(sign).touch()
    done = run("predict no-such-model photos -o out.csv")
    assert (done.code, "is open in" in done.err) == (1, True)
    assert Path("out.csv").read_bytes() == before


def test_python_takes_open_files_and_series_everywhere(make_folder):
    files = sorted(make_folder().glob("*/*"))
    frame = pd.DataFrame({"path": map(str, files), "label": [f.parent.name for f in files]})
    frame = frame.sample(frac=1, random_state=0)  # Its index is then out of order.
    train, test = frame[:8], frame[8:]
    model = fewatoms.train(train.path, train.label, method="kcrc")
    streams = [io.BytesIO(Path(path).read_bytes()) for path in test.path]
    with_gaps = model.predict(pd.Series([streams[0], None, float("nan")]))
    assert [each.error is None for each in with_gaps] == [True, False, False]
    for inputs in (test.path, streams):
        assert [each.label for each in model.predict(inputs)] == list(test.label)
        assert model.evaluate(inputs, test.label).accuracy == 1
        assert len(model.add(inputs, test.label).record.samples) == 12
        assert fewatoms.audit(inputs, test.label).n == 4
    with files[0].open("rb") as file:
        assert model.explain(file).prediction.label == files[0].parent.name
    good, bad = model.predict([files[0].read_bytes(), b"no image"])
    assert (good.error, bad.label, bad.input) == (None, None, "input[1]")
    assert bad.error


def test_chosen_channels_are_remembered_by_every_later_command(run, stripes, rng):
    """Only the last of five channels tells the classes apart, and its values lie in a band."""
    images, labels = stripes([8, 8], (12, 12))
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        planes = rng.integers(51_000, 52_000, (5, 12, 12), np.uint16)
        planes[4] = 51_000 + 4 * image.astype(np.uint16)
        (folder := Path("new" if number > 11 else "cells", str(label))).mkdir(
            parents=True, exist_ok=True
        )
        tifffile.imwrite(folder / f"{number}.tif", planes, imagej=True, metadata={"axes": "CYX"})
    assert "--channels 1,3,4" in run("train cells -o m --method kcrc").err
    assert "channel 5; values 5" in run("train cells -o m --method kcrc --channels 5").err
    assert json.loads(run("evaluate m new --json").out)["accuracy"] == 1
    assert run("add m new -o m").code == run("audit cells --channels 5 --report a.html").code == 0
    assert "It takes channel 5" in run("export m -o m.onnx").err


def test_explain_takes_the_name_of_an_array(run, stripes):
    images, labels = stripes([5, 5], (8, 8))
    np.savez("a.npz", scans=images, masks=images[::-1], labels=labels)
    assert run("train a.npz -o m --method dpl --column path=scans").code == 0
    done = run("explain m a.npz[2] --column path=scans")
    assert done.out.startswith(f"{labels[2]}:")
    assert "not found" not in done.out


def test_a_deep_estimator_takes_a_series_and_open_files(make_folder):
    files = sorted(make_folder().glob("*/*"))
    labels = [file.parent.name for file in files]
    fitted = fewatoms.DSRC(pretrain_epochs=1, joint_epochs=0).fit(pd.Series(files), labels)
    assert fitted.predict([io.BytesIO(file.read_bytes()) for file in files]).tolist() == labels


def test_the_export_of_a_model_of_stacks_takes_one_plane(stripes, tmp_path):
    stacks, labels = stripes([4, 4], (8, 8, 6))
    model = fewatoms.train(stacks, labels, method="crc", channels="max")
    assert "height x width x 1" in model.export(tmp_path / "m.onnx")
