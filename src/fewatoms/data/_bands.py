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
    broad: tuple[float, float]  # low and high, without specks and thin lines
    background: float | None = None  # the lowest value, if most pixels have it
    has_saturated_spots: bool = False
    is_picture: bool = False  # whether it shows more than noise, without its specks and thin lines


def looks_like_no_data(values: Array) -> Array:
    return np.asarray(np.isin(values, NO_DATA, kind="sort") | (np.abs(values) > np.float64(HUGE)))


def band_of_image(plane: Array) -> Band | None:
    """None if it holds no measurement. The lowest value is left out, as it may mean no data."""
    lowest, n_lowest, n_saturated, n_spots = plane.min(), 0, 0, 0
    peaks = []  # For each strip: of the values, and of their negatives.
    for rows in strips(plane.shape):
        strip = plane[rows].astype(np.result_type(plane, np.float32))
        is_lowest, is_saturated = strip == lowest, strip == _SATURATED
        is_left_out = is_lowest | looks_like_no_data(plane[rows])
        both_ways = (np.where(is_left_out, -np.inf, sign * strip) for sign in (1, -1))
        peaks.append([(_peak(each), _broad_peak(each)) for each in both_ways])
        n_lowest += int(np.count_nonzero(is_lowest))
        if is_saturated.any():
            n_saturated += int(np.count_nonzero(is_saturated))
            n_spots += _count_spots(is_saturated)
    (high, broad_high), (low, broad_low) = (np.max(peaks, axis=0) * [[1], [-1]]).tolist()
    has_spots = n_spots > 1 and n_saturated < 0.05 * plane.size
    if 2 * n_lowest > plane.size and not looks_like_no_data(lowest):
        background = float(lowest)
        low, high = (low, high) if low <= high else (background, background)
        return Band(low, high, background, (low, high), background, has_spots)
    if math.isinf(low) or math.isinf(high):
        return None
    low, high = sorted((low, high))
    sample = thinned(plane)
    inside = sample[(sample >= low) & (sample <= high)]
    median = float(np.median(inside)) if inside.size else low
    if math.isinf(broad_high):  # It is under three pixels wide.
        return Band(low, high, median, (low, high), None, has_spots)
    grain = _grain(plane)
    broad = min(broad_low, median) - grain, max(broad_high, median) + grain
    return Band(low, high, median, broad, None, has_spots, broad_high - broad_low > 3 * grain)


def band_of_set(bands: list[Band]) -> tuple[float, float]:
    """The lowest and the highest measurement of one channel in all the images."""
    low, high = _without_odd_files([(each.low, each.high) for each in bands], 50)
    # Stuck columns and clouds must not flatten pictures. On mere noise, specks are the subject.
    if 4 * sum(each.is_picture for each in bands) > len(bands):
        broad_low, broad_high = _without_odd_files([each.broad for each in bands], 10)
        reach = 3 * (broad_high - broad_low)
        low = low if low > broad_low - reach else broad_low
        high = high if high < broad_high + reach else broad_high
    # These two are what the images show, and no fault: objects on black, and bright spots.
    backgrounds = [each.background for each in bands if each.background is not None]
    if 2 * len(backgrounds) > len(bands):
        low = min(low, float(np.median(backgrounds)))
    if 4 * sum(each.has_saturated_spots for each in bands) > len(bands):
        high = max(high, _SATURATED)
    return low, float(high)


def _without_odd_files(ranges: list[tuple[float, float]], one_in: int) -> tuple[float, float]:
    """The span of the images' ranges, but for up to one in so many that lie far from the rest."""
    lows, highs = np.sort(ranges, axis=0).T
    n_odd = max(len(ranges) // one_in, 1) if len(ranges) > 3 else 0
    reach = 2 * (highs[-1 - n_odd] - lows[n_odd]) or math.inf
    low = lows[lows >= lows[n_odd] - reach][0]
    return float(low), float(highs[highs <= highs[-1 - n_odd] + reach][-1])


def _grain(plane: Array) -> float:
    """How much neighbouring pixels differ."""
    left, right = (thinned(each).astype(float) for each in (plane[:, :-1], plane[:, 1:]))
    steps = np.abs(left.clip(-HUGE, HUGE) - right.clip(-HUGE, HUGE))
    return max(float(np.quantile(steps, 0.75)), 0 if plane.dtype.kind == "f" else 1)


def _broad_peak(strip: Array) -> float:
    """The highest value that a whole square of 3 by 3 pixels reaches."""
    for _ in range(2):
        strip = np.minimum(np.minimum(strip[:-2], strip[1:-1]), strip[2:]).T
    return float(strip.max(initial=-np.inf))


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
