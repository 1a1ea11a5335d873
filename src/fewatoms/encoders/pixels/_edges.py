"""Edge maps: where an image's edges are and which way they run, whatever their lighting or sign."""

from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Floats, Shape
from fewatoms._runtime.threads import blocks, parallel_map
from fewatoms.encoders._base import Features
from fewatoms.encoders.pixels._contrast import CONTRAST_RADIUS, local_contrast
from fewatoms.encoders.pixels._whitening import Whitening

_DIRECTIONS = 8
_CELL = 4
_CELL_SIGMA = 1.3


@dataclass(frozen=True, eq=False)
class EdgeFeatures(Features):
    """Whitened edge maps of the contrast-normalised image."""

    contrast_radius: float
    whitening: Whitening

    @classmethod
    def fit(cls, images: Floats) -> "EdgeFeatures":
        maps = edge_maps(local_contrast(images, CONTRAST_RADIUS))
        return cls(CONTRAST_RADIUS, Whitening.fit_maps(maps.reshape(len(maps), -1), maps.shape[1:]))

    def __str__(self) -> str:
        return "edge maps"

    def n_features(self, sample_shape: Shape) -> int:
        return (
            _DIRECTIONS * len(_cell_weights(sample_shape[0])) * len(_cell_weights(sample_shape[1]))
        )

    def encode(self, samples: Floats) -> Floats:
        maps = edge_maps(local_contrast(samples, self.contrast_radius))
        return self.whitening(maps.reshape(len(maps), -1))


def edge_maps(grey: Floats) -> Floats:
    """For (n, h, w) images, the edge strength in 8 directions in each 4×4 cell, channels first.

    Each image's maps have a mean square of one, unless it is flat.
    """
    pooled = parallel_map(lambda rows: cell_means(_edges(grey[rows])), blocks(len(grey), 32))
    energy: Floats = np.concatenate(pooled)
    energy /= np.maximum(energy.mean(axis=(1, 2, 3), keepdims=True), 1e-3)
    return np.sqrt(energy)


def cell_means(planes: Floats) -> Floats:
    """Gaussian means over the cells of the last two axes."""
    return _cell_weights(planes.shape[-2]) @ planes @ _cell_weights(planes.shape[-1]).T


def _edges(grey: Floats) -> Floats:
    padded = np.pad(grey, ((0, 0), (1, 1), (1, 1)), mode="edge")[:, None]
    dx = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]
    dy = padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    strength = np.maximum(np.sqrt(dx * dx + dy * dy), 1e-6)
    angles = np.linspace(0, np.pi, _DIRECTIONS, endpoint=False, dtype=grey.dtype)[:, None, None]
    cosines = dx / strength * np.cos(angles) + dy / strength * np.sin(angles)
    # The eighth power, kept off denormal numbers, which are slow.
    edges: Floats = strength * np.square(np.square(np.square(cosines) + 1e-4))
    return edges


def _cell_weights(side: int) -> Floats:
    centres = np.arange(0, side, _CELL) + (_CELL - 1) / 2
    distances = (centres[:, None] - np.arange(side)) / _CELL_SIGMA
    weights = np.exp(-np.square(distances) / 2) * (np.abs(distances) < 5)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
