"""Running a job alone in a process, for its peak memory and under a time limit."""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["fewatoms.classifiers", "fewatoms.model"])
# Linux's count of a child's peak starts from its parent's, unless it is read like this.
_REPORT_PEAK = """
import atexit, os, pathlib, runpy
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: pathlib.Path(os.environ["PEAK_FILE"]).write_text(status.read_text()))
runpy.run_module("fewatoms", run_name="__main__")
"""


class Finished(NamedTuple):
    seconds: float
    peak_bytes: int
    first_line_seconds: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_bytes / 1e6:,.0f} MB"


def _peak_bytes(status: str) -> int:
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def _work(job: Callable[[], Any], pipe: Connection) -> None:
    pipe.send((job(), _peak_bytes(Path("/proc/self/status").read_text())))


def alone(job: Callable[[], Any], limit: float = 3600) -> tuple[Any, int] | None:
    """The job's result and peak memory, or None if it took longer than ``limit`` seconds."""
    ours, theirs = _context.Pipe()
    (process := _context.Process(target=_work, args=(job, theirs))).start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(limit) else None
    finally:
        process.kill()
        process.join()


def command(*arguments: object, **environment: str) -> Finished:
    """``fewatoms`` as a whole process."""
    with NamedTemporaryFile("r") as peak, NamedTemporaryFile("r") as errors:
        started = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-c", _REPORT_PEAK, *map(str, arguments)],
            env=os.environ | environment | {"PEAK_FILE": peak.name},
            stdout=subprocess.PIPE,
            stderr=Path(errors.name).open("w"),
            text=True,
        ) as process:
            first = process.stdout.readline()
            first_seconds, output = time.perf_counter() - started, first + process.stdout.read()
        seconds = time.perf_counter() - started
        if process.returncode:
            raise RuntimeError(errors.read())
        return Finished(seconds, _peak_bytes(peak.read()), first_seconds, output)
