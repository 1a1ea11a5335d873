"""Pixels as vectors."""

import math
from dataclasses import dataclass

from fewatoms._arrays import Floats
from fewatoms.encoders._contrast import contrast_planes
from fewatoms.encoders._layers import Shape


@dataclass(frozen=True)
class PixelEncoder:
    """Flattens images. With ``contrast_radius``, it normalises their local contrast first."""

    contrast_radius: float | None

    def __str__(self) -> str:
        return "contrast-normalised pixels" if self.contrast_radius else "pixels"

    def n_features(self, sample_shape: Shape) -> int:
        return math.prod(sample_shape)

    def on(self, device: str) -> "PixelEncoder":
        """There is no network to move."""
        return self

    def encode(self, samples: Floats) -> Floats:
        """(n, h, w, c) images in 0-1 become rows. Rows stay as they are."""
        if self.contrast_radius and samples.ndim == 4:
            samples = contrast_planes(samples, self.contrast_radius)
        return samples.reshape(len(samples), -1)
