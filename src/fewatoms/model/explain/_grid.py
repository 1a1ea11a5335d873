"""The square grid of cells that is laid over an image of any shape, and boxes of its cells."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fewatoms._arrays import Floats, Ints
from fewatoms.encoders import Encoder
from fewatoms.model.explain._explanation import Box

SIDE, _BOX_SIDE = 13, 4


def squared_distances() -> Ints:
    """Between every two cells, counted row by row."""
    cells = np.indices((SIDE, SIDE)).reshape(2, -1)
    return np.asarray(np.square(cells[:, :, None] - cells[:, None]).sum(axis=0))


def cell_patches(encoder: Encoder, image: Floats) -> Floats | None:
    """A row for each cell: the mean of the encoder's patch vectors there, if it has such."""
    patches = encoder.patches(image)
    return None if patches is None else cell_means(patches)


def cell_means(patches: Floats) -> Floats:
    """(n, n, length) for another square grid, as a row for each cell."""
    edges, starts = np.linspace(0, len(patches), SIDE + 1)[:, None], np.arange(len(patches))
    shares = np.diff((edges - starts).clip(0, 1), axis=0) * SIDE / len(patches)
    return np.asarray(shares @ patches.transpose(2, 0, 1) @ shares.T).reshape(-1, SIDE**2).T


def in_boxes(values: Floats) -> Floats:
    """(SIDE, SIDE, ...) as (top, left, ..., the cells of the box with that corner)."""
    boxes = sliding_window_view(values, (_BOX_SIDE, _BOX_SIDE), axis=(0, 1))
    return boxes.reshape(*boxes.shape[:-2], -1)


def box_means(values: Floats) -> Floats:
    return np.asarray(in_boxes(values).mean(axis=-1))


def best_box(merits: Floats) -> Box:
    """``merits`` are by top and left."""
    top, left = divmod(int(merits.argmax()), len(merits))
    return Box(left / SIDE, top / SIDE, (left + _BOX_SIDE) / SIDE, (top + _BOX_SIDE) / SIDE)


def cells_of(box: Box) -> Ints:
    """The numbers of the cells in a box."""
    left, top, right, bottom = (round(SIDE * edge) for edge in box)
    return np.arange(SIDE**2).reshape(SIDE, SIDE)[top:bottom, left:right].ravel()
