"""Training, using, saving and loading a whole model."""

from fewatoms.model._advice import assessment
from fewatoms.model._audit import Audit, Suspect, audit
from fewatoms.model._estimate import Estimate, listed
from fewatoms.model._evaluation import Evaluation, reliability, wilson_interval
from fewatoms.model._explainer import Explainer
from fewatoms.model._explanation import Atom, Example, Explanation, Support
from fewatoms.model._fit import Entrant, Notify
from fewatoms.model._grouping import Grouping
from fewatoms.model._methods import METHODS, Method, find_method
from fewatoms.model._model import Model
from fewatoms.model._prediction import Prediction, percent
from fewatoms.model._reader import PhotoReader
from fewatoms.model._request import BUILT_IN_ENCODERS, Request, with_learned_encoder
from fewatoms.model._roster import Roster
from fewatoms.model._train import train
from fewatoms.model.storage import load

__all__ = [
    "BUILT_IN_ENCODERS",
    "METHODS",
    "Atom",
    "Audit",
    "Entrant",
    "Estimate",
    "Evaluation",
    "Example",
    "Explainer",
    "Explanation",
    "Grouping",
    "Method",
    "Model",
    "Notify",
    "PhotoReader",
    "Prediction",
    "Request",
    "Roster",
    "Support",
    "Suspect",
    "assessment",
    "audit",
    "find_method",
    "listed",
    "load",
    "percent",
    "reliability",
    "train",
    "wilson_interval",
    "with_learned_encoder",
]
