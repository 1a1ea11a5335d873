"""Heat and boxes, painted onto a picture."""

import numpy as np
from PIL import Image, ImageDraw

from fewatoms._arrays import Array
from fewatoms.model.explain import Box, HeatMap

_SIDE = 256
_HEATS = (0, 0.5, 1)
_REDS_GREENS_BLUES = ((255, 255, 225), (225, 150, 20), (60, 0, 20))
_FAINTEST, _MOST_OPAQUE = 0.15, 0.65


def heated(picture: Array, heat: HeatMap) -> Array:
    """The picture in grey, so that all colour is heat: from yellow, to red where it is hottest."""
    grey = np.asarray(_enlarged(picture).convert("L"))[..., None]
    values = heat.at_size(*grey.shape[:2])
    shares = values / values.max() if heat.hottest else 0 * values
    colours = np.dstack([np.interp(shares, _HEATS, levels) for levels in _REDS_GREENS_BLUES])
    opacity = np.interp(shares, (_FAINTEST, 0.7), (0, _MOST_OPAQUE))[..., None]
    return np.asarray(np.rint(grey + opacity * (colours - grey)), np.uint8)


def boxed(picture: Array | None, box: Box | None) -> Array | None:
    """White between black, which shows on anything."""
    if picture is None or box is None:
        return picture
    image = _enlarged(picture)
    corners = np.rint(np.multiply(box, 2 * (image.width - 1, image.height - 1)))
    ImageDraw.Draw(image).rectangle(corners.tolist(), outline="black", width=6)
    if min(corners[2:] - corners[:2]) >= 2:
        inner = corners + np.array([1, 1, -1, -1])
        ImageDraw.Draw(image).rectangle(inner.tolist(), outline="white", width=4)
    return np.asarray(image)


def _enlarged(picture: Array) -> Image.Image:
    """A tiny picture has too few pixels to draw on."""
    factor = max(_SIDE // max(picture.shape[:2]), 1)
    return Image.fromarray(picture.repeat(factor, axis=0).repeat(factor, axis=1))
