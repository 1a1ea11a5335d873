"""Labelled vectors in, a fitted head out: scikit-learn estimators, one method a file."""

from fewatoms.classifiers._base import HELD_OUT_SHARE, Classifier
from fewatoms.classifiers._bsrc import BlockSRC
from fewatoms.classifiers._composed import Composed, FunctionHead, Settings
from fewatoms.classifiers._crc import CRC
from fewatoms.classifiers._ddl import DDLClassifier
from fewatoms.classifiers._dpl import DPL
from fewatoms.classifiers._erddpl import ERDDPL
from fewatoms.classifiers._fddl import FDDL
from fewatoms.classifiers._kcrc import KernelCRC
from fewatoms.classifiers._ksrc import KernelSRC
from fewatoms.classifiers._lcksvd import LCKSVD
from fewatoms.classifiers._nrc import NRC
from fewatoms.classifiers._per_class import KSVDClassifier, MODClassifier, ODLClassifier
from fewatoms.classifiers._procrc import ProCRC
from fewatoms.classifiers._robust_src import RobustSRC
from fewatoms.classifiers._slatdpl import SLatDPL
from fewatoms.classifiers._src import SRC
from fewatoms.classifiers._svgdl import SVGDL
from fewatoms.classifiers._svm_ddpl import SVMDDPL
from fewatoms.classifiers._training import HeldOut, Training
from fewatoms.classifiers._tuning import Path, Paths, Tuner, around

__all__ = [
    "CRC",
    "DPL",
    "ERDDPL",
    "FDDL",
    "HELD_OUT_SHARE",
    "LCKSVD",
    "NRC",
    "SRC",
    "SVGDL",
    "SVMDDPL",
    "BlockSRC",
    "Classifier",
    "Composed",
    "DDLClassifier",
    "FunctionHead",
    "HeldOut",
    "KSVDClassifier",
    "KernelCRC",
    "KernelSRC",
    "MODClassifier",
    "ODLClassifier",
    "Path",
    "Paths",
    "ProCRC",
    "RobustSRC",
    "SLatDPL",
    "Settings",
    "Training",
    "Tuner",
    "around",
]
