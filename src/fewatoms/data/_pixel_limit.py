"""The most pixels that an image may have: three times Pillow's setting, or 268 megapixels.

Pillow warns of a phone's 108 megapixels and refuses its 200, and its one setting holds for the
whole program. So that is raised only while an image is being read.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from fewatoms._runtime.threads import ForkSafeLock, after_fork

_lock = ForkSafeLock()
_n_readers = 0
_programs_setting: int | None = None


@contextmanager
def pixel_limit() -> Iterator[None]:
    """Pillow lets the larger images through in this block. Blocks may nest, on any threads."""
    global _n_readers, _programs_setting
    with _lock:
        if not _n_readers:
            _programs_setting = Image.MAX_IMAGE_PIXELS
            Image.MAX_IMAGE_PIXELS = _programs_setting and 3 * _programs_setting
        _n_readers += 1
    try:
        yield
    except Image.DecompressionBombError as error:
        limit = (Image.MAX_IMAGE_PIXELS or 0) / 1e6
        raise ValueError(f"it has over {limit:.3g} megapixels; reduce it first") from error
    finally:
        with _lock:
            _n_readers -= 1
            if not _n_readers:
                Image.MAX_IMAGE_PIXELS = _programs_setting


def require_pixel_limit(n_pixels: int) -> None:
    with pixel_limit():
        if Image.MAX_IMAGE_PIXELS and n_pixels > Image.MAX_IMAGE_PIXELS:
            raise Image.DecompressionBombError


def _forget_readers() -> None:
    global _n_readers
    if _n_readers:
        _n_readers, Image.MAX_IMAGE_PIXELS = 0, _programs_setting


after_fork(_forget_readers)
