"""One image, from a file, Pillow or an array, as upright (height, width, channels) values."""

import calendar
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from fewatoms._arrays import Array
from fewatoms.errors import InputError

ImageSource = str | os.PathLike[str] | Image.Image | Array

# Not all that Pillow knows: some of its other readers start outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF")
_WIDE_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_GREY_MODES = ("1", "L", "LA", "La", *_WIDE_MODES)
# By EXIF orientation: swap the axes, then step through rows and columns in these directions.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
# One image can be given twice, and two threads must not both read its file.
_callers_image = threading.Lock()


def read_shape(source: ImageSource) -> tuple[int, int]:
    """(height, width), without decoding."""
    if isinstance(source, np.ndarray):
        height, width, _ = _from_array(source).shape
        return height, width
    with _opened(source) as image:
        return image.size if _orientation(image)[0] else image.size[::-1]


def is_wide(source: ImageSource) -> bool:
    """Whether it has more than 8 bits a value."""
    if isinstance(source, np.ndarray):
        return source.dtype not in (np.uint8, bool)
    with _opened(source) as image:
        return image.mode in _WIDE_MODES


def capture_time(source: ImageSource) -> int:
    """When the camera says that it took the photo, in seconds. 0 if it does not say."""
    if isinstance(source, np.ndarray):
        return 0
    try:
        with _opened(source) as image:
            text = _exif(image).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return calendar.timegm(time.strptime(text[:19], "%Y:%m:%d %H:%M:%S"))
    except (KeyError, TypeError, ValueError):
        return 0


def decode(source: ImageSource, min_side: int | None = None) -> Array:
    """One or three channels, in the source's own type. Transparency is laid on white.

    A JPEG file may come back reduced, but with no side under ``min_side``.
    """
    if isinstance(source, np.ndarray):
        return _from_array(source)
    with _opened(source) as image:
        if min_side and image is not source:
            image.draft(None, (min_side, min_side))
        image.load()
        swap, row_step, column_step = _orientation(image)
        if image.mode not in _WIDE_MODES:
            mode = "L" if image.mode in _GREY_MODES else "RGB"
            mode += "A" if image.has_transparency_data else ""
            image = image if image.mode == mode else image.convert(mode)
        values = np.asarray(image)
    return _from_array((values.swapaxes(0, 1) if swap else values)[::row_step, ::column_step])


@contextmanager
def _opened(source: Any) -> Iterator[Image.Image]:
    if not isinstance(source, Image.Image | str | os.PathLike):
        raise InputError(f"a {type(source).__name__} is not a path, a PIL image or an array")
    try:
        if isinstance(source, Image.Image):
            with _callers_image:
                yield source
        else:
            with Image.open(source, formats=_FORMATS) as image:
                yield image
    except UnidentifiedImageError as error:
        raise InputError(
            "not a JPEG, PNG, WebP, TIFF, BMP, GIF, PGM or AVIF image; convert it to one"
        ) from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(getattr(error, "strerror", None) or str(error)) from error


def _orientation(image: Image.Image) -> tuple[bool, int, int]:
    # Not exif_transpose, which fails on malformed metadata when it writes the tags back.
    # Pillow turns a TIFF upright by itself.
    if image.format == "TIFF":
        return False, 1, 1
    return _UPRIGHT.get(_exif(image).get(ExifTags.Base.Orientation, 1), (False, 1, 1))


def _exif(image: Image.Image) -> Image.Exif:
    return Image.Image.getexif(image)  # PNG's own method would decode the whole file to look.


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
