"""Fitted arrays in, class scores out. Imports neither PyTorch nor scikit-learn."""

from fewatoms.scoring._heads import Head, PairHead, ResidualHead
from fewatoms.scoring._softmax import fit_temperature, log_softmax

__all__ = ["Head", "PairHead", "ResidualHead", "fit_temperature", "log_softmax"]
