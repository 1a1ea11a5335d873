"""Photos in, vectors out, by a pretrained network. Only ``build`` needs PyTorch."""

from fewatoms.encoders.pretrained._network import PretrainedNetwork
from fewatoms.encoders.pretrained._open import open_pretrained
from fewatoms.encoders.pretrained._photos import PretrainedEncoder
from fewatoms.encoders.pretrained._runtime import INPUT
from fewatoms.encoders.pretrained._spec import (
    COLOUR_FEATURES,
    DEFAULT_ENCODER,
    LARGER_ENCODER,
    LARGEST_ENCODER,
    SHORT_NAMES,
    EncoderSpec,
)

__all__ = [
    "COLOUR_FEATURES",
    "DEFAULT_ENCODER",
    "INPUT",
    "LARGER_ENCODER",
    "LARGEST_ENCODER",
    "SHORT_NAMES",
    "EncoderSpec",
    "PretrainedEncoder",
    "PretrainedNetwork",
    "open_pretrained",
]
