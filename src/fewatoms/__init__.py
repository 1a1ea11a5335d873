"""Classify images from a few labelled examples by sparse representation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewatoms._version import __version__
from fewatoms.errors import InputError

if TYPE_CHECKING:
    from fewatoms.classifiers import DPL, SRC, KernelCRC
    from fewatoms.deep import DSDL, DSRC, SupervisedDSRC
    from fewatoms.model import Evaluation, Model, Prediction, load, train

# Imported on first use, so that nobody waits for a library that they do not need.
_HOMES = {
    "DPL": "classifiers",
    "KernelCRC": "classifiers",
    "SRC": "classifiers",
    "DSDL": "deep",
    "DSRC": "deep",
    "SupervisedDSRC": "deep",
    "Evaluation": "model",
    "Model": "model",
    "Prediction": "model",
    "load": "model",
    "train": "model",
}

__all__ = [
    "DPL",
    "DSDL",
    "DSRC",
    "SRC",
    "Evaluation",
    "InputError",
    "KernelCRC",
    "Model",
    "Prediction",
    "SupervisedDSRC",
    "__version__",
    "load",
    "train",
]


def __getattr__(name: str) -> Any:
    if name == "solvers":
        return import_module("fewatoms.solvers")
    if name not in _HOMES:
        raise AttributeError(f"module 'fewatoms' has no attribute {name!r}")
    return getattr(import_module(f"fewatoms.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
