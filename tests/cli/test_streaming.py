import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import fewatoms
from fewatoms.encoders import PlainEncoder
from fewatoms.model import Model


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(PlainEncoder, "chunk_size", 5)


@pytest.fixture
def interrupt(monkeypatch, run):
    def call(line):
        whole = Model.predict_batches

        def two_batches(*arguments, **options):
            batches = whole(*arguments, **options)
            yield from (next(batches), next(batches))
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(Model, "predict_batches", two_batches)
            assert run(line).code == 130

    return call


def test_results_come_before_the_inputs_end(trained):
    paths, taken = sorted(Path("photos").glob("*/*")), []
    endless = (taken.append(n) or paths[n % 12] for n in range(10**9))
    model = fewatoms.load("m")
    assert len(next(model.predict_batches(endless))) == len(taken) == 5
    assert [each.input for each in model.predict("photos")] == list(map(str, paths))


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_resuming_from_any_byte_loses_and_doubles_nothing(run, trained, name):
    shutil.copy(min(Path("photos/down").iterdir()), 'photos/down/=a,"b"\n.png')
    Path("photos/across/00bad.png").touch()
    assert run("predict m photos missing.npz -o", name).code == 1
    whole, partial = Path(name).read_bytes(), Path(f"{name}.partial")
    names = [line[:30] for line in whole.splitlines()]
    for length in [*range(0, len(whole), len(whole) // 25), whole.index(b"\n") + 1, len(whole)]:
        partial.write_bytes(whole[:length])
        result = run("predict m photos missing.npz --resume -o", name)
        assert (result.code, "Classified 13 of 15" in result.err) == (1, True)
        assert [line[:30] for line in Path(name).read_bytes().splitlines()] == names
        assert not partial.exists()


def test_an_interrupted_run_leaves_the_old_output_and_its_own_rows(run, trained, interrupt):
    run("predict m photos/down -o out.csv")
    old = Path("out.csv").read_text()
    interrupt("predict m photos -o out.csv")
    assert Path("out.csv").read_text() == old
    assert len(Path("out.csv.partial").read_text().splitlines()) == 11
    assert "after the 10" in run("predict m photos -o out.csv --resume").err
    assert Path("out.csv").read_text() == run("predict m photos --format csv").out
    assert sorted(map(str, Path().iterdir())) == ["m", "out.csv", "photos"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("other photos", "another model"),
        ("m photos/down", "where the inputs now have"),
        ("m photos/across", "more rows"),
        ("m photos --format jsonl", "is not jsonl"),
        ("m photos --image-shape 20x24", "--image-shape"),
    ],
)
def test_resuming_another_run_is_refused(run, trained, interrupt, line, message):
    assert run("train photos -o other --method crc").code == 0
    interrupt("predict m photos -o out.csv")
    before = Path("out.csv.partial").read_bytes()
    assert message in run(f"predict {line} -o out.csv --resume").err
    assert Path("out.csv.partial").read_bytes() == before


def test_a_run_that_classifies_nothing_costs_no_earlier_rows(run, trained, interrupt):
    interrupt("predict m photos -o out.csv")
    assert run("predict m mistyped -o out.csv").code == 1
    assert "after the 10" in run("predict m photos -o out.csv --resume").err


def test_resuming_refuses_a_changed_file_only_if_its_row_is_written(run, trained, interrupt):
    first, *_, last = sorted(Path("photos").glob("*/*"))
    interrupt("predict m photos -o out.csv")
    last.write_bytes(first.read_bytes())
    assert run("predict m photos -o out.csv --resume").code == 0
    interrupt("predict m photos -o out.csv")
    status = first.stat()
    first.write_bytes(first.read_bytes()[::-1])
    os.utime(first, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert f"{first} has changed" in run("predict m photos -o out.csv --resume").err
    Path(".out.csv.partial-model").unlink()
    assert f"{first} is newer" in run("predict m photos -o out.csv --resume").err


def test_resuming_twice_refuses_a_changed_array(run, trained, interrupt, stripes):
    images, _ = stripes([15, 15], (20, 24, 3))
    np.savez("q.npz", images=images)
    interrupt("predict m q.npz -o out.csv")
    interrupt("predict m q.npz -o out.csv --resume")
    assert len(Path("out.csv.partial").read_text().splitlines()) == 21
    np.savez("q.npz", images=images[::-1])
    assert "q.npz[0] has changed" in run("predict m q.npz -o out.csv --resume").err
