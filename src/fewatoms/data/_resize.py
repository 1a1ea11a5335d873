"""Making decoded values smaller, without a float copy of a whole large image."""

import numpy as np
from PIL import Image

from fewatoms._arrays import Array
from fewatoms.data._levels import Levels
from fewatoms.data._opacity import has_opacity, without_opacity
from fewatoms.data._strips import MAX_WHOLE_PIXELS, by_strips, strips


def reduced(values: Array, down: int, across: int) -> Array:
    """The mean of each block of this many rows and columns."""
    if down == across == 1:
        return values
    kind = np.uint8 if values.dtype == np.uint8 else np.float32
    planes = (Image.fromarray(plane.astype(kind)) for plane in np.moveaxis(values, 2, 0))
    return np.dstack([np.asarray(plane.reduce((across, down))) for plane in planes])


def resized(values: Array, levels: Levels, height: int, width: int) -> Array:
    """The image laid on white and squeezed to this size, by Pillow's bilinear rule."""
    own_height, own_width = values.shape[:2]
    if (own_height, own_width) == (height, width):
        return levels.on_white(values)
    if max(own_height, height) * max(own_width, width) <= MAX_WHOLE_PIXELS:
        return _resized_whole(values, levels, height, width)
    # The rule takes one axis at a time. The longer goes first, which leaves the least to keep.
    if own_height > own_width:
        return resized(values.swapaxes(0, 1), levels, width, height).swapaxes(0, 1)

    def resize_rows(rows: slice) -> Array:
        return _resized_whole(values[rows], levels, rows.stop - rows.start, width)

    return _resized_whole(by_strips(resize_rows, values.shape), levels, height, width)


def _resized_whole(values: Array, levels: Levels, height: int, width: int) -> Array:
    n_colours = without_opacity(values).shape[2]
    planes = [
        _plane(values, channel, levels).resize((width, height), Image.Resampling.BILINEAR)
        for channel in range(n_colours)
    ]
    return np.dstack(list(map(np.asarray, planes)))


def _plane(values: Array, channel: int, levels: Levels) -> Image.Image:
    """One colour channel laid on white, as floats."""
    channels = [channel, -1] if has_opacity(values) else slice(channel, channel + 1)
    own = levels.of_channel(channel)

    def convert(rows: slice) -> Image.Image:
        strip = own.on_white(values[rows, :, channels])
        return Image.fromarray(strip[..., 0].astype(np.float32))

    parts = strips(values.shape)
    if len(parts) == 1:
        return convert(parts[0])
    plane = Image.new("F", values.shape[1::-1])
    for rows in parts:
        plane.paste(convert(rows), (0, rows.start))
    return plane
