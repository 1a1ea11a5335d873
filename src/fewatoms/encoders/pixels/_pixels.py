"""Pixels as vectors."""

import math
from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Floats, Shape, unit_rows
from fewatoms.encoders._base import Features
from fewatoms.encoders.pixels._contrast import contrast_planes

_NEARLY_BLACK = 0.02


@dataclass(frozen=True)
class PixelFeatures(Features):
    """Flattens images. With ``contrast_radius``, it normalises their local contrast first.

    Methods scale a row to unit length, which loses brightness and leaves nothing of black. With
    ``n_bands``, a row ends in that many columns that say how bright the image is.
    """

    contrast_radius: float | None
    n_bands: int = 0
    band_weight: float = 0.0  # the length of those columns, if the pixels' length is 1

    keeps_pixels = True

    def __post_init__(self) -> None:
        if self.n_bands < 0 or self.n_bands == 1 or self.band_weight < 0:
            raise ValueError("brightness needs two bands or none, and a weight from 0")

    def __str__(self) -> str:
        pixels = "contrast-normalised pixels" if self.contrast_radius else "pixels"
        return f"{pixels} and brightness" if self.n_bands else pixels

    def n_features(self, sample_shape: Shape) -> int:
        return math.prod(sample_shape) + self.n_bands

    def encode(self, samples: Floats) -> Floats:
        """(n, h, w, c) images in 0-1 become rows. Rows stay as they are."""
        planes = samples
        if self.contrast_radius and samples.ndim == 4:
            planes = contrast_planes(samples, self.contrast_radius)
        rows = planes.reshape(len(samples), -1)
        return self.with_bands(rows, brightness(samples)) if self.n_bands else rows

    def with_bands(self, rows: Floats, levels: Floats) -> Floats:
        """Flattened images, each followed by the bands for its level of ``brightness``."""
        # The floor gives a black image a direction, and one near it to a dark frame's noise.
        lengths = math.sqrt(rows.shape[1]) * (self.band_weight * brightness(rows) + _NEARLY_BLACK)
        return np.concatenate([rows, lengths * _bands(levels, self.n_bands)], axis=1)

    def planes_of(self, row: Floats, sample_shape: Shape) -> Floats:
        """A row's pixels in the shape of an image."""
        return row[: math.prod(sample_shape)].reshape(sample_shape)


def brightness(samples: Floats) -> Floats:
    """(n, 1): the root mean square of each sample's values."""
    rows = samples.reshape(len(samples), -1)
    levels: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows) / rows.shape[1])[:, None]
    return levels


def _bands(levels: Floats, count: int) -> Floats:
    """Unit rows that peak at each level's place between black and white, on a scale of ratios.

    Levels far apart get rows at right angles. With one constant column instead, every level would
    lie in one plane, which the images of any class would span.
    """
    black, white = math.log(_NEARLY_BLACK), math.log(1 + _NEARLY_BLACK)
    places = (np.log(np.minimum(levels, 1) + _NEARLY_BLACK) - black) / (white - black)
    gaps = (count - 1) * places - np.arange(count, dtype=np.float32)
    # The cut keeps out denormal numbers, which would slow the products.
    return unit_rows(np.maximum(np.exp(-np.square(gaps) / 2) - 1e-3, 0))
