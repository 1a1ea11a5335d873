"""A model's samples for an image with parts of it hidden."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from fewatoms._arrays import Floats
from fewatoms._runtime.threads import parallel_map
from fewatoms.encoders import Encoder, Glance


def glances_without(encoder: Encoder, image: Floats, masks: Sequence[Floats]) -> list[Glance]:
    """One for each mask, with what it covers painted in the image's median colour."""
    # The mean would carry the subject's colour, and so its evidence, into the background.
    change = np.median(image, axis=(0, 1)) - image

    def glance(mask: Floats) -> Glance:
        return encoder.glance(image + stretched(mask, *image.shape[:2])[..., None] * change)

    return parallel_map(glance, masks)


def stretched(grid: Floats, height: int, width: int) -> Floats:
    """Values for the cells of an image, smoothly, as values for its pixels."""
    plane = Image.fromarray(grid.astype(np.float32))
    return np.asarray(plane.resize((width, height), Image.Resampling.BILINEAR))
