"""Which values are black and white. Training fixes that once, and never image by image."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Array, Floats
from fewatoms.data._batch import Samples, read_each
from fewatoms.data._decode import decoded, has_high_bit_depth
from fewatoms.data._strips import strips
from fewatoms.errors import InputError

_OVERSHOT_255 = 384  # Resampling takes floats past white.
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Intensity:
    """The values that are black and white in the training set's wide (not 8-bit) images."""

    is_float: bool
    black: float
    white: float

    def __post_init__(self) -> None:
        if not self.black < self.white:
            raise ValueError("white must lie above black")


class _Extremes(NamedTuple):
    """Of one image. They are equal in a blank one."""

    is_float: bool
    lowest: float
    highest: float


def find_intensity(samples: Samples) -> Intensity | None:
    """None if every readable image is 8-bit."""

    def own_range(index: int) -> _Extremes | None:
        if not has_high_bit_depth(samples[index]):
            return None
        with decoded(samples[index]) as values:
            values = values[..., :-1] if has_opacity(values) else values
            return _Extremes(values.dtype.kind == "f", float(values.min()), float(values.max()))

    found = [each for each in read_each(own_range, len(samples))[0].values() if each]
    if not found:
        return None
    is_float = 2 * sum(each.is_float for each in found) > len(found)
    lowest = min(each.lowest for each in found if each.is_float == is_float)
    highest = max(each.highest for each in found if each.is_float == is_float)
    # Full scale for the fewest bits that hold the data: 12-bit values in a 16-bit file get 4095.
    white = max(2 ** int(highest).bit_length() - 1, 255)
    if is_float and highest < _OVERSHOT_255:
        white = 1 if highest < 2 else 255
    if lowest < -(0.2 if is_float else 0.05) * abs(
        highest
    ):  # Signed data, and not just a resampler's overshoot.
        return Intensity(is_float, lowest, max(highest, 0.0))
    return Intensity(is_float, 0.0, float(white))


def has_opacity(values: Array) -> bool:
    return values.shape[2] in (2, 4)


def on_white(values: Array, white: float) -> Array:
    """An image with no opacity. One that had any becomes floats, so give a large one in strips."""
    if not has_opacity(values):
        return values
    opacity = np.clip(values[..., -1:] / np.float32(white), 0, 1)
    return np.asarray(values[..., :-1] * opacity + white * (1 - opacity))


def black_and_white(values: Array, intensity: Intensity | None) -> tuple[float, float]:
    """The values that are black and white in one decoded image."""
    if values.dtype == np.uint8:
        return 0, 255
    is_float = values.dtype.kind == "f"
    if intensity and intensity.is_float == is_float:
        if is_float and (white := _other_convention(values, intensity)):
            return 0, white
        blank = 2 * intensity.white - intensity.black
        if _count(values, lambda strip: strip > blank) > 0.9 * values.size:
            raise InputError(
                f"its values are far above {intensity.white:g}, which is white in the training "
                "images; scale it like those, or train again with it"
            )
        return intensity.black, intensity.white
    # Training saw no image of this type, so only convention can give its range.
    peak = values.max()
    if is_float and peak < 2:
        return 0, 1
    is_16_bit = values.dtype.kind == "u" and values.itemsize == 2
    return 0, 65535 if is_16_bit or peak >= 512 else 255


def _other_convention(values: Array, intensity: Intensity) -> float | None:
    """White, where floats plainly run to 1 and the training set's to 255, or the reverse."""
    peak = values.max()
    if (intensity.black, intensity.white) == (0, 255) and peak < 1.5:
        return 1 if _count(values, lambda strip: strip % 1) else None
    return (
        255 if (intensity.black, intensity.white) == (0, 1) and 16 < peak < _OVERSHOT_255 else None
    )


def _count(values: Array, test: Callable[[Array], Array]) -> int:
    return sum(int(np.count_nonzero(test(values[rows]))) for rows in strips(values.shape))


def luminance(images: Floats) -> Floats:
    """The last axis, red, green and blue or grey already, as one grey channel."""
    if images.shape[-1] == 1:
        return images
    # Written around green, so that three equal channels give exactly that value.
    green = images[..., 1:2]
    return green + ((images - green) @ _LUMA)[..., None]
