"""How each paper ran its comparison."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fewatoms._arrays import Array
from fewatoms.classifiers import Path
from fewatoms.experiments._splits import SplitRule
from fewatoms.experiments._trial import Entry
from fewatoms.model import METHODS, Request

NETWORKS = {
    "vgg19": "VGG19",
    "inception-v3": "InceptionV3",
    "resnet50": "ResNet50",
    "densenet169": "DenseNet169",
}


class Protocol(ABC):
    repeats: int
    transductive: bool
    pretrained: Mapping[str, Any]  # what a pretrained encoder gets in place of the pixels' size

    @abstractmethod
    def entries(self) -> list[Entry]: ...

    @abstractmethod
    def rule(self, labels: Array, train_share: float) -> SplitRule: ...

    @abstractmethod
    def adapt(self, request: Request) -> Request:
        """The paper's input, wherever the request leaves it open."""


class DSRCProtocol(Protocol):
    """Grey 32×32 images; 200 a class as for its digits, or else 50 as for its faces."""

    repeats, transductive = 5, True
    pretrained = {"image_size": 224, "views": 1}

    def entries(self) -> list[Entry]:
        src = METHODS["src"]
        return [
            Entry("SRC", src),
            Entry("KSRC", METHODS["ksrc"]),
            Entry("AE-SRC", src, options={"encoder": "autoencoder"}),
            *(
                Entry(f"{title}-SRC", src, options={"encoder": name, **self.pretrained})
                for name, title in NETWORKS.items()
            ),
            Entry("DSRC", METHODS["dsrc"], transductive=True),
        ]

    def rule(self, labels: Array, train_share: float) -> SplitRule:
        is_large = np.unique(labels, return_counts=True)[1].min() >= 200
        return SplitRule(train_share, most_a_class=200 if is_large else 50)

    def adapt(self, request: Request) -> Request:
        if request.dataset.holds_vectors or request.encoder != "auto":
            return request
        return replace(
            request, encoder="pixels", image_size=request.image_size or (32, 32), grey=True
        )


class DSDLProtocol(Protocol):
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
        "coupling_weight": Path((0.01, 0.02, 0.03, 0.04, 0.05), 4),
        "cross_class_weight": Path((0.001, 0.005, 0.01, 0.05), 1),
    }

    def entries(self) -> list[Entry]:
        return [
            *(Entry(name.upper().replace("LAT", "Lat"), METHODS[name]) for name in self._BASELINES),
            Entry("DSDL", METHODS["dsdl"], paths=self._GRID),
            Entry("DSDL, our weights", METHODS["dsdl"]),
        ]

    def rule(self, labels: Array, train_share: float) -> SplitRule:
        return SplitRule(train_share, validation_share=0.25)

    def adapt(self, request: Request) -> Request:
        if request.dataset.holds_vectors or request.encoder != "auto":
            return request
        size = request.image_size or ((38, 48) if request.has_photos else None)
        return replace(request, encoder="pixels", image_size=size)


PROTOCOLS: dict[str, Protocol] = {"dsrc": DSRCProtocol(), "dsdl": DSDLProtocol()}
