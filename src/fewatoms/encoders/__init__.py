"""Images in, vectors out. PyTorch is imported only when a network runs."""

from fewatoms.encoders._layers import Layer, NetworkWeights
from fewatoms.encoders._learned import NetworkEncoder, NetworkInput
from fewatoms.encoders._pixels import CONTRAST_RADIUS, PixelEncoder
from fewatoms.encoders._whitening import Whitening

Encoder = PixelEncoder | NetworkEncoder

__all__ = [
    "CONTRAST_RADIUS",
    "Encoder",
    "Layer",
    "NetworkEncoder",
    "NetworkInput",
    "NetworkWeights",
    "PixelEncoder",
    "Whitening",
]
