"""JPEGs with no end marker. Some phones' panoramas hold every pixel, and a cut file does not."""

import hashlib
import os
import re
from typing import Any, cast

from PIL import Image

from fewatoms.data._image_files import ImageFile, content_of, open_image
from fewatoms.data._strips import strips

_START_OF_SCAN, _END = b"\xff\xda", b"\xff\xd9"
# Within a scan, 0xFF is followed by 0, by more of itself, or by a restart number.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_MIN_ZEROS = 16
_FILLERS = (bytes(16), b"\xb6\x5d" * 8)


def loaded_jpeg(
    image: Any, file: ImageFile, min_side: int | None, as_format_1: bool
) -> Image.Image:
    """The open ``image`` of this file once it is loaded, or another with the same pixels."""
    image.fp.seek(-_MIN_ZEROS, os.SEEK_END)
    ends_in_zeros = not any(image.fp.read())
    try:
        image.load()
    except OSError:
        if whole := _load_without_end(content_of(file), min_side):
            return whole
        raise
    # A download that stops can leave zeros, which the decoder takes for the missing rows.
    if ends_in_zeros and not as_format_1:
        content = content_of(file).rstrip(b"\0")
        has_end = content.rfind(_END) > content.rfind(_START_OF_SCAN)
        if not (has_end or _load_without_end(content, min_side)):
            raise OSError("image file is truncated, and filled up with zeros")
    return cast(Image.Image, image)


def _load_without_end(content: bytes, min_side: int | None) -> Image.Image | None:
    """The loaded image, or None if the file is really cut short.

    The decoder reads a few bytes ahead, so it is given some. It decodes twice, with two
    different fillers: they leave the same pixels only if no pixel came from them.
    """
    content = content.rstrip(b"\xff")  # half of a marker
    end, n_scans = _end_of_last_scan(content)
    if not end:
        return None
    digests = []
    for filler in _FILLERS:
        # The marker would let the decoder paint missing rows grey, but several scans need it.
        image = open_image(b"".join([memoryview(content)[:end], filler, _END * (n_scans > 1)]))
        if min_side:
            image.draft(None, (min_side, min_side))
        try:
            image.load()
        except OSError:
            return None
        digest = hashlib.sha256()
        for rows in strips(image.size[::-1]):
            digest.update(image.crop((0, rows.start, image.width, rows.stop)).tobytes())
        digests.append(digest.digest())
    return image if digests[0] == digests[1] else None


def _end_of_last_scan(content: bytes) -> tuple[int, int]:
    """Its place and the number of scans. The place is 0 if the scans leave some detail out."""
    with open_image(content) as image:
        n_missing = 64 * len(image.getbands())  # coefficients of a block
    place, n_scans = 2, 0
    while marker := _MARKER.search(content, place):
        if n_missing <= 0:
            return marker.start(), n_scans
        place = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
        if marker[0] == _START_OF_SCAN and marker.end() + 5 < place <= len(content):
            n_scans += 1
            n_channels, (first, last, bits) = content[marker.end() + 2], content[place - 3 : place]
            if not bits & 0x0F:  # This scan gives these coefficients their last bit.
                n_missing -= n_channels * (last - first + 1)
    return (len(content) if n_missing <= 0 else 0), n_scans
