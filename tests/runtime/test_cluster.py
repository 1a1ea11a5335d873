"""Against a scheduler and two workers, as processes on loopback."""

import json
import os
import socket
import subprocess
import sys
from itertools import chain
from typing import NamedTuple

import pytest
from distributed import Client, WorkerPlugin

import fewatoms
from fewatoms.encoders import PlainEncoder
from fewatoms.encoders.pretrained import PretrainedEncoder


class Cluster(NamedTuple):
    address: str
    workers: list


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    # With no cache, a worker must really encode.
    environment = os.environ | {"FEWATOMS_CACHE": os.devnull, "OMP_NUM_THREADS": "1"}

    def start(line):
        local = "--scheduler-file address --host 127.0.0.1 --dashboard-address 127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *f"{line} {local} --no-dashboard".split()]
        processes.append(subprocess.Popen(command, cwd=folder, env=environment))

    try:
        for line in ("scheduler --port 0", *["worker --nthreads 1 --no-nanny"] * 2):
            start(line)
        with Client(scheduler_file=str(folder / "address"), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield Cluster(json.loads((folder / "address").read_text())["address"], processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch, tmp_path):
    for encoder in (PlainEncoder, PretrainedEncoder):
        monkeypatch.setattr(encoder, "chunk_size", 4)
    monkeypatch.chdir(tmp_path)


def test_training_gives_the_same_file(cluster, make_photos, tiny_network, tmp_path):
    make_photos()
    for name, scheduler in (("there", cluster.address), ("here", None)):
        fewatoms.train("photos", encoder=tiny_network, scheduler=scheduler).save(name)
    assert (tmp_path / "there").read_bytes() == (tmp_path / "here").read_bytes()


def test_comparing_gives_the_same_predictions(cluster, digits):
    options = {"methods": ["src", "dpl"], "repeats": 2, "resume": False}
    there, here = (
        fewatoms.compare(*digits[:2], scheduler=each, **options) for each in (cluster.address, None)
    )
    assert there.predictions() == here.predictions()
    assert len(here.predictions()) > 300


def test_a_file_that_only_the_workers_lack_stops_the_run(cluster, make_folder):
    model = fewatoms.train(folder := make_folder(), method="dpl")
    if not os.path.isdir("/proc/self"):  # noqa: PTH112
        pytest.skip("needs a path that differs between processes")
    with pytest.raises(fewatoms.InputError, match="A worker cannot read"):
        model.predict(f"/proc/self/cwd/{folder.name}", scheduler=cluster.address)


def test_no_scheduler_is_a_message(make_folder, monkeypatch):
    monkeypatch.setattr("fewatoms._runtime.dask._CONNECT_SECONDS", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(fewatoms.InputError, match="Cannot reach a Dask scheduler"):
            fewatoms.train(make_folder(), method="dpl").predict("photos", scheduler=address)


def test_predictions_are_the_same_when_a_worker_is_killed(cluster, make_photos, tiny_network):
    model = fewatoms.train(make_photos(), encoder=tiny_network)
    (make_photos("new", per_class=40, seed=1) / "b/bad.jpg").touch()
    inputs = ["new", "missing.npz", "photos"]
    with Client(cluster.address) as client:
        client.register_plugin(WorkerPlugin(), name="fewatoms-of-a-killed-run")
    batches = model.predict_batches(inputs, scheduler=cluster.address)
    first = next(batches)
    cluster.workers[0].kill()
    assert list(chain(first, *batches)) == model.predict(inputs)
    with Client(cluster.address) as client:
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert ["fewatoms" in str(names) for names in plugins.values()] == [False]


def test_without_dask_the_extra_is_named(monkeypatch, digits):
    monkeypatch.setitem(sys.modules, "fewatoms._runtime.dask", None)
    with pytest.raises(fewatoms.InputError, match=r"needs Dask.*\[cluster\]"):
        fewatoms.compare(*digits[:2], methods=["crc"], resume=False, scheduler="tcp://127.0.0.1:1")
