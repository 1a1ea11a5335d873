"""Where a channel's measurements lie, apart from hot pixels, no-data values and the odd file."""

import math
from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Array
from fewatoms.data._strips import strips, thinned

# What programs write where there is no measurement, and sensors where a pixel is stuck. So is any
# value beyond HUGE. In float32, the largest 32-bit integers round up.
NO_DATA = (
    -(2**31), -99999, -32768, -32767, -9999, 9999, 32767, 65535, 2**31 - 1, 2**31, 2**32 - 1, 2**32,
)  # fmt: skip
HUGE = 1e19
_SATURATED = 65535


class Band(NamedTuple):
    """The measurements in one channel of one image."""

    low: float
    high: float
    median: float
    background: float | None = None  # the lowest value, if most pixels have it
    has_saturated_spots: bool = False


def looks_like_no_data(values: Array) -> Array:
    return np.asarray(np.isin(values, NO_DATA, kind="sort") | (np.abs(values) > np.float64(HUGE)))


def band_of_image(plane: Array) -> Band | None:
    """None if it holds no measurement. The lowest value is left out, as it may mean no data."""
    lowest, n_lowest, n_saturated, n_spots = plane.min(), 0, 0, 0
    low, high = math.inf, -math.inf
    for rows in strips(plane.shape):
        strip = plane[rows].astype(np.result_type(plane, np.float32))
        is_lowest, is_saturated = strip == lowest, strip == _SATURATED
        is_left_out = is_lowest | looks_like_no_data(plane[rows])
        high = max(high, _peak(np.where(is_left_out, -np.inf, strip)))
        low = min(low, -_peak(np.where(is_left_out, -np.inf, -strip)))
        n_lowest += int(np.count_nonzero(is_lowest))
        if is_saturated.any():
            n_saturated += int(np.count_nonzero(is_saturated))
            n_spots += _count_spots(is_saturated)
    has_spots = n_spots > 1 and n_saturated < 0.05 * plane.size
    if 2 * n_lowest > plane.size and not looks_like_no_data(lowest):
        background = float(lowest)
        low, high = (low, high) if low <= high else (background, background)
        return Band(low, high, background, background, has_spots)
    if math.isinf(low) or math.isinf(high):
        return None
    low, high = sorted((low, high))
    sample = thinned(plane)
    inside = sample[(sample >= low) & (sample <= high)]
    return Band(low, high, float(np.median(inside)) if inside.size else low, None, has_spots)


def band_of_set(bands: list[Band]) -> tuple[float, float]:
    """The lowest and the highest measurement of one channel in all the images."""
    lows, highs = np.sort([each.low for each in bands]), np.sort([each.high for each in bands])
    n_odd = max(len(bands) // 50, 1) if len(bands) > 3 else 0
    reach = 2 * (highs[-1 - n_odd] - lows[n_odd]) or math.inf
    low = lows[lows >= lows[n_odd] - reach][0]
    high = highs[highs <= highs[-1 - n_odd] + reach][-1]
    # These two are what the images show, and no fault: objects on black, and bright spots.
    backgrounds = [each.background for each in bands if each.background is not None]
    if 2 * len(backgrounds) > len(bands):
        low = min(low, np.median(backgrounds))
    if 4 * sum(each.has_saturated_spots for each in bands) > len(bands):
        high = max(high, _SATURATED)
    return float(low), float(high)


def _peak(strip: Array) -> float:
    """The highest value but for a few lone pixels. A spot two pixels wide counts, however rare."""
    n_lone = min(strip.size // 50, 4 + strip.size // 10_000)
    in_a_pair = np.minimum(strip[:, 1:], strip[:, :-1]).max(initial=-np.inf)
    above = np.sort(strip[strip > in_a_pair])
    return float(above[-1 - n_lone] if len(above) > n_lone else in_a_pair)


def _count_spots(mask: Array) -> int:
    """The patches of 2 by 2 pixels or more, counted by their top left corners."""
    if mask[[0, 0, -1, -1], [0, -1, 0, -1]].any():  # No-data fills the corners of a tilted scene.
        return 0
    is_patch = mask[:-1, :-1] & mask[1:, :-1] & mask[:-1, 1:] & mask[1:, 1:]
    return int(np.count_nonzero(is_patch[1:, 1:] & ~is_patch[:-1, 1:] & ~is_patch[1:, :-1]))
