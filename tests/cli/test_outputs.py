"""A command replaces only its own kind of output, and one run writes a file at a time."""

import io
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

import fewatoms
from fewatoms import Prediction
from fewatoms._runtime.atomic import locked
from fewatoms.cli._guard import claimed_output
from fewatoms.cli._prediction_formats import OutputFormat, PredictionWriter

COMPARE = "compare photos --methods crc --no-yardsticks --repeats 1"
WRITERS = [
    ("train photos --method crc -o", "x.fewatoms"),
    ("add m photos -o", "x.fewatoms"),
    *(("predict m photos nowhere.png -o", name) for name in ("x.csv", "x.jsonl", "x.txt")),
    ("export m -o", "x.onnx"),
    ("evaluate m new --report", "x.html"),
    ("audit photos --report", "x.html"),
    *((f"{COMPARE} -o", f"x.{suffix}") for suffix in ("csv", "json", "md", "tex", "txt")),
    (f"{COMPARE} --save-splits", "x.json"),
    (f"{COMPARE} --save-predictions", "x.csv"),
    *((f"{COMPARE} --plot", f"x.{suffix}") for suffix in ("png", "svg", "pdf")),
]


@pytest.fixture(autouse=True)
def model(run, make_folder):
    make_folder(classes=("-1", "=down"))
    make_folder("new", classes=("-1", "=down"), seed=1)
    assert run("train photos -o m --method crc").code == 0


@pytest.mark.parametrize(("line", "name"), WRITERS)
def test_a_command_replaces_its_own_output_and_no_other(run, line, name):
    (path := Path(name)).write_text("path,label\na.png,cep\n")
    assert "would be lost" in run(line, name).err
    assert path.read_text() == "path,label\na.png,cep\n"
    path.write_text("")
    run(line, name)
    first = path.stat()
    assert first.st_size
    run(line, name)
    assert path.stat().st_ino != first.st_ino
    assert {each.name for each in Path().iterdir()} == {"photos", "new", "m", name}


def test_another_archive_is_no_model(run):
    with zipfile.ZipFile("photos.zip", "w") as archive:
        archive.writestr("manifest.json", "{}")
    assert "would be lost" in run("train photos -o photos.zip").err


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("x.csv", ".png,-1,", ".png,'=down,"),
        ("x.csv", "nowhere.png,,", "nowhere.png,cep,"),
        ("x.csv", ",unsure\n", ",unsure,checked\n"),
        ("x.csv", ",false,,", ",false,blurred,"),
        ("x.jsonl", '"label": "-1"', '"label": "=down"'),
    ],
)
def test_predictions_that_a_person_has_corrected_are_kept(run, name, old, new):
    run("predict m photos nowhere.png -o", name)
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(corrected := text.replace(old, new, 1))
    assert "would be lost" in run("predict m photos -o", name).err
    assert Path(name).read_text() == corrected


@pytest.mark.parametrize(
    "line",
    [
        "export m -o c.html",
        "export m -o c.fewatoms",
        "train photos -o c.csv",
        "add m new -o c.ONNX",
        "predict m photos -o c.jpg",
        "predict m photos -o c.xlsx",
        "predict m photos -o c.json",
        "audit photos --report c.pdf",
        f"{COMPARE} --save-splits c.csv",
    ],
)
def test_a_name_for_another_kind_of_file_is_refused(run, line):
    result = run(line)
    assert result.code
    assert line.split()[-1] in result.err
    assert {each.name for each in Path().iterdir()} == {"photos", "new", "m"}


def test_a_file_that_another_run_is_writing_is_refused_until_that_run_is_killed(run):
    program = (
        "from pathlib import Path; from fewatoms._runtime.atomic import atomic_write, locked\n"
        "with locked(Path('x.csv'), print), atomic_write(Path('x.csv')): print(); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", program], **pipes) as other:
        other.stdout.readline()
        refused = run("predict m photos -o x.csv")
        other.kill()
    assert (refused.code, "Another run is writing x.csv" in refused.err) == (1, True)
    assert run("predict m photos -o x.csv").code == 0
    assert {each.name for each in Path().iterdir()} == {"photos", "new", "m", "x.csv"}


def test_an_add_in_place_waits_and_builds_on_the_other(run, make_folder, monkeypatch):
    is_claimed, is_waiting = threading.Event(), threading.Event()
    monkeypatch.setattr("fewatoms.cli._guard.notice", lambda message: is_waiting.set())
    other_model = fewatoms.load("m").add(make_folder("first", classes=["first"], seed=2))
    make_folder("second", classes=["second"], seed=3)

    def other_add():
        with claimed_output(Path("m"), [], "model"):
            is_claimed.set()
            is_waiting.wait(30)
            other_model.save("m")

    (other := threading.Thread(target=other_add)).start()
    is_claimed.wait(30)
    assert run("add m second -o m").code == 0
    other.join()
    assert {"first", "second"} < set(fewatoms.load("m").classes)


def test_a_lock_excludes_others_though_its_file_comes_and_goes():
    (path := Path("count")).write_text("0")

    def count():
        for _ in range(25):
            with locked(path, lambda: None):
                path.write_text(str(int(path.read_text()) + 1))

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert path.read_text() == "100"


@pytest.mark.parametrize(("form", "shown"), [("table", " >99%"), ("csv", ",0.9999,")])
def test_no_prediction_is_printed_as_certain(form, shown):
    certain = Prediction("a", "cep", 1.0, plausible=["cep"])
    PredictionWriter(OutputFormat(form), text := io.StringIO()).write([certain])
    assert shown in text.getvalue()


@pytest.mark.parametrize(
    "line",
    [
        "train photos -o n --method crc",
        "train photos -o n --method dpl --embed-thumbnails",
        "add m new -o n",
        "export m -o n",
    ],
)
def test_a_file_that_holds_images_says_so_once(run, line):
    assert run(line).err.count("sharing it shares") == 1
