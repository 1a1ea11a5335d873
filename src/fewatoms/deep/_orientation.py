"""What the fast preset's decoder rebuilds: where an image's edges are and which way they run.

Rebuilding pixels spends the embedding on lighting and stroke colour. These maps hold neither.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from fewatoms._arrays import Floats

_DIRECTIONS = 8
_CELL = 4
_CELL_SIGMA = 1.3
_WINDOW_FALLOFF = 1.5


def orientation_maps(planes: Tensor) -> Tensor:
    """By 4×4 cell: the first plane's edge strength in 8 directions, then the others' means."""
    down, across = (_cell_weights(side) for side in planes.shape[2:])
    edges = torch.cat(
        [down @ _edges(batch[:, :1]) @ across.T for batch in planes.split(128)]
    ).sqrt()
    edges /= edges.square().mean(dim=(1, 2, 3), keepdim=True).sqrt().clamp(min=1e-6)
    edges -= edges.mean(dim=0)
    edges /= edges.square().mean().sqrt().clamp(min=1e-6)
    return torch.cat([edges, down @ planes[:, 1:] @ across.T], dim=1)


def centre_weights(height: int, width: int, falloff: float) -> Tensor:
    """A Gaussian window with mean one. The subject is more often central than at the border."""
    rows, columns = ((2 * torch.arange(side) + 1) / side - 1 for side in (height, width))
    window = torch.exp(-falloff * (rows[:, None] ** 2 + columns**2))
    return window / window.mean()


def embedding_window(shape: tuple[int, ...]) -> Floats:
    """A factor for each entry of a flattened embedding, such that the centre counts most."""
    window = (
        centre_weights(shape[1], shape[2], _WINDOW_FALLOFF).sqrt() if shape[1:] else torch.ones(1)
    )
    return window.expand(shape).flatten().numpy()


def _edges(grey: Tensor) -> Tensor:
    padded = functional.pad(grey, (1, 1, 1, 1), mode="replicate")
    dx = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]
    dy = padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    strength = torch.hypot(dx, dy).clamp(min=1e-6)
    angles = torch.arange(_DIRECTIONS)[:, None, None] * math.pi / _DIRECTIONS
    cosines = dx / strength * angles.cos() + dy / strength * angles.sin()
    return strength * cosines.square_().square_().square_()


def _cell_weights(side: int) -> Tensor:
    centres = torch.arange(0, side, _CELL) + (_CELL - 1) / 2
    distances = (centres[:, None] - torch.arange(side)) / _CELL_SIGMA
    weights = torch.exp(-distances.square() / 2) * (distances.abs() < 5)
    return weights / weights.sum(dim=1, keepdim=True)
