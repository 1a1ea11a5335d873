"""Embedded colour profiles."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """A grey, RGB or CMYK image as grey or RGB, through its profile if it has a usable one."""
    target = "L" if image.mode == "L" else "RGB"
    if transform := to_srgb(profile, image.mode):
        image = transform.apply(image)
    return image if image.mode == target else image.convert(target)


@lru_cache(maxsize=16)
def to_srgb(profile: bytes | None, mode: str) -> Any:
    """None where the profile changes nothing or, as viewers have it, is damaged or does not fit."""
    if not profile:
        return None
    from PIL import ImageCms

    try:
        # As photo editors convert. Without the compensation, a press's black comes out grey.
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION,
        )  # fmt: skip
    except ImageCms.PyCMSError:
        return None
    probe = Image.frombytes(mode, (16, 16), np.random.default_rng(0).bytes(1024))
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 2 else None
