"""Labelled vectors in, a fitted head out: scikit-learn estimators, one method a file."""

from fewatoms.classifiers._base import Classifier, HeldOut, Training
from fewatoms.classifiers._dpl import DPL
from fewatoms.classifiers._src import SRC

__all__ = ["DPL", "SRC", "Classifier", "HeldOut", "Training"]
