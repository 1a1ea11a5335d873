"""Images in, vectors out. PyTorch is imported only when a network runs."""

from fewatoms.encoders._contrast import CONTRAST_RADIUS
from fewatoms.encoders._edges import EdgeEncoder
from fewatoms.encoders._layers import Layer, NetworkWeights
from fewatoms.encoders._learned import NetworkEncoder, NetworkInput
from fewatoms.encoders._pixels import PixelEncoder, brightness
from fewatoms.encoders._whitening import Whitening

Encoder = PixelEncoder | NetworkEncoder

__all__ = [
    "CONTRAST_RADIUS",
    "EdgeEncoder",
    "Encoder",
    "Layer",
    "NetworkEncoder",
    "NetworkInput",
    "NetworkWeights",
    "PixelEncoder",
    "Whitening",
    "brightness",
]
