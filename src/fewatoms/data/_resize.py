"""Making decoded values smaller, without a float copy of a whole large image."""

import numpy as np
from PIL import Image

from fewatoms._arrays import Array
from fewatoms.data._intensity import has_opacity, on_white
from fewatoms.data._strips import MAX_WHOLE_PIXELS, by_strips, strips


def reduced(values: Array, down: int, across: int) -> Array:
    """The mean of each block of this many rows and columns."""
    if down == across == 1:
        return values
    kind = np.uint8 if values.dtype == np.uint8 else np.float32
    planes = (Image.fromarray(plane.astype(kind)) for plane in np.moveaxis(values, 2, 0))
    return np.dstack([np.asarray(plane.reduce((across, down))) for plane in planes])


def resized(values: Array, white: float, height: int, width: int) -> Array:
    """The image laid on white and squeezed to this size, by Pillow's bilinear rule."""
    own_height, own_width = values.shape[:2]
    if (own_height, own_width) == (height, width):
        return on_white(values, white)
    if max(own_height, height) * max(own_width, width) <= MAX_WHOLE_PIXELS:
        return _resized_whole(values, white, height, width)
    # The rule takes one axis at a time. The longer goes first, which leaves the least to keep.
    if own_height > own_width:
        return resized(values.swapaxes(0, 1), white, width, height).swapaxes(0, 1)

    def resize_rows(rows: slice) -> Array:
        return _resized_whole(values[rows], white, rows.stop - rows.start, width)

    return _resized_whole(by_strips(resize_rows, values.shape), white, height, width)


def _resized_whole(values: Array, white: float, height: int, width: int) -> Array:
    n_colours = values.shape[2] - 1 if has_opacity(values) else values.shape[2]
    planes = [
        _plane(values, channel, white).resize((width, height), Image.Resampling.BILINEAR)
        for channel in range(n_colours)
    ]
    return np.dstack(list(map(np.asarray, planes)))


def _plane(values: Array, channel: int, white: float) -> Image.Image:
    """One colour channel laid on white, as floats."""
    channels = [channel, -1] if has_opacity(values) else slice(channel, channel + 1)

    def convert(rows: slice) -> Image.Image:
        strip = on_white(values[rows, :, channels], white)
        return Image.fromarray(strip[..., 0].astype(np.float32))

    parts = strips(values.shape)
    if len(parts) == 1:
        return convert(parts[0])
    plane = Image.new("F", values.shape[1::-1])
    for rows in parts:
        plane.paste(convert(rows), (0, rows.start))
    return plane
