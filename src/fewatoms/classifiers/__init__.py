"""Labelled vectors in, a fitted head out: scikit-learn estimators, one method a file."""

from fewatoms.classifiers._base import HELD_OUT_SHARE, Classifier
from fewatoms.classifiers._dpl import DPL
from fewatoms.classifiers._kcrc import MAX_ATOMS, KernelCRC
from fewatoms.classifiers._src import SRC
from fewatoms.classifiers._training import HeldOut, Training
from fewatoms.classifiers._tuning import Tuner

__all__ = [
    "DPL",
    "HELD_OUT_SHARE",
    "MAX_ATOMS",
    "SRC",
    "Classifier",
    "HeldOut",
    "KernelCRC",
    "Training",
    "Tuner",
]
