"""Which files are images, and opening one."""

import io
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from fewatoms.data._pixel_limit import pixel_limit

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".pgm", ".ppm", ".pbm", ".pnm", ".avif", ".heic", ".heif", ".hif"}
    | {".jxl", ".jp2", ".j2k", ".jpf", ".jpx", ".tga"}
)
# These open as TIFF, but as their small preview. A camera saves a JPEG beside them.
RAW_SUFFIXES = frozenset(
    {".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".orf", ".rw2", ".raf", ".pef", ".srw"}
)
_SIDECAR_SUFFIXES = frozenset({".thm", ".bak", ".tmp", ".jpg_original"})
# Not all that Pillow knows: some of its other readers start outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF", "JPEG2000")
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
JPEG_XL_SIGNATURES = (b"\xff\x0a", b"\0\0\0\x0cJXL ")

ImageFile = str | os.PathLike[str] | bytes  # its path, or its content


def content_of(file: ImageFile, n_bytes: int | None = None) -> bytes:
    """All of it, or its start."""
    if isinstance(file, bytes):
        return file[:n_bytes]
    with Path(file).open("rb") as stream:
        return stream.read(n_bytes)


class _Content(io.BytesIO):
    def getbuffer(self) -> memoryview:
        """Pillow asks for it to learn the length, and a writable one would copy the file."""
        return memoryview(self.getvalue())


def open_image(file: ImageFile) -> Image.Image:
    """Reads the header only."""
    source = _Content(file) if isinstance(file, bytes) else file
    with pixel_limit():
        try:
            image = Image.open(source, formats=_FORMATS)
        except UnidentifiedImageError:  # TGA has no signature, so it is tried last.
            image = Image.open(source, formats=["HEIF", "TGA"] if _can_read_heic() else ["TGA"])
    if image.format == "TIFF":
        image.filename = ""  # Pillow would map the file into memory, which scrambles a turned one.
    return image


def is_image_file(path: Path) -> bool:
    """By its suffix, so that a damaged image is reported; under any other suffix, by content."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES or path.is_dir():
        return True
    if suffix not in RAW_SUFFIXES | _SIDECAR_SUFFIXES and path.is_file():
        with suppress(Exception), open_image(path) as image:
            return image.format != "TGA"  # Other files can pass for one.
    return False


def not_an_image(file: ImageFile) -> str:
    """Why no reader knows this file, and what to do."""
    if not (len(file) if isinstance(file, bytes) else Path(file).stat().st_size):
        return "the file is empty"
    start = content_of(file, 132)
    if start[128:] == b"DICM":
        return "DICOM is not read; convert it to a 16-bit PNG or TIFF"
    if start.startswith(b"\xff\xd8\xff"):
        return "this JPEG is damaged, or has more than 8 bits and must be converted to a TIFF"
    if start.startswith((b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  ")):
        return "this JPEG 2000 is damaged, or has over four bands and must be converted to a TIFF"
    cause = "not a JPEG, PNG, WebP, TIFF, BMP, GIF, PGM, TGA, JPEG 2000, JPEG XL"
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
