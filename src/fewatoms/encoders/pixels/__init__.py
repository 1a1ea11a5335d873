"""Features that need no network: pixels, their local contrast, and edge maps."""

from fewatoms.encoders.pixels._brightness import fit_pixels, trial_rows
from fewatoms.encoders.pixels._contrast import CONTRAST_RADIUS
from fewatoms.encoders.pixels._edges import EdgeFeatures
from fewatoms.encoders.pixels._pixels import PixelFeatures, brightness
from fewatoms.encoders.pixels._whitening import Whitening

__all__ = [
    "CONTRAST_RADIUS", "EdgeFeatures", "PixelFeatures", "Whitening", "brightness", "fit_pixels",
    "trial_rows",
]  # fmt: skip
