"""Using a model: reading inputs, predicting, evaluating and sorting."""

from fewatoms.model.inference._evaluation import Evaluation, evaluate, reliability, wilson_interval
from fewatoms.model.inference._inputs import read_inputs, read_like, read_one, skip_done
from fewatoms.model.inference._prediction import Prediction, predictions
from fewatoms.model.inference._predictor import Predictor
from fewatoms.model.inference._sorting import sort_into_folders

__all__ = [
    "Evaluation", "Prediction", "Predictor", "evaluate", "predictions", "read_inputs", "read_like",
    "read_one", "reliability", "skip_done", "sort_into_folders", "wilson_interval",
]  # fmt: skip
