"""Training, using, saving and loading a whole model."""

from fewatoms.model._evaluation import Evaluation
from fewatoms.model._load import load
from fewatoms.model._methods import METHODS
from fewatoms.model._model import Model
from fewatoms.model._prediction import Prediction
from fewatoms.model._train import ENCODERS, train

__all__ = ["ENCODERS", "METHODS", "Evaluation", "Model", "Prediction", "load", "train"]
