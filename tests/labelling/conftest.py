import shutil
from pathlib import Path

import numpy as np
import pytest

import fewatoms


@pytest.fixture(scope="session")
def original_pile(tmp_path_factory, photo):
    """48 photos in classes of 24, 18 and 6. A file's name starts with its class."""
    folder, rng = tmp_path_factory.mktemp("pile"), np.random.default_rng(0)
    for index, label in enumerate("aaaabbbc" * 6):
        photo("abc".index(label), rng).save(folder / f"{label}{index:02}.jpg", quality=95)
    return folder


@pytest.fixture
def pile(original_pile, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(original_pile, "pile"))


@pytest.fixture
def open_job(pile, tiny_network):
    return lambda **options: fewatoms.Labelling(pile, "labels.csv", encoder=tiny_network, **options)


@pytest.fixture
def answer():
    """Answers so many questions truly, and returns them."""

    def some(job, count):
        asked = []
        for _ in range(count):
            asked += job.suggest()
            job.answer(asked[-1].input, Path(asked[-1].input).name[0])
        return asked

    return some
