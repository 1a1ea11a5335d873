"""The memory that decoding an image will take, reckoned from its header. Estimates err upwards."""

import math
import os
from typing import Any

import numpy as np
from PIL import ExifTags

from fewatoms.data._high_bit_depth import HIGH_BIT_DEPTH_MODES
from fewatoms.data._strips import MAX_WHOLE_PIXELS

# Bytes a pixel that these formats' own decoders hold, beside the image.
_DECODER_BYTES = {"WEBP": 12, "AVIF": 14, "HEIF": 14, "JPEG2000": 20, "PPM": 2}
_START_OF_SCAN = 0xFFDA


def footprint(image: Any, stored_pixels: int) -> int:
    """In bytes, for a Pillow image. A JPEG may be set to decode to fewer pixels than it stores."""
    n_pixels, n_bands = image.width * image.height, len(image.getbands())
    # Pillow holds up to 4 bytes a pixel, and so does the array that is made of it.
    n_copied = n_pixels if image.mode in HIGH_BIT_DEPTH_MODES else min(n_pixels, MAX_WHOLE_PIXELS)
    n_bytes = 4 * (n_pixels + n_copied) + _DECODER_BYTES.get(image.format, 0) * n_pixels
    if image.format in ("JPEG", "MPO") and image.fp and not _is_one_scan(image):
        n_bytes += 2 * n_bands * stored_pixels  # Every coefficient waits for the last scan.
    if image.format == "TIFF":
        n_bytes += _tiff_buffer(image.tag_v2, n_pixels)
    return int(n_bytes)


def _is_one_scan(jpeg: Any) -> bool:
    """Whether its first scan holds all of every channel. False if the markers are irregular."""
    if jpeg.info.get("progressive"):
        return False
    jpeg.fp.seek(2)
    while 0xFFC0 <= (marker := int.from_bytes(jpeg.fp.read(2))) < 0xFFFF:
        length = int.from_bytes(jpeg.fp.read(2))
        if marker == _START_OF_SCAN:
            return bool(int.from_bytes(jpeg.fp.read(1)) == jpeg.layers)
        jpeg.fp.seek(max(length - 2, 0), os.SEEK_CUR)
    return False


def _tiff_buffer(tags: Any, n_pixels: int) -> int:
    """A TIFF may be stored as one strip, or be turned in a copy. A tile may exceed the image."""
    names = ExifTags.Base
    tile = int(tags.get(names.TileWidth, 0)) * int(tags.get(names.TileLength, 0))
    bits = np.max(tags.get(names.BitsPerSample, 8))
    bytes_a_pixel = int(tags.get(names.SamplesPerPixel, 1)) * math.ceil(bits / 8)
    return max(bytes_a_pixel, 4) * max(n_pixels, tile)
