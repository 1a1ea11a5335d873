import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from fewatoms import InputError
from fewatoms.data import holds_many, read_labelled, sample_array


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))


def pack(*names, **contents):
    with zipfile.ZipFile("d.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in ({name: name for name in names} | contents).items():
            archive.writestr(name, content)


def read(path="d.zip"):
    return read_labelled(path, usual_part="train")


def test_a_zip_reads_as_its_folder_under_its_own_name():
    pack("w/train/ant/a.jpg", "w\\train\\cèpe\\b.jpg", "w/test/ant/c.jpg", "__MACOSX/w/._a.jpg")
    for path in ("d.zip", "d.zip/w/train"):
        dataset = read(path)
        assert holds_many(Path(path))
        assert (dataset.source, dataset.labels.tolist()) == (str(Path(path)), ["ant", "cèpe"])
        assert Path(dataset.names[0]) == Path("d.zip/w/train/ant/a.jpg")
        assert dataset.samples[0].read_text() == "w/train/ant/a.jpg"
    assert read().short_names().tolist() == ["w/train/ant/a.jpg", "w/train/cèpe/b.jpg"]
    assert sample_array(["d.zip/w/test/ant/c.jpg"])[0].read_text() == "w/test/ant/c.jpg"
    assert len(list(Path("scratch").iterdir())) == 1


def test_utf8_names_without_their_flag():
    pack("cXXpe/a.jpg")
    Path("d.zip").write_bytes(Path("d.zip").read_bytes().replace(b"cXXpe", "cèpe".encode()))
    assert read().labels.tolist() == ["cèpe"]


def test_tables_in_a_zip_and_about_a_zip():
    pack("train/1.jpg", **{"train.csv": "id,label\n1,ant\n"})
    with pytest.raises(InputError, match=r"^d.zip has no subfolder.* as in d.zip.train.csv"):
        read()
    Path("out.csv").write_text("input,label\nd.zip/train/1.jpg,ant\n")
    for path in ("d.zip/train.csv", "out.csv"):
        assert read(path).samples[0].read_text() == "train/1.jpg"
        assert Path(read(path).names[0]) == Path("d.zip/train/1.jpg")


@pytest.mark.parametrize(
    ("name", "message"),
    [("../../a.jpg", "leads out"), ("x\\..\\..\\a.jpg", "leads out"), ("ant\\a.jpg", "twice")],
)
def test_a_member_cannot_escape_or_replace(tmp_path, name, message):
    pack("ant/a.jpg", name)
    with pytest.raises(InputError, match=message):
        read()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["d.zip", "scratch"]


def test_absolute_names_and_links_stay_inside(tmp_path):
    link = zipfile.ZipInfo("ant/link.jpg")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile("d.zip", "w") as archive:
        archive.writestr(link, str(tmp_path / "d.zip"))
        archive.writestr(f"{tmp_path}/bee/a.jpg", "")
    assert all(path.resolve().is_relative_to(tmp_path / "scratch") for path in read().samples)
    assert not Path("bee").exists()


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_MEMBERS"])
def test_limits(monkeypatch, limit):
    pack("ant/a.jpg", "bee/a.jpg")
    monkeypatch.setattr(f"fewatoms.data._zips.{limit}", 1)
    with pytest.raises(InputError, match="the limit is"):
        read()
    assert not list(Path("scratch").iterdir())


def test_a_damaged_zip():
    Path("d.zip").write_text("hello")
    with pytest.raises(InputError, match=r"Cannot unpack d.zip"):
        read()


def test_nothing_outlasts_the_process(tmp_path):
    pack("ant/a.jpg")
    code = (
        "from fewatoms.data import read_labelled as r; print(*r('d.zip', usual_part='all').samples)"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    used = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert used.startswith(environment["TMPDIR"])
    assert not list(Path("scratch").iterdir())
