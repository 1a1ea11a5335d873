"""One image, from a file, Pillow or an array, as upright (height, width, channels) values."""

import calendar
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from fewatoms._arrays import Array
from fewatoms._threads import ForkSafeLock
from fewatoms.data._image_files import ImageFile, not_an_image, open_image
from fewatoms.data._profiles import in_srgb
from fewatoms.data._wide_files import needs_wide_reader, read_wide_png, read_wide_tiff
from fewatoms.errors import InputError

ImageSource = ImageFile | Image.Image | Array

_WIDE_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_GREY_MODES = ("1", "L", "LA", "La")
# Larger files are reduced before they become arrays, which would take gigabytes as floats.
_MAX_WHOLE_PIXELS = 2**24
# By EXIF orientation: swap the axes, then step through rows and columns in these directions.
_UPRIGHT = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}

# One image can be given twice, and two threads must not both read its file.
_callers_image = ForkSafeLock()


def read_shape(source: ImageSource) -> tuple[int, int]:
    """(height, width), without decoding."""
    with _opened(source) as image:
        if isinstance(image, np.ndarray):
            return image.shape[0], image.shape[1]
        return image.size if _UPRIGHT[_orientation(image)][0] else image.size[::-1]


def is_wide(source: ImageSource) -> bool:
    """Whether it has more than 8 bits a value."""
    with _opened(source) as image:
        if isinstance(image, np.ndarray):
            return bool(image.dtype != np.uint8)
        return image.mode in _WIDE_MODES or (image is not source and needs_wide_reader(image))


def is_grey(source: ImageSource) -> bool:
    """Whether it is stored with no colour channels."""
    with _opened(source) as image:
        if isinstance(image, np.ndarray):
            return bool(image.shape[2] < 3)
        return image.mode in (*_GREY_MODES, *_WIDE_MODES)


def capture_time(source: ImageSource) -> int:
    """When the camera says that it took the photo, in seconds. 0 if it does not say."""
    if not isinstance(source, np.ndarray):
        with suppress(InputError), _opened(source) as image:
            text = _exif(image).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
            return calendar.timegm(time.strptime(text[:19], "%Y:%m:%d %H:%M:%S"))
    return 0


def decode(source: ImageSource, min_side: int | None = None) -> Array:
    """Grey or sRGB, then any opacity, in the source's own type.

    A large file may come back reduced, but with no side under ``min_side``.
    """
    with _opened(source) as image:
        if isinstance(image, np.ndarray):
            return image
        if image is not source and needs_wide_reader(image):
            if image.format == "PNG":
                return _upright(read_wide_png(source), _orientation(image))
            if wide := read_wide_tiff(source):
                return _upright(*wide)
        if min_side and image is not source:
            image.draft(None, (min_side, min_side))
        image.load()
        if image.mode not in _WIDE_MODES:
            return _upright(_narrow_values(image, min_side), _orientation(image))
        is_16_bit = image.format == "PPM" and image.mode == "I"
        return _upright(np.asarray(image, np.uint16 if is_16_bit else None), _orientation(image))


def _narrow_values(image: Image.Image, min_side: int | None) -> Array:
    mode = "L" if image.mode in _GREY_MODES else "CMYK" if image.mode == "CMYK" else "RGB"
    profile, full_mode = image.info.get("icc_profile"), mode + "A" * image.has_transparency_data
    image = image if image.mode == full_mode else image.convert(full_mode)
    if min_side and image.width * image.height > _MAX_WHOLE_PIXELS:
        image = image.reduce(max(min(image.size) // min_side, 1))
    if mode == full_mode:
        return np.asarray(in_srgb(image, profile))
    planes = in_srgb(image.convert(mode), profile), image.getchannel("A")
    return np.dstack(list(map(np.asarray, planes)))


@contextmanager
def _opened(source: Any) -> Iterator[Image.Image | Array]:
    """An array, where there is no header to read alone."""
    if not isinstance(source, np.ndarray | Image.Image | bytes | str | os.PathLike):
        raise InputError(f"a {type(source).__name__} is not a path, a PIL image or an array")
    try:
        if isinstance(source, np.ndarray):
            yield _from_array(source)
        elif isinstance(source, Image.Image):
            with _callers_image:
                yield source
        elif isinstance(image := _open_file(source), np.ndarray):
            yield image
        else:
            with image:
                yield image
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) / 1e6
        raise InputError(f"it has over {limit:.0f} megapixels; reduce it first") from error
    except Exception as error:  # Each decoder has its own types for a damaged file.
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise InputError(cause) from error


def _open_file(path: ImageFile) -> Image.Image | Array:
    try:
        return open_image(path)
    except UnidentifiedImageError as error:
        if wide := read_wide_tiff(path):
            return _upright(*wide)
        raise InputError(not_an_image(path)) from error


def _orientation(image: Image.Image) -> int:
    # Not exif_transpose, which fails on malformed metadata when it writes the tags back.
    if image.format != "TIFF":  # Pillow turns those upright by itself.
        with suppress(Exception):  # Malformed metadata says nothing.
            if (code := _exif(image)[ExifTags.Base.Orientation]) in _UPRIGHT:
                return int(code)
    return 1


def _exif(image: Any) -> Image.Exif:
    return Image.Image.getexif(image)  # PNG's own method would decode the whole file to look.


def _upright(values: Array, orientation: int) -> Array:
    swap, row_step, column_step = _UPRIGHT.get(orientation, _UPRIGHT[1])
    return _from_array((values.swapaxes(0, 1) if swap else values)[::row_step, ::column_step])


def _from_array(values: Array) -> Array:
    shape = values.shape
    values = values[..., None] if values.ndim == 2 else values
    if values.ndim != 3 or not values.size or values.shape[2] > 4:
        raise InputError(
            f"an array of shape {shape} is not an image: expected (height, width) or "
            "(height, width, channels) with up to 4 channels"
        )
    if values.dtype.kind not in "biuf":
        raise InputError(f"an array of {values.dtype} is not an image")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("holds NaN or infinity")
    return values * np.uint8(255) if values.dtype.kind == "b" else values
