import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter
from scipy.signal import correlate2d

from fewatoms.encoders.learned import Layer
from fewatoms.encoders.learned._network import Network
from fewatoms.encoders.learned._warp import warp
from fewatoms.encoders.pixels import PixelFeatures, Whitening
from fewatoms.encoders.pixels._edges import edge_maps


def test_contrast_matches_the_formula_with_scipys_blur(rng):
    image = rng.random((18, 32))

    def blur(values):
        smooth = [
            gaussian_filter(v, 6, mode="constant", truncate=8) for v in (values, 1 + 0 * values)
        ]
        return smooth[0] / smooth[1]

    x = (image - image.mean()) / (image.std() + 2 / 255)
    x -= blur(x)
    v = np.sqrt(blur(x * x))
    found = PixelFeatures(6 / 24).encode(image[None, :, :, None].astype(np.float32))
    assert_allclose(found[0], (2 * x / (v + v.mean() + 0.001)).ravel(), atol=1e-4)


def test_contrast_ignores_exposure_and_leaves_a_flat_image_flat(rng):
    images, encoder = rng.random((2, 16, 16, 1), np.float32), PixelFeatures(0.1)
    assert_allclose(encoder.encode(0.3 * images + 0.5), encoder.encode(images), atol=0.01)
    assert np.abs(encoder.encode(np.full_like(images, 0.7))).max() < 0.01


@pytest.mark.parametrize("shape", [(200, 6), (5, 6)])
def test_whitening_scales_each_direction_by_its_variance(rng, shape):
    vectors, queries = rng.normal(size=shape) * [9, 5, 3, 2, 1, 1], rng.normal(size=(4, 6))
    variances, axes = np.linalg.eigh(np.cov(vectors.T))
    scales = (1 + variances / variances.mean()) ** -0.25
    expected = (queries - vectors.mean(axis=0)) @ axes * scales @ axes.T
    assert_allclose(Whitening.fit(vectors, np.ones(6))(queries), expected, atol=0.01)


@pytest.mark.parametrize(("kernel", "margins"), [(5, (1, 2)), (3, (0, 1))])
def test_tensorflows_padding_and_its_transpose(rng, kernel, margins):
    def layer(operation, side):
        layers = [Layer(operation, 1, kernel, stride=2, pad_end=True)]
        return Network(layers, (1, side, side), torch.Generator().manual_seed(0)).requires_grad_(
            False
        )

    down, up = layer("conv", 8), layer("deconv", 4)
    image, small = (torch.tensor(rng.random((1, 1, n, n), np.float32)) for n in (8, 4))
    expected = correlate2d(np.pad(image[0, 0], margins), down[0].weight[0, 0], "valid")[::2, ::2]
    assert_allclose(down(image)[0, 0], expected, atol=1e-6)
    assert_allclose((down(image) * small).sum(), (image * up(small)).sum(), atol=1e-5)


def test_a_warp_shifts_by_half_sides_and_repeats_the_border():
    image = torch.arange(8.0).expand(1, 1, 4, 8)
    shifted = warp(image, torch.tensor([[[0, 0, 0.5], [0, 0, 0]]]))
    assert_allclose(shifted[0, 0, 0], [2, 3, 4, 5, 6, 7, 7, 7], atol=1e-5)


@pytest.mark.parametrize("direction", range(8))
def test_edge_maps_peak_in_the_gradients_direction_whatever_its_sign(direction):
    rows, columns = np.indices((1, 18, 24), np.float32)[1:]
    angle = direction * np.pi / 8
    ramp = (np.cos(angle) * columns + np.sin(angle) * rows).astype(np.float32)
    maps = edge_maps(ramp)
    assert maps.shape == (1, 8, 5, 6)
    assert (maps[0, :, 1:-1, 1:-1].argmax(axis=0) == direction).all()
    assert_allclose(edge_maps(-3 * ramp), maps, atol=1e-3)
