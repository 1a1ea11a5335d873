"""Classify images from a few labelled examples by sparse representation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewatoms._version import __version__
from fewatoms.errors import InputError

if TYPE_CHECKING:
    from fewatoms.classifiers import (
        CRC,
        DPL,
        ERDDPL,
        FDDL,
        LCKSVD,
        NRC,
        SRC,
        SVGDL,
        SVMDDPL,
        BlockSRC,
        DDLClassifier,
        KernelCRC,
        KernelSRC,
        KSVDClassifier,
        MODClassifier,
        ODLClassifier,
        ProCRC,
        RobustSRC,
        SLatDPL,
    )
    from fewatoms.deep import DSCSRC, DSDL, DSRC, SupervisedDSRC
    from fewatoms.dictionaries import DDL, KSVD, MOD, ODL
    from fewatoms.experiments import compare, reproduce
    from fewatoms.model import Audit, Evaluation, Explanation, Model, Prediction, audit, load, train

# Imported on first use, so that nobody waits for a library that they do not need.
_HOMES = {
    "BlockSRC": "classifiers",
    "CRC": "classifiers",
    "DDLClassifier": "classifiers",
    "DPL": "classifiers",
    "ERDDPL": "classifiers",
    "FDDL": "classifiers",
    "KernelCRC": "classifiers",
    "KernelSRC": "classifiers",
    "LCKSVD": "classifiers",
    "NRC": "classifiers",
    "KSVDClassifier": "classifiers",
    "MODClassifier": "classifiers",
    "ODLClassifier": "classifiers",
    "ProCRC": "classifiers",
    "RobustSRC": "classifiers",
    "SLatDPL": "classifiers",
    "SRC": "classifiers",
    "SVGDL": "classifiers",
    "SVMDDPL": "classifiers",
    "DSCSRC": "deep",
    "DSDL": "deep",
    "DSRC": "deep",
    "SupervisedDSRC": "deep",
    "DDL": "dictionaries",
    "KSVD": "dictionaries",
    "MOD": "dictionaries",
    "ODL": "dictionaries",
    "compare": "experiments",
    "reproduce": "experiments",
    "Audit": "model",
    "audit": "model",
    "Evaluation": "model",
    "Explanation": "model",
    "Model": "model",
    "Prediction": "model",
    "load": "model",
    "train": "model",
}

__all__ = [
    "CRC",
    "DDL",
    "DPL",
    "DSCSRC",
    "DSDL",
    "DSRC",
    "ERDDPL",
    "FDDL",
    "KSVD",
    "LCKSVD",
    "MOD",
    "NRC",
    "ODL",
    "SRC",
    "SVGDL",
    "SVMDDPL",
    "Audit",
    "BlockSRC",
    "DDLClassifier",
    "Evaluation",
    "Explanation",
    "InputError",
    "KSVDClassifier",
    "KernelCRC",
    "KernelSRC",
    "MODClassifier",
    "Model",
    "ODLClassifier",
    "Prediction",
    "ProCRC",
    "RobustSRC",
    "SLatDPL",
    "SupervisedDSRC",
    "__version__",
    "audit",
    "compare",
    "load",
    "reproduce",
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
