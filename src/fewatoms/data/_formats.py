"""The form that a model's input is brought to. It is fixed in training and saved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from fewatoms._arrays import Array, Floats
from fewatoms._progress import track
from fewatoms._threads import blocks, parallel_map
from fewatoms.data._decode import decode, read_header
from fewatoms.errors import InputError

Samples = Sequence[Any] | Array
Failures = dict[int, str]
Result = TypeVar("Result")

MAX_SIDE = 1024
_SMALL_SIDE, _PHOTO_SIDE = 64, 32
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Ordinary files decode whole, so that a file and its array give the same result.
_MIN_DRAFT_SIDE = 384


class UnreadableSamples(InputError):
    """Every sample that could not be read, so that one run finds them all."""

    def __init__(self, failures: Failures, name_of: Callable[[int], object]) -> None:
        self.failures = failures
        lines = [f"  {name_of(index)}: {cause}" for index, cause in failures.items()]
        heading = f"Cannot read {len(lines)} of the inputs. Mend or remove:"
        super().__init__("\n".join([heading, *lines]))


def require_all(samples: Samples, failures: Failures) -> None:
    def name_of(index: int) -> object:
        sample = samples[index]
        return f"sample {index}" if isinstance(sample, np.ndarray | Image.Image) else sample

    if failures:
        raise UnreadableSamples(failures, name_of)


@dataclass(frozen=True)
class VectorFormat:
    """Feature vectors of one length, or arrays of ``flattens`` taken as such."""

    length: int
    # Files flatten images in different orders, so only a model that did so itself may again.
    flattens: tuple[int, ...] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.length,)

    def __str__(self) -> str:
        return f"vectors of length {self.length}"

    def load(self, samples: Samples, progress: bool | None = False) -> tuple[Floats, Failures]:
        """The samples as rows, and the cause for each one that was left as zeros."""
        return _load_each(self._conform, samples, self.shape, np.float64, progress=False)

    def _conform(self, sample: Any) -> Array:
        vector = np.asarray(sample)
        if vector.dtype.kind not in "biuf" or vector.shape not in (self.shape, self.flattens):
            raise InputError(f"the model takes {self}, not images or other lengths")
        if not np.isfinite(vector).all():
            raise InputError("holds NaN or infinity")
        return vector.ravel()


@dataclass(frozen=True)
class Intensity:
    """The values that are black and white in the training set's wide (not 8-bit) images."""

    is_float: bool
    black: float
    white: float


@dataclass(frozen=True)
class ImageFormat:
    """Images squeezed to one size, as float32 with 0 for black and 1 for white."""

    height: int
    width: int
    channels: int
    intensity: Intensity | None

    def __post_init__(self) -> None:
        sides = (self.height, self.width)
        if self.channels not in (1, 3) or not all(0 < side <= MAX_SIDE for side in sides):
            raise InputError(f"Cannot work on {self}: a side must be 1 to {MAX_SIDE} pixels.")

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.height, self.width, self.channels)

    def __str__(self) -> str:
        return f"{self.height}x{self.width} {'grey' if self.channels == 1 else 'colour'} images"

    def load(self, samples: Samples, progress: bool | None = False) -> tuple[Floats, Failures]:
        """An (n, height, width, channels) array, and the cause for each image left black."""
        return _load_each(self._conform, samples, self.shape, np.float32, progress)

    def is_one_image(self, array: Array) -> bool:
        """Whether three axes are one image with channels, and not a stack of grey ones."""
        if array.ndim != 3:
            return False
        if array.shape[0] == self.channels == 3 and array.shape[2] > 4:
            raise InputError(
                f"An array of shape {array.shape} could be three grey images or one with its "
                "channels first. Put the channels last, or pass a list of images."
            )
        is_strip = array.shape[1] / array.shape[2] > 1.5 * self.height / self.width
        return array.shape[2] <= 4 and (is_strip or self.channels == 3)

    def _conform(self, sample: Any) -> Array:
        values = decode(sample, max(_MIN_DRAFT_SIDE, 2 * self.height, 2 * self.width))
        black, white = self._range_of(values)
        if values.shape[2] in (2, 4):
            opacity = np.clip(values[..., -1:] / np.float32(white), 0, 1)
            values = values[..., :-1] * opacity + white * (1 - opacity)
        if values.shape[:2] != (self.height, self.width):
            planes = [self._resize(plane) for plane in np.moveaxis(values, 2, 0)]
            values = np.stack(planes, axis=2)
        image = (values.astype(np.float32) - black) / (white - black)
        return luminance(image) if self.channels == 1 else image

    def _resize(self, plane: Array) -> Array:
        image = Image.fromarray(plane.astype(np.float32))
        return np.asarray(image.resize((self.width, self.height), Image.Resampling.BILINEAR))

    def _range_of(self, values: Array) -> tuple[float, float]:
        if values.dtype == np.uint8:
            return 0, 255
        is_float = values.dtype.kind == "f"
        if self.intensity and self.intensity.is_float == is_float:
            return self.intensity.black, self.intensity.white
        # Training saw no image of this type, so only convention can give its range.
        peak = values.max()
        if is_float and peak < 2:
            return 0, 1
        is_16_bit = values.dtype.kind == "u" and values.itemsize == 2
        return 0, 65535 if is_16_bit or peak >= 512 else 255


def luminance(images: Floats) -> Floats:
    """The last axis, red, green and blue or grey already, as one grey channel."""
    if images.shape[-1] == 1:
        return images
    # Written around green, so that three equal channels give exactly that value.
    green = images[..., 1:2]
    return green + ((images - green) @ _LUMA)[..., None]


def load_training_images(
    samples: Samples,
    size: int | Sequence[int] | None,
    *,
    colour: bool = True,
    progress: bool | None = False,
) -> tuple[ImageFormat, Floats]:
    """Choose the format from the training images, and load them in it.

    ``size`` is (height, width), or one number: the side of a square whose area to take, at the
    images' median proportions. With None, small images keep their size and photos are reduced.
    """
    surveys, failures = _each(_survey, samples, progress=False)
    shapes = [shape for shape, _ in surveys.values()] or [(1, 1)]
    height, width = _working_size(np.array(shapes), size)
    intensity = _shared_intensity([found for _, found in surveys.values() if found])
    image_format = ImageFormat(height, width, 3 if colour else 1, intensity)
    images, failures = image_format.load(samples, progress)
    require_all(samples, failures)
    if len(images) > 1 and (images == images[0]).all():
        raise InputError(
            f"All {len(images)} training images are the same once read. If they have 2 or 4 "
            "channels, the last was taken as opacity: remove it."
        )
    if (images == images[..., :1]).all():
        return replace(image_format, channels=1), images[..., :1].copy()
    return image_format, images


def _survey(sample: Any) -> tuple[tuple[int, int], Intensity | None]:
    height, width, is_wide = read_header(sample)
    if not is_wide:
        return (height, width), None
    values = decode(sample)
    found = Intensity(values.dtype.kind == "f", float(values.min()), float(values.max()))
    return (height, width), found


def _shared_intensity(found: list[Intensity]) -> Intensity | None:
    if not found:
        return None
    is_float = 2 * sum(each.is_float for each in found) > len(found)
    lowest = min(each.black for each in found if each.is_float == is_float)
    highest = max(each.white for each in found if each.is_float == is_float)
    # Full scale for the fewest bits that hold the data: 12-bit values in a 16-bit file get 4095.
    white = 1 if is_float and highest < 2 else max(2 ** int(highest).bit_length() - 1, 255)
    if lowest < -0.05 * abs(highest):  # Signed data, and not just a resampler's overshoot.
        return Intensity(is_float, lowest, max(highest, 0.0))
    return Intensity(is_float, 0.0, float(white))


def _working_size(shapes: Array, size: int | Sequence[int] | None) -> tuple[int, int]:
    typical = np.median(shapes, axis=0)
    if size is None:
        size = typical.astype(int).tolist() if typical.prod() <= _SMALL_SIDE**2 else _PHOTO_SIDE
    sides = np.asarray(size)
    if sides.dtype.kind not in "iu" or sides.shape not in ((), (2,)) or (sides < 1).any():
        raise InputError(f"image_size must be a positive whole number or two, not {size!r}.")
    if not sides.ndim:
        sides = np.maximum(np.rint(typical * sides / np.sqrt(typical.prod())), 1)
    return int(sides[0]), int(sides[1])


def _load_each(
    conform: Callable[[Any], Array],
    samples: Samples,
    shape: tuple[int, ...],
    dtype: type[np.floating[Any]],
    progress: bool | None,
) -> tuple[Floats, Failures]:
    loaded = np.zeros((len(samples), *shape), dtype)

    def load(index: int) -> None:
        loaded[index] = conform(samples[index])

    in_memory = isinstance(samples, np.ndarray) or all(isinstance(s, np.ndarray) for s in samples)
    _, failures = _each(load, range(len(samples)), progress, threaded=not in_memory)
    return loaded, failures


def _each(
    read: Callable[[Any], Result], samples: Samples, progress: bool | None, threaded: bool = False
) -> tuple[dict[int, Result], Failures]:
    results: dict[int, Result] = {}
    failures: Failures = {}

    def attempt(index: int) -> None:
        try:
            results[index] = read(samples[index])
        except InputError as error:
            failures[index] = str(error)

    # Decoding releases the GIL. Work on small arrays does not, and threads would slow it.
    chunks = blocks(len(samples), 64)
    for chunk in track(chunks, len(chunks), "Reading images", progress if threaded else False):
        indices = range(chunk.start, chunk.stop)
        parallel_map(attempt, indices) if threaded else list(map(attempt, indices))
    return results, dict(sorted(failures.items()))
