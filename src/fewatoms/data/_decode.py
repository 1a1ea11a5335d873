"""One image, from a file, Pillow or an array, as upright (height, width, channels) values."""

import calendar
import math
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from fewatoms._arrays import Array
from fewatoms._runtime.threads import ForkSafeLock
from fewatoms.data._budget import DECODING, SMALL_BYTES
from fewatoms.data._channels import Choice, Layout
from fewatoms.data._footprint import footprint
from fewatoms.data._hdr import Hdr, hdr_of
from fewatoms.data._high_bit_depth import (
    HIGH_BIT_DEPTH_MODES,
    CodedFile,
    Jpeg2000,
    JpegXl,
    Png16,
    needs_own_reader,
)
from fewatoms.data._image_files import (
    JPEG_XL_SIGNATURES,
    TIFF_SIGNATURES,
    ImageFile,
    content_of,
    not_an_image,
    open_image,
)
from fewatoms.data._jpeg_end import loaded_jpeg
from fewatoms.data._opacity import array_layout
from fewatoms.data._pixel_limit import pixel_limit, require_pixel_limit
from fewatoms.data._profiles import in_srgb
from fewatoms.data._sources import as_sample
from fewatoms.data._strips import MAX_WHOLE_PIXELS, by_strips, reduction
from fewatoms.data._tiff import Tiff, may_hold_more
from fewatoms.errors import InputError

ImageSource = ImageFile | Image.Image | Array
_Opened = Image.Image | Tiff | CodedFile | Array

_NO_CHOICE = Choice()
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


class Header(NamedTuple):
    """What is known of an image without decoding it."""

    layout: Layout  # An array's has no opacity, since an array does not say.
    is_8_bit: bool
    is_tiff: bool = False


class Decoded(NamedTuple):
    """Grey or colour, then any opacity, in the source's own type."""

    values: Array
    bits: int = 0  # the depth that a file declares, if that says which value is white


def read_header(source: ImageSource) -> Header:
    with _opened(source) as image:
        if isinstance(image, np.ndarray):
            return Header(Layout(image.shape[2]), image.dtype == np.uint8)
        if not isinstance(image, Image.Image):
            return Header(image.layout, image.is_8_bit, isinstance(image, Tiff))
        n_colours = 1 if image.mode in (*_GREY_MODES, *HIGH_BIT_DEPTH_MODES) else 3
        layout = Layout.of_photo(n_colours + image.has_transparency_data)
        return Header(layout, image.mode not in HIGH_BIT_DEPTH_MODES, image.format == "TIFF")


def read_shape(source: ImageSource) -> tuple[int, int]:
    """(height, width), without decoding."""
    with _opened(source) as image:
        height, width = _stored_size(image)
        return (width, height) if _turn(_orientation(image))[0] else (height, width)


def has_high_bit_depth(source: ImageSource) -> bool:
    """Whether it has more than 8 bits a value."""
    return not read_header(source).is_8_bit


def is_grey(source: ImageSource) -> bool:
    """Whether it has one channel. An array's second is opacity, and over 4 are planes."""
    layout = read_header(source).layout
    if isinstance(source, np.ndarray):
        return layout.n_channels not in (3, 4)
    return len(layout.measured) == 1


def capture_time(source: ImageSource) -> int:
    """When the camera says that it took the photo, in seconds. 0 if it does not say."""
    if not isinstance(source, np.ndarray):
        with suppress(InputError), _opened(source, pillow_only=True) as image:
            text = _exif(image).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
            return calendar.timegm(time.strptime(text[:19], "%Y:%m:%d %H:%M:%S"))
    return 0


def decoding_bytes(source: ImageSource) -> int:
    """The memory that decoding may take, from the header alone."""
    with _opened(source) as image:
        return _prepare(image, source, None, _NO_CHOICE)


def decode(source: ImageSource) -> Array:
    """``decoded``'s values at full size, for a caller that keeps them."""
    with decoded(source) as image:
        return image.values


@contextmanager
def decoded(
    source: ImageSource, min_side: int | None = None, choice: Choice | None = None
) -> Iterator[Decoded]:
    """The chosen channels and planes. With no ``choice``, it is read as format 1 read it.

    A large file may come back reduced, but with no side under ``min_side``. It counts against the
    budget of all threads until the block ends, so a block must not decode another image.
    """
    source = source if isinstance(source, np.ndarray) else as_sample(source)
    with ExitStack() as held:
        with _opened(source, as_format_1=choice is None) as image:
            n_bytes = _prepare(image, source, min_side, choice or _NO_CHOICE)
            if n_bytes > SMALL_BYTES:
                held.enter_context(DECODING.holding(n_bytes))
            values = _values(image, source, min_side, choice)
            bits = image.bits if isinstance(image, Tiff | CodedFile) else 0
        del image  # Pillow's copy of the pixels goes now, and not when the block ends.
        yield Decoded(values, 0 if choice is None else bits)


def _stored_size(image: _Opened) -> tuple[int, int]:
    if isinstance(image, np.ndarray):
        return image.shape[0], image.shape[1]
    return (image.height, image.width) if isinstance(image, Image.Image) else image.size


def _prepare(image: _Opened, source: Any, min_side: int | None, choice: Choice) -> int:
    """Sets a JPEG to decode small, and returns the bytes that decoding may take."""
    sides = _stored_size(image)
    if max(sides) > _MAX_SIDE:
        raise InputError(f"it has a side of over {_MAX_SIDE:,} pixels; cut or reduce it first")
    if isinstance(image, np.ndarray):
        return 3 * math.prod(sides) * image.itemsize if choice.numbers else 0
    if not isinstance(image, Image.Image):
        return image.n_bytes * (2 if choice.numbers else 1)
    if image is not source and min_side:
        image.draft(None, (min_side, min_side))
    return footprint(image, math.prod(sides))


def _values(image: _Opened, source: Any, min_side: int | None, choice: Choice | None) -> Array:
    if isinstance(image, np.ndarray):
        if choice and (stack := Layout.of_array(image.shape[2], choice)).n_planes > 1:
            return _finite(_projected(image[..., stack.planes(choice)], choice))
        return _chosen(_finite(image, choice), array_layout(image, choice), choice)
    if isinstance(image, Tiff):
        return _finite(_upright(image.read(choice or _NO_CHOICE), image.orientation))
    if isinstance(image, CodedFile):
        values = _upright(image.read(), image.orientation)
        return _finite(_chosen(values, image.layout, choice))
    hdr = None if choice is None else hdr_of(image)
    if image is not source and image.format in ("JPEG", "MPO"):
        image = loaded_jpeg(image, source, min_side, as_format_1=choice is None)
    try:
        image.load()
    except OSError:
        if image is not source and image.format == "TIFF":
            with suppress(Exception):  # tifffile knows more kinds of compression.
                return _values(Tiff(source, choice is None), source, min_side, choice)
        raise
    if image.mode in HIGH_BIT_DEPTH_MODES:
        values = _high_bit_depth_values(image)
    else:
        values = _8_bit_values(image, min_side, hdr)
    values = _finite(_upright(values, _orientation(image)))
    return _chosen(values, Layout.of_photo(values.shape[2]), choice)


def _projected(planes: Array, choice: Choice) -> Array:
    """One grey image of the planes on the last axis, in their own type."""
    if choice.plane != "mean":
        return np.asarray(planes.max(axis=2, keepdims=True))
    mean = planes.mean(axis=2, keepdims=True)
    return np.asarray(mean if planes.dtype.kind == "f" else np.rint(mean), planes.dtype)


def _chosen(values: Array, layout: Layout, choice: Choice | None) -> Array:
    channels = layout.channels(choice or _NO_CHOICE)
    return values if channels == list(range(values.shape[2])) else values[..., channels]


def _finite(values: Array, choice: Choice | None = None) -> Array:
    """The same values, if the chosen channels hold only numbers."""
    if values.dtype.kind == "f":
        numbers = choice.numbers if choice else ()
        for part in [values[..., number - 1 : number] for number in numbers] or [values]:
            # Any NaN or infinity shows in the extremes, which take no copy to find.
            if not (math.isfinite(part.min(initial=0)) and math.isfinite(part.max(initial=0))):
                raise InputError("holds NaN or infinity")
    return values


def _high_bit_depth_values(image: Image.Image) -> Array:
    dtype = np.uint16 if image.format == "PPM" and image.mode == "I" else None
    return by_strips(lambda rows: np.asarray(_strip(image, rows), dtype), image.size[::-1])


def _8_bit_values(image: Image.Image, min_side: int | None, hdr: Hdr | None) -> Array:
    mode = "L" if image.mode in _GREY_MODES else "CMYK" if image.mode == "CMYK" else "RGB"
    profile = image.info.get("icc_profile")
    full_mode = f"{mode}A" if image.has_transparency_data else mode
    shape, down, across = image.size[::-1], 1, 1
    # HDR is slow to convert, so it is reduced first at any size.
    if min_side and (hdr or math.prod(shape) > MAX_WHOLE_PIXELS):
        down, across = reduction(shape, min_side)

    def colours(strip: Image.Image) -> Array:
        if hdr:
            return hdr.to_srgb(np.atleast_3d(np.asarray(strip)))
        return np.asarray(in_srgb(strip, profile))

    def convert(rows: slice) -> Array:
        strip = _strip(image, rows)
        strip = strip if strip.mode == full_mode else strip.convert(full_mode)
        if max(down, across) > 1:
            strip = strip.reduce((across, down))
        if mode == full_mode:
            return colours(strip)
        return np.dstack([colours(strip.convert(mode)), np.asarray(strip.getchannel("A"))])

    return by_strips(convert, shape, down)


def _strip(image: Image.Image, rows: slice) -> Image.Image:
    is_whole = rows.stop - rows.start == image.height
    return image if is_whole else image.crop((0, rows.start, image.width, rows.stop))


@contextmanager
def _opened(source: Any, as_format_1: bool = False, pillow_only: bool = False) -> Iterator[_Opened]:
    """The source in the reader that suits it. Any failure inside becomes an ``InputError``."""
    if not isinstance(source, np.ndarray | Image.Image | bytes | str | os.PathLike):
        if not isinstance(content := as_sample(source), bytes):
            kind = type(source).__name__
            raise InputError(f"a {kind} is not a path, an open file, a PIL image or an array")
        source = content
    try:
        if isinstance(source, np.ndarray):
            yield image_array(source)
        elif isinstance(source, Image.Image):
            with _callers_image, pixel_limit():
                yield source
        elif isinstance(image := _open_file(source, as_format_1), Image.Image):
            with image, pixel_limit():
                require_pixel_limit(image.width * image.height)
                yield image if pillow_only else _best_reader(image, source, as_format_1)
        else:
            yield image
    except Exception as error:  # Each decoder has its own types for a damaged file.
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise InputError(cause) from error


def _open_file(file: ImageFile, as_format_1: bool) -> Image.Image | Tiff | JpegXl:
    try:
        return open_image(file)
    except (UnidentifiedImageError, ValueError) as error:
        start = content_of(file, 8)
        if start.startswith(JPEG_XL_SIGNATURES):
            return JpegXl(file)
        if start.startswith(TIFF_SIGNATURES) and (tiff := Tiff.open(file, as_format_1)):
            return tiff
        if isinstance(error, ValueError):
            raise
        raise InputError(not_an_image(file)) from error


def _best_reader(image: Image.Image, file: ImageFile, as_format_1: bool) -> _Opened:
    """The open file itself, unless Pillow would lose some of it."""
    is_unfit = needs_own_reader(image)
    if image.format != "TIFF":
        if not is_unfit:
            return image
        return Png16(image, _orientation(image)) if image.format == "PNG" else Jpeg2000(image, file)
    # Pillow's wheels cannot unpack WebP in a TIFF, and say so on the terminal.
    is_unfit |= image.info.get("compression") == "webp"
    if is_unfit or (not as_format_1 and may_hold_more(image)):
        tiff = Tiff.open(file, as_format_1)
        if tiff and (is_unfit or tiff.holds_more_than(image)):
            return tiff
    return image


def _orientation(image: _Opened) -> int:
    if isinstance(image, Tiff | CodedFile):
        return image.orientation
    # Not exif_transpose, which fails on malformed metadata when it writes the tags back.
    if isinstance(image, Image.Image) and image.format != "TIFF":  # Pillow turns those itself.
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
    return image_array((values.swapaxes(0, 1) if swap else values)[::row_step, ::column_step])


def image_array(values: Array) -> Array:
    """An array as (height, width, channels), with True as white."""
    shape = values.shape
    values = values[..., None] if values.ndim == 2 else values
    if values.ndim != 3 or not values.size:
        raise InputError(
            f"an array of shape {shape} is not an image: expected (height, width) or "
            "(height, width, channels)"
        )
    if any(values.shape[0] <= few < min(values.shape[1:]) for few in (4, 16)):
        raise InputError(f"an array of shape {shape} is not an image: put its channels last")
    if values.dtype.kind not in "biuf":
        raise InputError(f"an array of {values.dtype} is not an image")
    return values * np.uint8(255) if values.dtype.kind == "b" else values
