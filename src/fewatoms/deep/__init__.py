"""PyTorch methods that learn an encoder and a code together."""

from fewatoms.deep._base import DeepClassifier
from fewatoms.deep._dsdl import DSDL
from fewatoms.deep._dsrc import DSRC
from fewatoms.deep._dsrc_transduction import Transduction
from fewatoms.deep._supervised import SupervisedDSRC

__all__ = ["DSDL", "DSRC", "DeepClassifier", "SupervisedDSRC", "Transduction"]
