"""Colour files of more than 8 bits a channel, which Pillow cuts to 8 or cannot open."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from fewatoms._arrays import Array
from fewatoms.data._image_files import as_openable
from fewatoms.data._profiles import to_srgb


def is_cut_by_pillow(image: Any) -> bool:
    """Of a file that is open but not loaded. Under a colour profile, 8 bits lose nothing."""
    if image.mode not in ("RGB", "RGBA") or to_srgb(image.info.get("icc_profile"), "RGB"):
        return False
    if image.format == "TIFF":
        return bool(np.max(image.tag_v2.get(ExifTags.Base.BitsPerSample, 8)) > 8)
    return image.format == "PNG" and any(";16" in str(tile.args) for tile in image.tile)


def read_wide_png(path: Any) -> Array:
    import imagecodecs

    return np.asarray(
        imagecodecs.png_decode(path if isinstance(path, bytes) else Path(path).read_bytes())
    )


def read_wide_tiff(path: Any) -> tuple[Array, int] | None:
    """The first page and its EXIF orientation, or None if this is no grey or RGB TIFF."""
    import tifffile

    try:
        file = tifffile.TiffFile(as_openable(path))
    except tifffile.TiffFileError:
        return None
    with file:
        page = file.pages.first
        if page.photometric not in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB):
            return None
        if page.photometric == tifffile.PHOTOMETRIC.MINISBLACK and page.samplesperpixel > 1:
            return None  # Bands, of which none is known to be opacity.
        if page.imagewidth * page.imagelength * page.imagedepth > 2 * (
            Image.MAX_IMAGE_PIXELS or np.inf
        ):
            raise Image.DecompressionBombError
        values = page.asarray(maxworkers=1)
        orientation = int(page.tags.valueof("Orientation", 1))
    return np.moveaxis(values, 0, 2) if page.axes == "SYX" else values, orientation
