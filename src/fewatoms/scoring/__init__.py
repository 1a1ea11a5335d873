"""Fitted arrays in, class scores out. Imports neither PyTorch nor scikit-learn."""

from fewatoms.scoring._heads import Head, PairHead, ResidualHead
from fewatoms.scoring._softmax import DEFAULT_TEMPERATURE, fit_temperature, log_softmax

__all__ = [
    "DEFAULT_TEMPERATURE",
    "Head",
    "PairHead",
    "ResidualHead",
    "fit_temperature",
    "log_softmax",
]
