import sys
from typing import NamedTuple

import pytest

from fewatoms.cli import main


class Run(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(line, *arguments):
        monkeypatch.setattr(sys, "argv", ["fewatoms", *line.split(), *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Run(stopped.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def trained(run, make_folder):
    make_folder()
    assert run("train photos -o m --method src").code == 0
