"""Undoing a small rotation, which the black corners that it leaves give away."""

from functools import cache

import numpy as np

from fewatoms._arrays import Bools, Floats
from fewatoms.data._formats import resizing_weights

SIDE = 32
# What every rotation that is tried leaves of a picture, as a share of its width and height.
_MIDDLE = 0.68
_ANGLES = np.arange(-20, 20.1, 0.5)
# A picture may have been stretched after it was rotated, so its own proportions say nothing.
_PROPORTIONS = (1 / 2, 9 / 16, 2 / 3, 3 / 4, 1, 4 / 3, 3 / 2, 16 / 9, 2)
_MAX_CORNER_BRIGHTNESS = 0.97  # as a share of the corner's surroundings
_MAX_UNEXPLAINED = 0.94  # of the detail at the border


def straightened_middles(greys: Floats) -> tuple[Floats, Floats]:
    """The middles of (n, SIDE, SIDE) pictures, upright, and the tilt in degrees that each had."""
    steps, tilts = _MIDDLE * _steps(SIDE), np.zeros(len(greys))
    weights = _interpolation(steps)
    middles, blurred = weights @ greys @ weights.T, _blur(greys)
    is_darker = greys < _MAX_CORNER_BRIGHTNESS * blurred + 0.01
    for row in np.flatnonzero(is_darker[:, :: SIDE - 1, :: SIDE - 1].all(axis=(1, 2))):
        tilts[row], proportion = _find_rotation(greys[row], blurred[row])
        x, y = _rotated(steps, steps[:, None], -tilts[row], proportion)
        middles[row] = (_interpolation(y) @ greys[row] * _interpolation(x)).sum(axis=-1)
    return middles, tilts


def _find_rotation(grey: Floats, blurred: Floats) -> tuple[float, float]:
    """The angle and proportion that best explain how a picture differs from its blur."""
    rotations, shadings, border = _shadings()
    errors = np.square(grey[border] - shadings * blurred[border]).sum(axis=1)
    # A lens darkens the corners too, but no more as one angle would than as its opposite.
    opposite = errors.reshape(-1, len(_PROPORTIONS))[::-1].ravel()[errors.argmin()]
    if errors.min() >= _MAX_UNEXPLAINED * min(opposite, np.square(grey - blurred)[border].sum()):
        return 0.0, 1.0
    return rotations[int(errors.argmin())]


def _interpolation(places: Floats) -> Floats:
    """For each place between -1 and 1, the weight of each pixel."""
    gaps: Floats = np.abs(places[..., None] - _steps(SIDE)) * SIDE / 2
    return np.maximum(1 - gaps, 0)


@cache
def _shadings() -> tuple[list[tuple[float, float]], Floats, Bools]:
    """Each rotation, a white picture so rotated over its own blur, and the pixels that count."""
    rotations = [(float(angle), shape) for angle in _ANGLES if angle for shape in _PROPORTIONS]
    steps, shrinking = _steps(3 * SIDE), resizing_weights(3 * SIDE, SIDE)
    reach = np.abs(_steps(SIDE))
    border = np.maximum(reach, reach[:, None]) > _MIDDLE
    shadings = []
    for rotation in rotations:
        x, y = _rotated(steps, steps[:, None], *rotation)
        inside = np.clip(0.5 + (1 - np.maximum(np.abs(x), np.abs(y))) * 1.5 * SIDE, 0, 1)
        white = shrinking @ inside @ shrinking.T
        shadings.append((white / (_blur(white) + 1e-3))[border])
    return rotations, np.array(shadings, np.float32), border


def _steps(count: int) -> Floats:
    """The centres of so many pixels, between -1 and 1."""
    return (2 * np.arange(count, dtype=np.float32) + 1) / count - 1


def _rotated(x: Floats, y: Floats, degrees: float, proportion: float) -> tuple[Floats, Floats]:
    cosine, sine = float(np.cos(np.radians(degrees))), float(np.sin(np.radians(degrees)))
    return cosine * x + sine / proportion * y, cosine * y - sine * proportion * x


def _blur(grey: Floats) -> Floats:
    return _blurring() @ grey @ _blurring().T


@cache
def _blurring() -> Floats:
    return resizing_weights(SIDE // 2, SIDE) @ resizing_weights(SIDE, SIDE // 2)
