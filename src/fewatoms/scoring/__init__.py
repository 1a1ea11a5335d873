"""Fitted arrays in, class scores out. Imports neither PyTorch nor scikit-learn."""

from fewatoms.scoring._heads import Head, PairHead, ResidualHead
from fewatoms.scoring._kernel import (
    Kernel,
    KernelHead,
    KernelRule,
    KernelSystem,
    atoms_of,
    mean_over_views,
)
from fewatoms.scoring._self_training import self_trained_scores
from fewatoms.scoring._softmax import DEFAULT_TEMPERATURE, fit_temperature, log_softmax

__all__ = [
    "DEFAULT_TEMPERATURE",
    "Head",
    "Kernel",
    "KernelHead",
    "KernelRule",
    "KernelSystem",
    "PairHead",
    "ResidualHead",
    "atoms_of",
    "fit_temperature",
    "log_softmax",
    "mean_over_views",
    "self_trained_scores",
]
