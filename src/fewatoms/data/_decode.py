"""One image, from a file, Pillow or an array, as upright (height, width, channels) values."""

import calendar
import math
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from fewatoms._arrays import Array
from fewatoms._runtime.threads import ForkSafeLock
from fewatoms.data._budget import DECODING, SMALL_BYTES
from fewatoms.data._footprint import footprint, wide_png_footprint
from fewatoms.data._image_files import ImageFile, not_an_image, open_image
from fewatoms.data._profiles import in_srgb
from fewatoms.data._strips import MAX_WHOLE_PIXELS, by_strips, reduction
from fewatoms.data._wide_files import WIDE_MODES, WideTiff, needs_wide_reader, read_wide_png
from fewatoms.errors import InputError

ImageSource = ImageFile | Image.Image | Array
_Opened = Image.Image | WideTiff | Array

_GREY_MODES = ("1", "L", "LA", "La")
# No strip is less than a row, and decoders keep something for each row and column.
_MAX_SIDE = 10**6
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
        if isinstance(image, WideTiff):
            height, width = image.shape[:2]
            return (width, height) if _turn(image.orientation)[0] else (height, width)
        return image.size if _UPRIGHT[_orientation(image)][0] else image.size[::-1]


def has_high_bit_depth(source: ImageSource) -> bool:
    """Whether it has more than 8 bits a value."""
    with _opened(source) as image:
        if isinstance(image, np.ndarray | WideTiff):
            return bool(image.dtype != np.uint8)
        return image.mode in WIDE_MODES or (image is not source and needs_wide_reader(image))


def is_grey(source: ImageSource) -> bool:
    """Whether it is stored with no colour channels."""
    with _opened(source) as image:
        if isinstance(image, np.ndarray | WideTiff):
            return bool(image.shape[2] < 3)
        return image.mode in (*_GREY_MODES, *WIDE_MODES)


def capture_time(source: ImageSource) -> int:
    """When the camera says that it took the photo, in seconds. 0 if it does not say."""
    if not isinstance(source, np.ndarray):
        with suppress(InputError), _opened(source) as image:
            text = _exif(image).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
            return calendar.timegm(time.strptime(text[:19], "%Y:%m:%d %H:%M:%S"))
    return 0


def decoding_bytes(source: ImageSource) -> int:
    """The memory that decoding may take, from the header alone."""
    with _opened(source) as image:
        return _prepared(image, source, None)[1]


def decode(source: ImageSource) -> Array:
    """``decoded`` at full size, for a caller that keeps the values."""
    with decoded(source) as values:
        return values


@contextmanager
def decoded(source: ImageSource, min_side: int | None = None) -> Iterator[Array]:
    """Grey or sRGB, then any opacity, in the source's own type.

    A large file may come back reduced, but with no side under ``min_side``. It counts against the
    budget of all threads until the block ends, so a block must not decode another image.
    """
    with ExitStack() as held:
        with _opened(source) as image:
            image, n_bytes = _prepared(image, source, min_side)
            if n_bytes > SMALL_BYTES:
                held.enter_context(DECODING.holding(n_bytes))
            values = _values(image, source, min_side)
        del image  # Pillow's copy of the pixels goes now, and not when the block ends.
        yield values


def _prepared(image: _Opened, source: Any, min_side: int | None) -> tuple[_Opened, int]:
    """The image in the reader that will decode it, and the bytes that this may take."""
    sides = image.size if isinstance(image, Image.Image) else image.shape[:2]
    if max(sides) > _MAX_SIDE:
        raise InputError(f"it has a side of over {_MAX_SIDE:,} pixels; cut or reduce it first")
    if isinstance(image, np.ndarray):
        return image, 0
    if isinstance(image, WideTiff):
        return image, image.n_bytes
    if image is not source:
        if image.format == "TIFF" and needs_wide_reader(image) and (tiff := WideTiff.open(source)):
            return tiff, tiff.n_bytes
        if image.format == "PNG" and needs_wide_reader(image):
            return image, wide_png_footprint(image)
        if min_side:
            image.draft(None, (min_side, min_side))
    return image, footprint(image, math.prod(sides))


def _values(image: _Opened, source: ImageSource, min_side: int | None) -> Array:
    if isinstance(image, np.ndarray):
        return image
    if isinstance(image, WideTiff):
        return _upright(image.read(), image.orientation)
    if image is not source and image.format == "PNG" and needs_wide_reader(image):
        return _upright(read_wide_png(image), _orientation(image))
    image.load()
    values = _wide_values(image) if image.mode in WIDE_MODES else _narrow_values(image, min_side)
    return _upright(values, _orientation(image))


def _wide_values(image: Image.Image) -> Array:
    dtype = np.uint16 if image.format == "PPM" and image.mode == "I" else None
    return by_strips(lambda rows: np.asarray(_strip(image, rows), dtype), image.size[::-1])


def _narrow_values(image: Image.Image, min_side: int | None) -> Array:
    mode = "L" if image.mode in _GREY_MODES else "CMYK" if image.mode == "CMYK" else "RGB"
    profile = image.info.get("icc_profile")
    full_mode = f"{mode}A" if image.has_transparency_data else mode
    shape, down, across = image.size[::-1], 1, 1
    if min_side and math.prod(shape) > MAX_WHOLE_PIXELS:
        down, across = reduction(shape, min_side)

    def convert(rows: slice) -> Array:
        strip = _strip(image, rows)
        strip = strip if strip.mode == full_mode else strip.convert(full_mode)
        if max(down, across) > 1:
            strip = strip.reduce((across, down))
        if mode == full_mode:
            return np.asarray(in_srgb(strip, profile))
        planes = in_srgb(strip.convert(mode), profile), strip.getchannel("A")
        return np.dstack(list(map(np.asarray, planes)))

    return by_strips(convert, shape, down)


def _strip(image: Image.Image, rows: slice) -> Image.Image:
    is_whole = rows.stop - rows.start == image.height
    return image if is_whole else image.crop((0, rows.start, image.width, rows.stop))


@contextmanager
def _opened(source: Any) -> Iterator[_Opened]:
    """The source with its header read. Any failure inside becomes an ``InputError``."""
    if not isinstance(source, np.ndarray | Image.Image | bytes | str | os.PathLike):
        raise InputError(f"a {type(source).__name__} is not a path, a PIL image or an array")
    try:
        if isinstance(source, np.ndarray):
            yield _from_array(source)
        elif isinstance(source, Image.Image):
            with _callers_image:
                yield source
        elif isinstance(image := _open_file(source), WideTiff):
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


def _open_file(path: ImageFile) -> Image.Image | WideTiff:
    try:
        return open_image(path)
    except UnidentifiedImageError as error:
        if tiff := WideTiff.open(path):
            return tiff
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


def _turn(orientation: int) -> tuple[bool, int, int]:
    return _UPRIGHT.get(orientation, _UPRIGHT[1])


def _upright(values: Array, orientation: int) -> Array:
    swap, row_step, column_step = _turn(orientation)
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
    # Any NaN or infinity shows in the extremes, which take no copy to find.
    if values.dtype.kind == "f" and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        raise InputError("holds NaN or infinity")
    return values * np.uint8(255) if values.dtype.kind == "b" else values
