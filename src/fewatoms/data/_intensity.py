"""Which values are black and white. Training fixes that once, and never image by image."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fewatoms._arrays import Array, Floats
from fewatoms.data._bands import Band, band_of_image, band_of_set
from fewatoms.data._batch import Samples, read_each
from fewatoms.data._channels import Choice
from fewatoms.data._decode import decoded
from fewatoms.data._opacity import without_opacity
from fewatoms.data._strips import count_by_strips, thinned

_MAX_STUDIED = 200  # Of the other images, only the extremes are taken.
_LEAST_CONTRAST = 0.25  # Values that fill less of a range than this get one of their own.
_MARGIN = 0.1
OVERSHOT_255 = 384  # Resampling takes floats past white.
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Intensity:
    """The values that are black and white in the training images that are not 8-bit."""

    is_float: bool
    black: float
    white: float
    # Black and white for each of three channels, if their ranges are very different.
    per_channel: tuple[tuple[float, float], ...] = ()
    bits: int = 0  # the depth, such as 12, that those images declare
    typical: float = 0.5  # their median, from 0 for black to 1 for white. No-data is given it.
    # The median of each training image that lies outside the range. Its like is not refused.
    outliers: tuple[float, ...] = ()
    has_negatives: bool = False  # whether any training image has, if only as no-data

    def __post_init__(self) -> None:
        ranges = [(self.black, self.white), *self.per_channel]
        if not all(0 < white - black < math.inf for black, white in ranges):
            raise ValueError("white must lie above black")
        if len(self.per_channel) not in (0, 3):
            raise ValueError("there must be a range for each of three channels, or for none")

    @property
    def colour_range(self) -> tuple[Any, Any]:
        """Black and white for an image of three channels: numbers, or arrays of three."""
        if not self.per_channel:
            return self.black, self.white
        black, white = np.array(self.per_channel, np.float32).T
        return black, white

    def in_words(self, n_channels: int = 3) -> str:
        ranges = self.per_channel[:n_channels] or [(self.black, self.white)]
        text = ", ".join(_range_in_words(*each) for each in ranges)
        return f"values by channel {text}" if self.per_channel else f"values {text}"


def _range_in_words(black: float, white: float) -> str:
    digits = max(2 - math.floor(math.log10(white - black)), 0)
    return f"{round(black, digits):,.12g} to {round(white, digits):,.12g}"


def limits(black: Any, white: Any) -> tuple[Any, Any]:
    """Where values are clipped, so that a hot pixel cannot swamp an image.

    Up to there, an image that is darker or brighter than those in training keeps its detail.
    """
    return 2 * black - white, 2 * white - black


def level_outside(values: Array, bottom: float, top: float) -> float | None:
    """The median of an image that lies almost wholly beyond these limits."""
    low, high = np.float64(bottom), np.float64(top)  # which no type of values can overflow
    if count_by_strips(values, lambda strip: (strip < low) | (strip > high)) <= 0.9 * values.size:
        return None
    return float(np.quantile(thinned(values), 0.5, method="lower"))


class _Seen(NamedTuple):
    """One image."""

    is_float: bool
    bits: int
    lowest: float
    highest: float
    bands: tuple[Band | None, ...] = ()  # for each channel, if the image was studied
    is_8_bit_copy: bool = False


def fit_intensity(samples: Samples, rows: Sequence[int], choice: Choice) -> Intensity | None:
    """From the samples in ``rows``, which are those that are not 8-bit."""
    studied = set(np.linspace(0, len(rows) - 1, _MAX_STUDIED).round().tolist())

    def look(at: int) -> _Seen | None:
        with decoded(samples[rows[at]], None, choice) as (values, bits):
            return None if values.dtype == np.uint8 else _seen(values, bits, at in studied)

    found = {rows[at]: each for at, each in read_each(look, len(rows))[0].items() if each}
    if not found:
        return None
    # Images of the other type, or that declare another depth, are read by their own convention.
    is_float = 2 * sum(each.is_float for each in found.values()) > len(found)
    depths = Counter(each.bits for each in found.values() if each.is_float == is_float)
    bits = 0 if depths[0] else depths.most_common(1)[0][0]
    found = {row: each for row, each in found.items() if each[:2] == (is_float, bits)}
    # A stray file or two among 8-bit photos say nothing about a sensor's range.
    intensity = _fitted(list(found.values()), may_stretch=len(found) > 2 or len(samples) <= 2)

    bottom, top = limits(intensity.black, intensity.white)
    suspects = [row for row, each in found.items() if each.lowest < bottom or each.highest > top]

    def level(at: int) -> float | None:
        with decoded(samples[suspects[at]], None, choice) as (values, _):
            return level_outside(without_opacity(values), bottom, top)

    levels = read_each(level, len(suspects))[0].values()
    outliers = tuple(sorted(each for each in levels if each is not None))
    has_negatives = any(each.lowest < 0 for each in found.values())
    return replace(intensity, outliers=outliers, has_negatives=has_negatives)


def _fitted(images: list[_Seen], may_stretch: bool) -> Intensity:
    is_float, bits = images[0][:2]
    studied = [each for each in images if each.bands]
    # By channel. A grey image counts for all three.
    bands = [[each.bands[channel % len(each.bands)] for each in studied] for channel in range(3)]
    found = [[band for band in own if band] for own in bands]
    ranges = {channel: band_of_set(own) for channel, own in enumerate(found) if own}
    ranges = {channel: (low, high) for channel, (low, high) in ranges.items() if low < high}
    extremes = np.array([(each.lowest, each.highest) for each in images])
    if not ranges:  # Blank images, or masks: nothing tells a measurement from a fault.
        return Intensity(is_float, *_nominal(extremes.min(), extremes.max(), is_float), bits=bits)

    low, high = min(min(ranges.values())), max(map(max, ranges.values()))
    least_span = _LEAST_CONTRAST * (high - low)
    near = extremes[(extremes >= low - least_span) & (extremes <= high + least_span)]
    black, white = _nominal(near.min(initial=low), near.max(initial=high), is_float)
    if bits and high - low >= _LEAST_CONTRAST * 2**bits:
        black, white = 0.0, float(2**bits - 1)
    per_channel: tuple[tuple[float, float], ...] = ()
    if may_stretch and not all(each.is_8_bit_copy for each in studied):
        if high - low < _LEAST_CONTRAST * (white - black):
            black, white = _with_margin(low, high)
        if any(top - bottom < least_span for bottom, top in ranges.values()):
            per_channel = tuple(_with_margin(*ranges.get(c, (low, high))) for c in range(3))
    medians = [
        (band.median - bottom) / (top - bottom)
        for own, (bottom, top) in zip(found, per_channel or [(black, white)] * 3, strict=True)
        for band in own
    ]
    typical = round(float(np.clip(np.median(medians), 0, 1)), 2)
    return Intensity(is_float, black, white, per_channel, bits, typical)


def _nominal(lowest: float, highest: float, is_float: bool) -> tuple[float, float]:
    """The usual range for such values."""
    # Signed data, and not just a resampler's overshoot.
    if lowest < -(0.2 if is_float else 0.05) * abs(highest):
        return float(lowest), max(float(highest), 0.0)
    if is_float and highest < OVERSHOT_255:
        return 0.0, 1.0 if highest < 2 else 255.0
    # Full scale for the fewest bits that hold the data: 12-bit values in a 16-bit file get 4095.
    return 0.0, float(max(2 ** int(highest).bit_length() - 1, 255))


def _with_margin(low: float, high: float) -> tuple[float, float]:
    """A little wider, in round numbers, but within 16 bits if the values are."""
    margin = _MARGIN * (high - low)
    digits = -math.floor(math.log10(margin))
    black = low - margin if low < 0 else max(low - margin, 0.0)
    white = round(high + margin, digits)
    return round(black, digits), white if high > 65535 else min(white, 65535.0)


def _seen(values: Array, bits: int, is_studied: bool) -> _Seen:
    values = without_opacity(values)
    seen = _Seen(values.dtype.kind == "f", bits, float(values.min()), float(values.max()))
    if not is_studied:
        return seen
    bands = tuple(band_of_image(values[..., channel]) for channel in range(values.shape[2]))
    return seen._replace(bands=bands, is_8_bit_copy=_is_8_bit_copy(values, seen))


def _is_8_bit_copy(values: Array, seen: _Seen) -> bool:
    """Whether these are 8-bit values in a roomier type, and so must read as their original does."""
    if values.itemsize < 4 or seen.lowest < 0 or seen.highest > 255:
        return False
    levels = thinned(values) * (255 if seen.highest <= 1 else 1)
    return np.allclose(levels, np.rint(levels), rtol=1e-5, atol=0)


def luminance(images: Floats) -> Floats:
    """The last axis, red, green and blue or grey already, as one grey channel."""
    if images.shape[-1] == 1:
        return images
    # Written around green, so that three equal channels give exactly that value.
    green = images[..., 1:2]
    return green + ((images - green) @ _LUMA)[..., None]
