"""Small pictures to look at. They are made from values alone, so no metadata comes along."""

import io

import numpy as np
from PIL import Image

from fewatoms._arrays import Array, Floats
from fewatoms.data._strips import by_strips

SIDE = 256


def as_picture(values: Floats, side: int = SIDE) -> Array:
    """(height, width, 1 or 3) in 0-1 as 8-bit RGB, no longer than ``side``."""
    levels = by_strips(
        lambda rows: np.rint(255 * values[rows].clip(0, 1)).astype(np.uint8), values.shape
    )
    image = Image.fromarray(np.broadcast_to(levels, (*levels.shape[:2], 3)))
    image.thumbnail((side, side))
    return np.asarray(image)


def as_jpeg(picture: Array, side: int = SIDE) -> bytes:
    """A tiny picture is enlarged first, so that its pixels stay sharp."""
    image = Image.fromarray(picture)
    if (factor := side // max(image.size)) > 1:
        image = image.resize(
            (factor * image.width, factor * image.height), Image.Resampling.NEAREST
        )
    image.thumbnail((side, side))
    image.save(stream := io.BytesIO(), "JPEG", quality=82)
    return stream.getvalue()
