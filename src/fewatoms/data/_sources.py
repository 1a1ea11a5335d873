"""The Python objects that stand for one image."""

import math
import os
from typing import Any

from PIL import Image

from fewatoms.errors import InputError


def is_one_image(item: Any) -> bool:
    """Whether it is a path, a file's content, an open file or a PIL image. An array may be many."""
    kinds = (str, os.PathLike, bytes, bytearray, Image.Image)
    return isinstance(item, kinds) or _is_open_file(item)


def as_sample(item: Any) -> Any:
    """An open file's whole content, as bytes. Any other image is returned as it is.

    A sample is decoded several times and on several threads, which an open file cannot serve.
    """
    if item is None or (isinstance(item, float) and math.isnan(item)):
        return b""  # A gap, as a failed download leaves in a list or a Series, fails alone.
    if isinstance(item, bytearray):
        return bytes(item)
    if not _is_open_file(item):
        return item
    try:
        if hasattr(item, "seekable") and item.seekable():
            item.seek(0)  # A buffer that was just written to stands at its end.
        content = item.read() if isinstance(item.read(0), bytes) else None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read an open file: {error}") from error
    if content is None:
        raise InputError("An image's file is open as text. Open it with the mode 'rb'.")
    return content


def _is_open_file(item: Any) -> bool:
    # By its type too, since a table has an attribute for each of its columns.
    return callable(getattr(item, "read", None)) and not hasattr(type(item), "__array__")
