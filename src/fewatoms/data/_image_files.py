"""Which files are images, and opening one."""

import io
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image, UnidentifiedImageError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".pgm", ".ppm", ".pbm", ".pnm", ".avif", ".heic", ".heif", ".hif"}
)
# These open as TIFF, but as their small preview. A camera saves a JPEG beside them.
RAW_SUFFIXES = frozenset(
    {".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".orf", ".rw2", ".raf", ".pef", ".srw"}
)
_SIDECAR_SUFFIXES = frozenset({".thm", ".bak", ".tmp", ".jpg_original"})
# Not all that Pillow knows: some of its other readers start outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF")


ImageFile = str | os.PathLike[str] | bytes  # its path, or its content


def as_openable(file: ImageFile) -> Any:
    return io.BytesIO(file) if isinstance(file, bytes) else file


def open_image(file: ImageFile) -> Image.Image:
    """Reads the header only."""
    try:
        image = Image.open(as_openable(file), formats=_FORMATS)
    except UnidentifiedImageError:
        if not _can_read_heic():
            raise
        return Image.open(as_openable(file), formats=["HEIF"])
    if image.format == "TIFF":
        image.filename = ""  # Pillow would map the file into memory, which scrambles a turned one.
    return image


def is_image_file(path: Path) -> bool:
    """By its suffix, so that a damaged image is reported; under any other suffix, by content."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES or path.is_dir():
        return True
    if suffix not in RAW_SUFFIXES | _SIDECAR_SUFFIXES and path.is_file():
        with suppress(Exception), open_image(path):
            return True
    return False


def not_an_image(file: ImageFile) -> str:
    """Why no reader knows this file, and what to do."""
    if not (len(file) if isinstance(file, bytes) else Path(file).stat().st_size):
        return "the file is empty"
    cause = "not a JPEG, PNG, WebP, TIFF, BMP, GIF, PGM"
    if _can_read_heic():
        return f"{cause}, AVIF or HEIC image; convert it to one"
    return (
        f"{cause} or AVIF image. For HEIC photos, run 'pip install pillow-heif', which is "
        "fewatoms's extra [heic]"
    )


@cache
def _can_read_heic() -> bool:
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener(decode_threads=1)  # Our threads take a photo each.
    return True
