"""Working through a large image in strips of rows, so that no step holds a copy of the whole."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from fewatoms._arrays import Array
from fewatoms._runtime.threads import blocks

STRIP_PIXELS = 2**20
# Above this, even one copy of a decoded image is worth avoiding.
MAX_WHOLE_PIXELS = 2**24
# An encoder's memory grows with a photo's longer side, however thin the photo is.
MAX_REDUCED_SIDE = 8192


def strips(shape: Sequence[int], multiple: int = 1) -> list[slice]:
    """The rows of an image of this (height, width), in runs that ``multiple`` divides."""
    return blocks(shape[0], multiple * max(STRIP_PIXELS // (multiple * shape[1]), 1))


def by_strips(convert: Callable[[slice], Array], shape: Sequence[int], factor: int = 1) -> Array:
    """``convert`` on each strip, joined. It must turn every ``factor`` rows into one."""
    first, *others = strips(shape, factor)
    top = convert(first)
    if not others:
        return top
    joined = np.empty((math.ceil(shape[0] / factor), *top.shape[1:]), top.dtype)
    joined[: len(top)] = top
    for rows in others:
        joined[rows.start // factor : math.ceil(rows.stop / factor)] = convert(rows)
    return joined


def count_by_strips(values: Array, test: Callable[[Array], Array]) -> int:
    """The number of values for which ``test`` is not zero."""
    return sum(int(np.count_nonzero(test(values[rows]))) for rows in strips(values.shape))


def thinned(values: Array) -> Array:
    """An even sample of an image's rows and columns, of some thousands of pixels."""
    step = math.isqrt(values.shape[0] * values.shape[1] // 2**14) + 1
    return values[::step, ::step]


def reduction(shape: Sequence[int], min_side: int) -> tuple[int, int]:
    """Whole factors for (height, width) that leave no side under ``min_side``.

    They are equal, unless the image is so long and thin that it must be squeezed.
    """
    factor = max(min(shape[:2]) // min_side, 1)
    down, across = (max(factor, math.ceil(side / MAX_REDUCED_SIDE)) for side in shape[:2])
    return down, across
