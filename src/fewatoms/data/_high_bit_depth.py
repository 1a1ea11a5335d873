"""PNG, JPEG 2000 and JPEG XL files whose values Pillow would cut to 8 bits, or cannot read."""

import math
import os
import re
from typing import Any

import numpy as np
from PIL import ExifTags

from fewatoms._arrays import Array
from fewatoms.data._channels import Layout
from fewatoms.data._image_files import ImageFile, content_of
from fewatoms.data._pixel_limit import require_pixel_limit
from fewatoms.data._profiles import to_srgb
from fewatoms.data._strips import MAX_WHOLE_PIXELS

HIGH_BIT_DEPTH_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
# Where a header is looked for. Metadata may come before it.
_HEADER_BYTES = 2**22


def needs_own_reader(image: Any) -> bool:
    """Of a file that is open but not loaded. Under a colour profile, 8 bits lose nothing."""
    if image.format not in ("TIFF", "PNG", "JPEG2000") or image.mode == "CMYK":
        return False
    if to_srgb(image.info.get("icc_profile"), "RGB"):
        return False
    if image.format == "TIFF":
        return bool(np.max(image.tag_v2.get(ExifTags.Base.BitsPerSample, 8)) > 8)
    if image.format == "JPEG2000":
        return _jpeg_2000_bits(image) > 8
    is_16_bit = any(";16" in str(tile.args) for tile in image.tile)
    # Pillow reads plain grey correctly, but an array of its values would be a second copy.
    is_plain_grey = image.mode not in ("RGB", "RGBA") and not image.has_transparency_data
    return is_16_bit and (not is_plain_grey or image.width * image.height > MAX_WHOLE_PIXELS)


class CodedFile:
    """A file of one plane that imagecodecs decodes whole. Only ``read`` does that."""

    size: tuple[int, int]  # (height, width), as ``read`` gives it
    layout: Layout
    n_bytes: int  # that decoding may take
    is_8_bit = False
    bits = 0  # see ``declared_bits``
    orientation = 1

    def read(self) -> Array:
        raise NotImplementedError


def declared_bits(bits: int) -> int:
    """A depth such as 12 says which value is white. 16 is only the room for a value, and is 0."""
    return bits if bits > 8 and bits not in (16, 32, 64) else 0


class Png16(CodedFile):
    def __init__(self, image: Any, orientation: int) -> None:
        stored = str(image.tile[0].args).partition(";")[0]  # I, LA, RGB or RGBA
        n_channels = len(stored) + (stored in ("I", "RGB") and image.has_transparency_data)
        self._stream, self._length = image.fp, image.fp.seek(0, os.SEEK_END)
        self.size, self.orientation = image.size[::-1], orientation
        self.layout = Layout.of_photo(n_channels)
        self.n_bytes = 2 * math.prod(self.size) * n_channels + self._length

    def read(self) -> Array:
        import imagecodecs

        content: Any = np.empty(self._length, np.uint8)
        self._stream.seek(0)
        self._stream.readinto(content)
        n_channels = self.layout.n_channels
        values = np.empty(self.size if n_channels == 1 else (*self.size, n_channels), np.uint16)
        try:
            imagecodecs.png_decode(content, out=values)
        except Exception:
            # After a damaged file the decoder keeps both arrays alive for good, so empty them.
            content.resize(0, refcheck=False)
            values.resize(0, refcheck=False)
            raise
        return values


class Jpeg2000(CodedFile):
    def __init__(self, image: Any, file: ImageFile) -> None:
        n_channels = len(image.getbands())
        self._file, self.size = file, image.size[::-1]
        self.bits = declared_bits(_jpeg_2000_bits(image))
        # Colour and grey files mark their opacity. A second or fourth band is a measurement.
        has_opacity = b"cdef" in content_of(file, _HEADER_BYTES).partition(b"jp2c")[0][:4096]
        self.layout = Layout.of_photo(n_channels) if has_opacity else Layout(n_channels)
        self.n_bytes = 10 * n_channels * math.prod(self.size)

    def read(self) -> Array:
        import imagecodecs

        return np.asarray(imagecodecs.jpeg2k_decode(content_of(self._file), planar=False))


def _jpeg_2000_bits(image: Any) -> int:
    """From the codestream's SIZ segment, which gives each channel's depth less one."""
    image.fp.seek(0)
    header = image.fp.read(_HEADER_BYTES)
    return int(header[header.index(b"\xff\x4f\xff\x51") + 42] & 0x7F) + 1


class JpegXl(CodedFile):
    """imagecodecs cannot tell a file's size without decoding it, so that is read here."""

    _WIDTH_OVER_HEIGHT = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))

    def __init__(self, file: ImageFile) -> None:
        self._file = file
        # The codestream is the whole file, or lies in a box, or in numbered parts.
        start = re.search(
            rb"(?s)(?:\A|jxlc(?:.{8})??|jxlp.{4})\xff\x0a", content_of(file, _HEADER_BYTES)
        )
        if not start:
            raise ValueError("this JPEG XL file is damaged")
        self._fields = int.from_bytes(start.string[start.end() : start.end() + 32], "little")
        height, width = self._take_size()
        require_pixel_limit(height * width)
        is_turned, bits = self._take_turn_and_depth()
        self.size = (width, height) if is_turned else (height, width)
        self.is_8_bit, self.bits = bits <= 8, declared_bits(bits)
        self.layout = Layout(3)  # until it is read
        self.n_bytes = 48 * height * width

    def read(self) -> Array:
        import imagecodecs

        values = imagecodecs.jpegxl_decode(content_of(self._file), index=0, numthreads=1)
        if values.shape[:2] != self.size:  # Further bands make it put the channels first.
            values = np.moveaxis(values, 0, 2)
            self.layout = Layout(values.shape[2])
        else:
            self.layout = Layout.of_photo(np.atleast_3d(values).shape[2])
        return np.asarray(values)

    def _take(self, n_bits: int) -> int:
        self._fields, field = divmod(self._fields, 2**n_bits)
        return int(field)

    def _take_size(self) -> tuple[int, int]:
        is_in_eights = self._take(1)

        def take_side() -> int:
            if is_in_eights:
                return 8 * (self._take(5) + 1)
            return self._take((9, 13, 18, 30)[self._take(2)]) + 1

        height, ratio = take_side(), self._take(3)
        if not ratio:
            return height, take_side()
        across, down = self._WIDTH_OVER_HEIGHT[ratio - 1]
        return height, height * across // down

    def _take_turn_and_depth(self) -> tuple[bool, int]:
        if self._take(1):  # All is as by default.
            return False, 8
        is_turned = False
        if self._take(1):
            is_turned = self._take(3) >= 4
            if self._take(3):  # A preview or an animation is described next: assume the most.
                return is_turned, 32
        if self._take(1):  # floats
            return is_turned, 32
        code = self._take(2)
        return is_turned, (8, 10, 12)[code] if code < 3 else self._take(6) + 1
