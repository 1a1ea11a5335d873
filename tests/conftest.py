import json
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from fewatoms.cli import main


def pytest_configure(config):
    # pytest-xdist's workers inherit this. With a core each, further threads would only spin.
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture
def two_threads():
    """For a test of work that is shared among threads, as it is not under pytest-xdist."""
    with threadpool_limits(2, "blas"):
        yield


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWATOMS_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def digits():
    """(training images, their labels, test images, their labels), as 8×8 uint8."""
    bunch = load_digits()
    order = np.random.default_rng(0).permutation(len(bunch.target))
    images, labels = np.rint(bunch.images[order] * 255 / 16).astype(np.uint8), bunch.target[order]
    return images[:200], labels[:200], images[200:500], labels[200:500]


@pytest.fixture(scope="session")
def stripes():
    """Makes noisy images whose class is the direction of their stripes."""

    def make(class_sizes, shape, seed=0):
        rng = np.random.default_rng(seed)
        labels = rng.permutation(np.repeat(np.arange(len(class_sizes)), class_sizes))
        angles = np.pi * labels[:, None, None] / len(class_sizes)
        rows, columns = np.indices(shape[:2])
        phases = rng.uniform(0, 1, angles.shape)
        waves = np.sin(0.8 * (rows * np.cos(angles) + columns * np.sin(angles)) + phases)
        waves = waves.reshape(len(labels), *shape[:2], *(1,) * (len(shape) - 2))
        noise = rng.normal(0, 12, (len(labels), *shape))
        return np.clip(128 + 80 * waves + noise, 0, 255).astype(np.uint8), labels

    return make


@pytest.fixture
def make_folder(tmp_path, stripes):
    """Writes a folder of striped PNG files with one subfolder for each class."""

    def make(name="photos", classes=("across", "down"), per_class=6, seed=0):
        images, labels = stripes([per_class] * len(classes), (20, 24, 3), seed)
        for index, (image, label) in enumerate(zip(images, labels, strict=True)):
            path = tmp_path / name / classes[label] / f"{index:02}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path)
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def photo():
    """Makes a smooth random picture, tinted by its class."""

    def make(label, rng, size=(120, 90)):
        tint = 60 * np.cos(2.1 * np.arange(3) + 1.5 * label)
        coarse = np.clip(128 + tint + rng.normal(0, 25, (6, 8, 3)), 0, 255).astype(np.uint8)
        return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)

    return make


@pytest.fixture
def make_photos(tmp_path, photo):
    def make(name="photos", classes="abc", per_class=6, seed=0):
        rng = np.random.default_rng(seed)
        for label in classes:
            (tmp_path / name / label).mkdir(parents=True, exist_ok=True)
            for index in range(per_class):
                path = tmp_path / name / label / f"{seed}-{index:02}.jpg"
                photo("abcd".index(label), rng).save(path, quality=95)
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def tiny_network(tmp_path_factory):
    """A folder with a small transformer of random weights, in timm's layout."""
    import timm
    import torch
    from safetensors.torch import save_file

    folder = tmp_path_factory.mktemp("encoders") / "tiny"
    folder.mkdir()
    shape = {"depth": 2, "img_size": 64, "patch_size": 8}
    torch.manual_seed(0)
    save_file(timm.create_model("test_vit", **shape).state_dict(), folder / "model.safetensors")
    about = {"input_size": [3, 64, 64], "mean": [0.5] * 3, "std": [0.25] * 3, "license": "mit"}
    about |= {"classifier": "head", "first_conv": "patch_embed.proj", "num_classes": 1000}
    config = {"architecture": "test_vit", "model_args": shape, "pretrained_cfg": about}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(scope="session")
def real_data():
    """The benchmarks' data folder, which is not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FEWATOMS_DATA", default))
    if not folder.is_dir():
        pytest.skip("set FEWATOMS_DATA to the folder described in docs/results.md")
    return folder


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, with a pretend webcam."""
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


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
