"""What the plain install does. ``.ci/plain-install`` also tries a real one."""

import numpy as np
import pytest

import fewatoms
from fewatoms import InputError
from fewatoms._runtime import device
from fewatoms.model import assessment


@pytest.fixture(autouse=True)
def no_torch(monkeypatch):
    monkeypatch.setattr(device, "find_spec", lambda name: None)


def test_auto_takes_edge_maps_where_pixels_mislead(rng, monkeypatch):
    """Stripes of either sign and any phase, which no mixture of a few images rebuilds."""
    labels = np.arange(120) % 3
    angles, (rows, columns) = np.pi * labels[:, None, None] / 3, np.indices((32, 32))
    along = rows * np.cos(angles) + columns * np.sin(angles)
    waves = np.sin(rng.uniform(0.4, 1.6, angles.shape) * along + rng.uniform(0, 7, angles.shape))
    images = np.clip(128 + 30 * waves + rng.normal(0, 12, waves.shape), 0, 255).astype(np.uint8)
    monkeypatch.setattr("fewatoms.model.training._usual_plans._MOST_SMALL_IMAGES", 0)
    model = fewatoms.train(images[:24], labels[:24])
    on_pixels = fewatoms.train(images[:24], labels[:24], encoder="pixels")
    assert "edge maps" in str(model.encoder)
    assert model.evaluate(images[24:], labels[24:]).accuracy > 0.95
    assert on_pixels.evaluate(images[24:], labels[24:]).accuracy < 0.9
    assert any("'.[torch]'" in line for line in assessment(on_pixels))


@pytest.mark.parametrize(
    "options", [{"method": "dsdl"}, {"adapt": True}, {"encoder": "autoencoder"}]
)
def test_what_needs_the_extra_says_so_before_reading(make_folder, options):
    next((folder := make_folder()).glob("*/*")).write_text("no image")
    with pytest.raises(InputError, match=r"needs the extra 'torch'.*pip install '.\[torch\]'"):
        fewatoms.train(folder, **options)


def test_compare_leaves_out_the_deep_methods_and_says_so(stripes):
    notices = []
    rows = fewatoms.compare(*stripes([6, 6], (6, 6)), repeats=1, notify=notices.append).rows()
    assert [row.method for row in rows if row.error or row.method.startswith("ds")] == []
    assert len(rows) > 20
    assert "Leaving out dsrc, dsrc-supervised, dsc-src, dsdl" in notices[0]


def test_the_demo_uses_src(run):
    done = run("demo")
    assert "src: accuracy 9" in done.out
    assert "'.[torch]'" in done.err
