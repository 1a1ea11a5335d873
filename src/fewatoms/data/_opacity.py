"""Whether the last of 2 or 4 channels is opacity or a measurement. An array does not say."""

from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Array
from fewatoms.data._channels import Choice, Layout
from fewatoms.data._strips import thinned
from fewatoms.errors import InputError


class LastChannel(NamedTuple):
    """Shares of the pixels of one image, or their means over several."""

    opaque: float  # at the type's full value
    partial: float  # neither full nor 0
    varies: float  # 1 unless all the pixels are equal

    @classmethod
    def of(cls, values: Array) -> "LastChannel":
        last = thinned(values)[..., -1]
        opaque = np.mean(last == full_opacity(last))
        varies = last.min() < last.max()
        return cls(float(opaque), float(np.mean(last != 0) - opaque), float(varies))

    @property
    def is_plainly_opacity(self) -> bool:
        """As in a cut-out: a solid subject, soft edges at most, and nothing around it."""
        return self.opaque >= max(self.partial, 0.1)

    @property
    def is_plainly_measured(self) -> bool:
        """A sensor is seldom saturated."""
        return self.opaque <= 0.1 * self.partial


def has_opacity(values: Array) -> bool:
    """Of decoded values, where measured channels are always one or three."""
    return values.shape[2] in (2, 4)


def without_opacity(values: Array) -> Array:
    return values[..., :-1] if has_opacity(values) else values


def full_opacity(opacity: Array) -> float:
    """The value in this channel that means opaque."""
    if opacity.dtype == np.uint8:
        return 255
    peak = float(opacity.max())
    if peak in (255, 1023, 4095, 16383):
        return peak
    if opacity.dtype == np.uint16 or peak > 255:
        return 65535
    return 1 if opacity.dtype.kind == "f" and peak <= 1 else 255


def array_layout(values: Array, choice: Choice | None) -> Layout:
    """What an array's channels are. Training has usually settled that in the ``choice``."""
    n_channels = values.shape[2]
    if n_channels not in (2, 4) or (choice and choice.numbers):
        return Layout(n_channels)
    if choice is None or choice.opacity:
        return Layout.of_photo(n_channels)
    last = LastChannel.of(values)
    is_evenly_faded = last.partial and not last.varies
    if last.is_plainly_opacity or is_evenly_faded:
        return Layout.of_photo(n_channels)
    raise InputError(
        f"it has {n_channels} channels, and the last does not look like opacity. If it is, pass "
        "a PIL image. If it is a measurement, train on such images, with --channels "
        + ("1,2" if n_channels == 2 else "1,3,4")
    )
