"""Training, using, saving and loading a whole model."""

from fewatoms.model._advice import assessment
from fewatoms.model._estimate import Estimate
from fewatoms.model._evaluation import Evaluation
from fewatoms.model._load import load
from fewatoms.model._methods import METHODS
from fewatoms.model._model import Model
from fewatoms.model._prediction import Prediction
from fewatoms.model._reader import PhotoReader
from fewatoms.model._train import train

__all__ = [
    "METHODS",
    "Estimate",
    "Evaluation",
    "Model",
    "PhotoReader",
    "Prediction",
    "assessment",
    "load",
    "train",
]
