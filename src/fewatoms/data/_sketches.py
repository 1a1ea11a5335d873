"""A few hundred bytes that tell how an image differs from a near copy, without showing it.

A grey thumbnail is mixed, so that each value depends on all its pixels, and only each value's
remainder is kept, as of an angle. Between near copies no remainder wraps round, so their difference
can be unmixed. Alone, or beside any other picture, the remainders look like noise. Boufounos and
Rane (2011) call the idea a secure binary embedding.

Sketches are saved in models, so a change to how they are made is a change of the file format.
"""

import hashlib
from functools import cache, lru_cache
from typing import Any

import numpy as np

from fewatoms._arrays import Array, Floats
from fewatoms._runtime.threads import blocks
from fewatoms.data import _tilt
from fewatoms.data._formats import resizing_weights
from fewatoms.data._intensity import luminance
from fewatoms.data._projections import PROJECTION_LENGTH, project

# Distances between thumbnails are in units of their contrast. Remainders wrap round at this one.
_PERIOD = 0.75
# With white at 1. A flatter picture's detail is mostly noise, and is not scaled up to match.
MIN_CONTRAST = 0.02
_SIDE, _SMALL_SIDE, _N_WAVES = 16, 12, 4


def _view(side: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("remainders", "u1", (side, side)),
            ("keys", "<f2", _N_WAVES**2 - 1),  # to search by; no flip or quarter turn changes them
            ("contrast", "<f4"),
        ]
    )


# The tones are each colour's mean and standard deviation.
_SMALL = np.dtype([("whole", _view(_SMALL_SIDE)), ("tones", "<f4", 6)])
_PHOTO = np.dtype(
    [
        ("whole", _view(_SIDE)),
        ("tones", "<f4", 6),
        ("middle", _view(_SMALL_SIDE)),
        ("tilt", "<f4"),
        ("projection", "<f4", PROJECTION_LENGTH),  # to compare with a model of format 1
    ]
)
SKETCH_LENGTH = _PHOTO.itemsize
SHORT_SKETCH_LENGTH = SKETCH_LENGTH - _PHOTO["projection"].itemsize
SKETCH_LENGTHS = (0, _SMALL.itemsize, SHORT_SKETCH_LENGTH, SKETCH_LENGTH)


def sketch(images: Floats, is_photo: bool) -> Array:
    """A row of bytes for each of (n, height, width, channels). A photo's allows for rotation."""
    found = np.zeros(len(images), _PHOTO if is_photo else _SMALL)
    for rows in blocks(len(images), 256):
        own, small = found[rows], images[rows]
        if is_photo:
            small = shrunk(small, _tilt.SIDE)
            middles, own["tilt"] = _tilt.straightened_middles(luminance(small)[..., 0])
            _describe(shrunk(middles[..., None], _SMALL_SIDE), own["middle"])
            own["projection"] = project(shrunk(images[rows], _SIDE))
        small = shrunk(small, _SIDE if is_photo else _SMALL_SIDE)
        _describe(luminance(small), own["whole"])
        planes = np.moveaxis(small, 3, 1).reshape(len(small), small.shape[3], -1)
        own["tones"][:, :3], own["tones"][:, 3:] = planes.mean(axis=2), planes.std(axis=2)
    return found.view(np.uint8).reshape(len(images), found.itemsize)


def parts_of(sketches: Array) -> Array:
    """Sketches as records, with zeros for what they lack. Whole ones are not copied."""
    layout = _SMALL if sketches.shape[1] == _SMALL.itemsize else _PHOTO
    return widened(sketches, layout.itemsize).view(layout)[:, 0]


def widened(sketches: Array, length: int) -> Array:
    missing = length - sketches.shape[1]
    return np.ascontiguousarray(np.pad(sketches, ((0, 0), (0, missing))) if missing else sketches)


def turns(squares: Array) -> list[Array]:
    """(..., side, side) as it is, and then in its seven other flips and quarter turns."""
    return [
        each[..., ::down, ::across]
        for each in (squares, squares.swapaxes(-1, -2))
        for down in (1, -1)
        for across in (1, -1)
    ]


def mixed_difference(first: Array, second: Array) -> Floats:
    """From two thumbnails' remainders. Its root mean square is their distance, up to about 0.2."""
    return np.asarray((first - second).view(np.int8) * np.float32(_PERIOD / 256))


def unmixed(difference: Floats) -> Floats:
    """(n, side, side), as the difference between the thumbnails themselves."""
    side = difference.shape[-1]
    return (difference.reshape(-1, side**2) @ _mixing(side)).reshape(difference.shape)


def shrunk(images: Floats, side: int) -> Floats:
    """(..., height, width, channels), squeezed to a square."""
    *stack, height, width, channels = images.shape
    rows = _shrinking(height, side) @ images.reshape(*stack, height, width * channels)
    planes = rows.reshape(*stack, side, width, channels).swapaxes(-1, -2).reshape(-1, width)
    return (
        (planes @ _shrinking(width, side).T).reshape(*stack, side, channels, side).swapaxes(-1, -2)
    )


_shrinking = lru_cache(maxsize=64)(resizing_weights)


def _describe(thumbnails: Floats, into: Array) -> None:
    grey, side = thumbnails[..., 0], thumbnails.shape[1]
    into["contrast"] = np.maximum(grey.std(axis=(1, 2)), MIN_CONTRAST)
    plain = (grey - grey.mean(axis=(1, 2), keepdims=True)) / into["contrast"][:, None, None]
    mixed = (plain.reshape(-1, side**2) @ _mixing(side).T).reshape(plain.shape)
    into["remainders"] = np.rint(mixed * (256 / _PERIOD)).astype(np.int32).astype(np.uint8)
    # A flip only changes the signs of the coarsest waves, and a turn swaps them in pairs.
    sizes = np.abs(_waves(side) @ plain @ _waves(side).T) / side
    swapped = sizes.swapaxes(1, 2)
    is_lower = np.tri(_N_WAVES, dtype=bool)
    keys = np.where(is_lower, np.minimum(sizes, swapped), np.maximum(sizes, swapped))
    into["keys"] = keys.reshape(len(grey), -1)[:, 1:]


@cache
def _waves(side: int) -> Floats:
    """The first rows of the discrete cosine transform."""
    waves = np.cos(np.pi * np.arange(_N_WAVES)[:, None] * (np.arange(side) + 0.5) / side)
    return np.asarray(waves / np.linalg.norm(waves, axis=1, keepdims=True), np.float32)


@cache
def _mixing(side: int) -> Floats:
    """An orthogonal matrix that mixes a flat thumbnail, and commutes with its flips and turns."""
    # A hash never changes, as a random generator may.
    noise = np.frombuffer(hashlib.shake_128(b"mixing").digest(3 * side**2), np.int8)
    for_lines, *for_signs = noise.reshape(3, side, side) + 0.1
    left, _, right = np.linalg.svd(for_lines + for_lines[::-1, ::-1])
    mixing = along_both = np.kron(left @ right, left @ right).astype(np.float32)
    # Mixing rows and columns alone would leave some values too small ever to wrap round.
    for each in for_signs:
        mixing = along_both @ (np.sign(sum(turns(each))).reshape(-1, 1).astype(np.float32) * mixing)
    return mixing
