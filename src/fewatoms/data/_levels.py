"""Bringing one decoded image to 0 for black and 1 for white."""

import math
from typing import Any, NamedTuple

import numpy as np

from fewatoms._arrays import Array, Floats
from fewatoms.data._bands import looks_like_no_data
from fewatoms.data._intensity import OVERSHOT_255, Intensity, level_outside, limits
from fewatoms.data._opacity import full_opacity, has_opacity, without_opacity
from fewatoms.data._strips import count_by_strips
from fewatoms.errors import InputError


class Levels(NamedTuple):
    """How one decoded image comes to 0 for black and 1 for white."""

    black: Any  # a number, or an array with one for each channel
    white: Any
    opaque: float
    # What no-data becomes, from 0 to 1. With None, no value is replaced or clipped.
    typical: float | None = None

    def of_channel(self, channel: int) -> "Levels":
        if not isinstance(self.black, np.ndarray):
            return self
        return self._replace(black=self.black[channel], white=self.white[channel])

    def on_white(self, values: Array) -> Array:
        """The image with no opacity and no stray values. Give a large one in strips."""
        colours = without_opacity(values)
        if self.typical is not None:
            colours = self._within_limits(colours, self.typical)
        if not has_opacity(values):
            return colours
        opacity = np.clip(values[..., -1:] / np.float32(self.opaque), 0, 1)
        return np.asarray(colours * opacity + self.white * (1 - opacity))

    def _within_limits(self, colours: Array, typical: float) -> Array:
        """A blank of the usual brightness sways a model far less than a black or white one."""
        black, white = np.array([self.black, self.white], np.float32)
        bottom, top = limits(black, white)
        is_no_data = looks_like_no_data(colours) & ((colours < black) | (colours > white))
        is_no_data |= (colours < bottom) & (colours <= 0)
        fill = black + typical * (white - black)
        return np.where(is_no_data, fill, np.clip(colours, bottom, top))

    def scaled(self, values: Array) -> Floats:
        image: Floats = values.astype(np.float32, order="C") - self.black
        image /= self.white - self.black
        return image


_8_BIT = Levels(0, 255, 255)


def levels_of(values: Array, bits: int, intensity: Intensity | None, as_format_1: bool) -> Levels:
    """For one decoded image, of which ``bits`` is the declared depth. Format 1 never clipped."""
    if values.dtype == np.uint8:
        return _8_BIT
    colours = values if as_format_1 else without_opacity(values)
    lowest, peak = float(colours.min()), float(colours.max())
    fitted = intensity if intensity and _is_of_kind(values, bits, intensity) else None
    if not fitted:
        black, white = 0.0, _conventional_white(values, bits, peak)
    elif other := _other_convention(colours, peak, fitted, as_format_1):
        black, white, fitted = 0.0, other, None
    else:
        black, white = fitted.black, fitted.white
    bottom, top = limits(black, white)
    if as_format_1:
        bottom = -math.inf
    if fitted and (lowest < bottom or peak > top):
        _refuse_if_outside(colours, bottom, top, fitted)
    if as_format_1:
        return Levels(black, white, white)
    opaque = full_opacity(values[..., -1]) if has_opacity(values) else white
    typical = fitted.typical if fitted else 0.5
    if fitted and fitted.per_channel and colours.shape[2] == 3:
        black, white = fitted.colour_range
        return Levels(black, white, opaque, typical)
    return Levels(black, white, opaque, typical if lowest < black or peak > white else None)


def _refuse_if_outside(values: Array, bottom: float, top: float, intensity: Intensity) -> None:
    level, span = level_outside(values, bottom, top), intensity.white - intensity.black
    if level is not None and not any(abs(level - each) <= span for each in intensity.outliers):
        side = (
            f"above {intensity.white:g}, which is white"
            if level > intensity.white
            else f"below {intensity.black:g}, which is black"
        )
        raise InputError(
            f"its values are far {side} in the training images; scale it like those, or train "
            "again with it"
        )


def _is_of_kind(values: Array, bits: int, intensity: Intensity) -> bool:
    """Whether the training set's range holds for this image, and not its type's or its own."""
    if intensity.is_float != (values.dtype.kind == "f"):
        return False
    # A narrow band of counts means the same in any file that has room for it.
    return bits in (0, intensity.bits) or (not intensity.bits and 0 < intensity.black < 2**bits)


def _conventional_white(values: Array, bits: int, peak: float) -> float:
    if bits:
        return float(2**bits - 1)
    if values.dtype.kind == "f" and peak < 2:
        return 1
    is_16_bit = values.dtype.kind == "u" and values.itemsize == 2
    return 65535 if is_16_bit or peak >= 512 else 255


def _other_convention(
    values: Array, peak: float, intensity: Intensity, as_format_1: bool
) -> float | None:
    """White, where floats plainly run to 1 and the training set's to 255, or the reverse."""
    if not intensity.is_float or intensity.black != 0 or intensity.per_channel:
        return None
    if intensity.white == 255 and peak < 1.5:
        return 1 if count_by_strips(values, lambda strip: strip % 1) else None
    if intensity.white == 1 and 16 < peak < OVERSHOT_255:
        # A few hot pixels among fractions do not make another convention.
        n_fractions = count_by_strips(values, lambda strip: (strip > 0) & (strip < 1))
        return 255 if as_format_1 or 2 * n_fractions < count_by_strips(values, np.asarray) else None
    return None
