"""PyTorch methods that learn an encoder, most of them together with a code."""

from fewatoms.deep._autoencoders import learn_encoder
from fewatoms.deep._base import DeepClassifier
from fewatoms.deep._dsc_src import DSCSRC
from fewatoms.deep._dsdl import DSDL
from fewatoms.deep._dsrc import DSRC
from fewatoms.deep._dsrc_transduction import Transduction
from fewatoms.deep._fine_tuning import FineTuned
from fewatoms.deep._supervised import SupervisedDSRC

__all__ = [
    "DSCSRC",
    "DSDL",
    "DSRC",
    "DeepClassifier",
    "FineTuned",
    "SupervisedDSRC",
    "Transduction",
    "learn_encoder",
]
