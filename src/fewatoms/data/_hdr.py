"""HDR photos, as phones save them in HEIC and AVIF, brought to sRGB (ITU-R BT.2100 and BT.2408)."""

import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fewatoms._arrays import Array, Floats

_PQ, _HLG = 16, 18  # ITU-T H.273's codes for the transfer curves
# From linear light to sRGB's, by H.273's code for the primaries: BT.2020, and Display P3.
_TO_SRGB = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_PAPER_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000
_KNEE = 0.8  # Light above this share of paper white is compressed into what is left.


class Hdr(NamedTuple):
    """How an HDR photo's values stand for light."""

    primaries: int
    curve: int

    def to_srgb(self, values: Array) -> Array:
        """8-bit (height, width, 1 or 3), as an ordinary screen should show it."""
        light = _light(self.curve)[np.broadcast_to(values, (*values.shape[:2], 3))]
        if self.curve == _HLG:  # It codes the scene's light, which a screen gives more contrast.
            light *= (light @ _BT2020_LUMINANCE)[..., None] ** 0.2
            light *= _HLG_PEAK_NITS / _PAPER_WHITE_NITS
        if self.primaries in _TO_SRGB:
            light = np.maximum(light @ np.array(_TO_SRGB[self.primaries], np.float32).T, 0)
        # One factor for the three colours, so that a highlight keeps its hue.
        peak = np.maximum(light.max(axis=2, keepdims=True), _KNEE)
        excess = (peak - _KNEE) / (1 - _KNEE)
        light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak
        coded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        return np.asarray(np.rint(255 * coded[..., : values.shape[2]]), np.uint8)


def hdr_of(image: Any) -> Hdr | None:
    """Of a Pillow image that is open but not loaded. None for an ordinary one."""
    found = None
    if profile := image.info.get("nclx_profile"):
        found = Hdr(profile["color_primaries"], profile["transfer_characteristics"])
    elif image.format == "AVIF" and image.fp:  # Pillow does not pass the colour box on.
        image.fp.seek(0)
        if box := re.search(rb"(?s)colrnclx\0(.)\0(.)", image.fp.read(4096)):
            found = Hdr(ord(box[1]), ord(box[2]))
    return found if found and found.curve in (_PQ, _HLG) else None


@cache
def _light(curve: int) -> Floats:
    """For each 8-bit value. With PQ, 1 is paper white; with HLG, it is the brightest light."""
    coded = np.arange(256, dtype=np.float32) / 255
    if curve == _HLG:
        bright = (np.exp((coded - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(coded <= 0.5, coded**2 / 3, bright)
    root = coded ** (1 / 78.84375)
    share = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return np.asarray(share ** (1 / 0.1593017578125) * (10_000 / _PAPER_WHITE_NITS))
