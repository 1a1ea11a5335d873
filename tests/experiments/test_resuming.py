"""A kept row is used only if running again would give the same."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import fewatoms
from fewatoms._runtime import Runtime
from fewatoms.data import read_labelled
from fewatoms.experiments import _benchmark, _provenance
from fewatoms.experiments._baselines import FINE_TUNED
from fewatoms.experiments._benchmark import Benchmark
from fewatoms.experiments._splits import Split
from fewatoms.experiments._trial import MethodConfig
from fewatoms.model.training import EncoderOptions, Planner

X, Y = np.eye(3)[np.arange(30) % 3] + np.arange(30)[:, None] / 100, np.arange(30) % 3
SCRIPT = """
import numpy as np, fewatoms
y = np.arange(30) % 3
X = np.eye(3)[y] + np.arange(30)[:, None] / 100
print(fewatoms.compare(X, y, methods=["nearest"], yardsticks=False, repeats=1, notify=print)
    .rows()[0].accuracy)
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWATOMS_CACHE", str(tmp_path / "cache"))


def is_resumed(**options):
    notices = []
    fewatoms.compare(
        X, Y, methods=["crc"], yardsticks=False, repeats=1, notify=notices.append, **options
    )
    return "kept from an earlier run" in " ".join(notices)


def test_an_edited_method_is_run_again(tmp_path):
    copy = shutil.copytree(Path(fewatoms.__file__).parent, tmp_path / "fewatoms")

    def run():
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()

    assert run()[-1] == "1.0"
    assert "kept from an earlier run" in run()[-2]
    method = copy / "experiments/_baselines.py"
    method.write_text(method.read_text().replace("return np.stack([(q", "return -np.stack([(q"))
    assert run()[-1] == "0.0"


def test_source_edited_under_a_running_process_passes_for_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(_provenance, "_PACKAGE", tmp_path)
    (tmp_path / "method.py").write_text("alpha = 1")
    digests = []
    for changed in (1, 2, time.time() + 1):
        os.utime(tmp_path / "method.py", (changed, changed))
        digests.append(_provenance.source_digest())
    assert digests[0] == digests[1] != digests[2]


def test_another_seed_device_or_library_is_run_again(monkeypatch):
    assert [is_resumed(), is_resumed()] == [False, True]
    assert not is_resumed(seed=1)
    assert not is_resumed(device="cpu")
    assert ("numpy", np.__version__) in _provenance.library_versions()
    monkeypatch.setattr(_benchmark, "library_versions", lambda: [("numpy", "99")])
    assert not is_resumed()


def test_a_row_that_other_code_made_is_not_kept(monkeypatch):
    with monkeypatch.context() as patch:
        digests = iter([_provenance.source_digest(), "a worker's"])
        patch.setattr(_benchmark, "source_digest", digests.__next__)
        assert not is_resumed()
    assert not is_resumed()


def test_a_fine_tuned_networks_folder_is_part_of_its_key(tiny_network, tmp_path, stripes):
    folder = shutil.copytree(tiny_network, tmp_path / "network")
    dataset, rows = read_labelled(*stripes([2, 2], (8, 8)), usual_part="all"), np.arange(4)
    planner = Planner(dataset, 0, Runtime("cpu", progress=False))
    benchmark = Benchmark(planner, EncoderOptions("pixels"), "auto", resume=True)
    config = MethodConfig("tuned", FINE_TUNED, {"network": str(folder)})
    trial = benchmark._trial(config, benchmark.readings, rows)
    split = Split(rows[:2], rows[:0], rows[2:], 0, None)
    before = trial.key(split, "")
    assert trial.key(split, "") == before
    (folder / "model.safetensors").write_bytes(b"other weights")
    assert trial.key(split, "") != before
