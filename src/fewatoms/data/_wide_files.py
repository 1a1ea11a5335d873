"""PNG and TIFF files of more than 8 bits a value, which Pillow may cut, misread or refuse."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from fewatoms._arrays import Array
from fewatoms.data._image_files import as_openable
from fewatoms.data._profiles import to_srgb


def needs_wide_reader(image: Any) -> bool:
    """Of a file that is open but not loaded. Under a colour profile, 8 bits lose nothing."""
    if image.mode == "CMYK" or to_srgb(image.info.get("icc_profile"), "RGB"):
        return False
    if image.format == "TIFF":
        return bool(np.max(image.tag_v2.get(ExifTags.Base.BitsPerSample, 8)) > 8)
    is_wide_png = image.format == "PNG" and any(";16" in str(tile.args) for tile in image.tile)
    return is_wide_png and (image.mode in ("RGB", "RGBA") or image.has_transparency_data)


def read_wide_png(file: Any) -> Array:
    import imagecodecs

    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    return np.asarray(imagecodecs.png_decode(content))


def read_wide_tiff(file: Any) -> tuple[Array, int] | None:
    """The first page and its EXIF orientation, or None if this is no TIFF."""
    import tifffile

    try:
        opened = tifffile.TiffFile(as_openable(file))
    except tifffile.TiffFileError:
        return None
    with opened:
        page, kinds, extras = opened.pages.first, tifffile.PHOTOMETRIC, tifffile.EXTRASAMPLE
        n_colours = {kinds.MINISBLACK: 1, kinds.MINISWHITE: 1, kinds.RGB: 3}.get(page.photometric)
        is_negative = page.photometric == kinds.MINISWHITE
        has_opacity = page.extrasamples[:1] in ((extras.ASSOCALPHA,), (extras.UNASSALPHA,))
        is_bands = n_colours == 1 and page.samplesperpixel > 1 + has_opacity
        if not n_colours or is_bands or (is_negative and page.dtype.kind != "u"):
            raise ValueError("this TIFF is not plain grey or RGB; convert it to one")
        limit = 2 * (Image.MAX_IMAGE_PIXELS or np.inf)
        if page.imagewidth * page.imagelength * page.imagedepth > limit:
            raise Image.DecompressionBombError
        values = page.asarray(maxworkers=1)
        orientation = int(page.tags.valueof("Orientation", 1))
    values = np.moveaxis(values, 0, 2) if page.axes == "SYX" else np.atleast_3d(values)
    values = values[..., : n_colours + has_opacity]
    colours, full = (
        values[..., :n_colours],
        1 if values.dtype.kind == "f" else 2**page.bitspersample - 1,
    )
    if is_negative:
        colours[...] = full - colours
    if page.extrasamples[:1] == (extras.ASSOCALPHA,):  # Already multiplied by the opacity.
        opacity = values[..., -1:] / np.float32(full)
        colours[...] = np.minimum(colours / np.where(opacity > 0, opacity, 1), full)
    return values, orientation
