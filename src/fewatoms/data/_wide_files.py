"""PNG and TIFF files of more than 8 bits a value, which Pillow may cut, misread or refuse."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from fewatoms._arrays import Array
from fewatoms.data._profiles import to_srgb
from fewatoms.data._strips import MAX_WHOLE_PIXELS, strips

WIDE_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_READ_BYTES = 2**24  # of a compressed TIFF at a time


def needs_wide_reader(image: Any) -> bool:
    """Of a file that is open but not loaded. Under a colour profile, 8 bits lose nothing."""
    if image.mode == "CMYK" or to_srgb(image.info.get("icc_profile"), "RGB"):
        return False
    if image.format == "TIFF":
        return bool(np.max(image.tag_v2.get(ExifTags.Base.BitsPerSample, 8)) > 8)
    is_wide_png = image.format == "PNG" and any(";16" in str(tile.args) for tile in image.tile)
    # Pillow reads plain grey correctly, but an array of its values would be a second copy.
    is_plain_grey = image.mode not in ("RGB", "RGBA") and not image.has_transparency_data
    return is_wide_png and (not is_plain_grey or image.width * image.height > MAX_WHOLE_PIXELS)


def wide_png_shape(image: Any) -> tuple[int, ...]:
    """The shape of the 16-bit values that ``read_wide_png`` gives."""
    stored = str(image.tile[0].args).partition(";")[0]  # I, LA, RGB or RGBA
    n_channels = len(stored) + (stored in ("I", "RGB") and image.has_transparency_data)
    return (
        (image.height, image.width) if n_channels == 1 else (image.height, image.width, n_channels)
    )


def read_wide_png(image: Any) -> Array:
    """The values of a PNG that is open but not loaded."""
    import imagecodecs

    content: Any = np.empty(image.fp.seek(0, os.SEEK_END), np.uint8)
    image.fp.seek(0)
    image.fp.readinto(content)
    values = np.empty(wide_png_shape(image), np.uint16)
    try:
        imagecodecs.png_decode(content, out=values)
    except Exception:
        # After a damaged file the decoder keeps both arrays alive for good, so empty them.
        content.resize(0, refcheck=False)
        values.resize(0, refcheck=False)
        raise
    return values


class WideTiff:
    """A TIFF's first page. Only ``read`` decodes it."""

    def __init__(self, file: Any) -> None:
        import tifffile

        self._file, kinds, extras = file, tifffile.PHOTOMETRIC, tifffile.EXTRASAMPLE
        with _first_page(file) as page:
            self.orientation = int(page.tags.valueof("Orientation", 1))
            self._is_negative = page.photometric == kinds.MINISWHITE
            self._is_multiplied = page.extrasamples[:1] == (extras.ASSOCALPHA,)  # by the opacity
            has_opacity = self._is_multiplied or page.extrasamples[:1] == (extras.UNASSALPHA,)
            n_colours = {kinds.MINISBLACK: 1, kinds.MINISWHITE: 1, kinds.RGB: 3}.get(
                page.photometric
            )
            is_bands = n_colours == 1 and page.samplesperpixel > 1 + has_opacity
            if not n_colours or is_bands or (self._is_negative and page.dtype.kind != "u"):
                raise ValueError("this TIFF is not plain grey or RGB; convert it to one")
            limit = 2 * (Image.MAX_IMAGE_PIXELS or np.inf)
            if page.imagewidth * page.imagelength * page.imagedepth > limit:
                raise Image.DecompressionBombError
            self.n_colours, self.dtype = n_colours, page.dtype
            self.shape = (page.imagelength, page.imagewidth, n_colours + has_opacity)
            # A stored strip or tile is unpacked whole before it is copied in, and may be the page.
            self.n_bytes = int(page.nbytes + math.prod(page.chunks) * page.dtype.itemsize)

    @classmethod
    def open(cls, file: Any) -> "WideTiff | None":
        """None if this is no TIFF."""
        import tifffile

        try:
            return cls(file)
        except tifffile.TiffFileError:
            return None

    def read(self) -> Array:
        """The values as they are stored, which may not be upright."""
        with _first_page(self._file) as page:
            values = page.asarray(maxworkers=1, buffersize=_READ_BYTES)
        values = np.moveaxis(values, 0, 2) if page.axes == "SYX" else np.atleast_3d(values)
        values = values[..., : self.shape[2]]
        full = 1 if values.dtype.kind == "f" else 2**page.bitspersample - 1
        for rows in strips(values.shape):
            colours = values[rows, :, : self.n_colours]
            if self._is_negative:
                colours[...] = full - colours
            if self._is_multiplied:
                opacity = values[rows, :, -1:] / np.float32(full)
                colours[...] = np.minimum(colours / np.where(opacity > 0, opacity, 1), full)
        return np.asarray(values)


@contextmanager
def _first_page(file: Any) -> Iterator[Any]:
    import tifffile

    # Its objects last until a garbage collection. Closing the stream lets go of the content now.
    stream = io.BytesIO(file) if isinstance(file, bytes) else Path(file).open("rb")  # noqa: SIM115
    with stream, tifffile.TiffFile(stream) as opened:
        yield opened.pages.first
