"""How each paper ran its comparison."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fewatoms._arrays import Array
from fewatoms._methods import METHODS
from fewatoms.classifiers import Grid
from fewatoms.experiments._splits import SplitRule
from fewatoms.experiments._trial import MethodConfig
from fewatoms.model.training import EncoderOptions, Planner

NETWORKS = {
    "vgg19": "VGG19",
    "inception-v3": "InceptionV3",
    "resnet50": "ResNet50",
    "densenet169": "DenseNet169",
}


class PaperProtocol(ABC):
    """A paper's methods, splits and input."""

    repeats: int
    transductive: bool
    pretrained: Mapping[str, Any]  # what a pretrained encoder gets in place of the pixels' size

    @abstractmethod
    def entries(self) -> list[MethodConfig]: ...

    @abstractmethod
    def rule(self, labels: Array, train_share: float) -> SplitRule: ...

    @abstractmethod
    def adapt(self, options: EncoderOptions, planner: Planner) -> EncoderOptions:
        """The paper's input, wherever ``options`` leave it open."""


class DSRCProtocol(PaperProtocol):
    """Grey 32×32 images; 200 a class as for its digits, or else 50 as for its faces."""

    repeats, transductive = 5, True
    pretrained = {"image_size": 224, "views": 1}

    def entries(self) -> list[MethodConfig]:
        src = METHODS["src"]
        return [
            MethodConfig("SRC", src),
            MethodConfig("KSRC", METHODS["ksrc"]),
            MethodConfig("AE-SRC", src, options={"name": "autoencoder"}),
            *(
                MethodConfig(f"{title}-SRC", src, options={"name": name, **self.pretrained})
                for name, title in NETWORKS.items()
            ),
            MethodConfig("DSRC", METHODS["dsrc"], transductive=True),
        ]

    def rule(self, labels: Array, train_share: float) -> SplitRule:
        is_large = np.unique(labels, return_counts=True)[1].min() >= 200
        return SplitRule(train_share, most_a_class=200 if is_large else 50)

    def adapt(self, options: EncoderOptions, planner: Planner) -> EncoderOptions:
        if planner.dataset.holds_vectors or options.name != "auto":
            return options
        return replace(options, name="pixels", image_size=options.image_size or (32, 32), grey=True)


class DSDLProtocol(PaperProtocol):
    """6:2:2, before any augmentation. Its 300×384 is cut to an eighth unless a size is given."""

    repeats, transductive = 10, False
    pretrained = {"image_size": None}
    _BASELINES = (
        "src",
        "bsrc",
        "crc",
        "fddl",
        "lc-ksvd2",
        "svgdl",
        "dpl",
        "erddpl",
        "slatdpl",
        "svm-ddpl",
    )
    # Its λ₁ and λ₂, in the roles that its gradients give them.
    _GRID = {
        "coupling_weight": Grid((0.01, 0.02, 0.03, 0.04, 0.05), 4),
        "cross_class_weight": Grid((0.001, 0.005, 0.01, 0.05), 1),
    }

    def entries(self) -> list[MethodConfig]:
        return [
            *(
                MethodConfig(name.upper().replace("LAT", "Lat"), METHODS[name])
                for name in self._BASELINES
            ),
            MethodConfig("DSDL", METHODS["dsdl"], grids=self._GRID),
            MethodConfig("DSDL, our weights", METHODS["dsdl"]),
        ]

    def rule(self, labels: Array, train_share: float) -> SplitRule:
        return SplitRule(train_share, validation_share=0.25)

    def adapt(self, options: EncoderOptions, planner: Planner) -> EncoderOptions:
        if planner.dataset.holds_vectors or options.name != "auto":
            return options
        size = options.image_size or ((38, 48) if planner.has_photos else None)
        return replace(options, name="pixels", image_size=size)


PROTOCOLS: dict[str, PaperProtocol] = {"dsrc": DSRCProtocol(), "dsdl": DSDLProtocol()}
