"""The named methods. A file or a command can only ever name a row of this table."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewatoms.errors import InputError

if TYPE_CHECKING:
    from fewatoms.classifiers import Classifier


@dataclass(frozen=True)
class Method:
    name: str
    layer: str  # the package that holds its estimator
    estimator: str
    summary: str
    source: str
    takes_views: bool = False  # and colour, from a pretrained encoder; others get the views' mean

    @property
    def is_deep(self) -> bool:
        """Whether it learns its own encoder."""
        return self.layer == "deep"

    def build(self, params: dict[str, Any]) -> "Classifier":
        estimator = getattr(import_module(f"fewatoms.{self.layer}"), self.estimator)()
        known = estimator.get_params()
        if unknown := [name for name in params if name not in known]:
            raise InputError(
                f"{self.name} has no parameter {unknown[0]!r}. It has: {', '.join(known)}."
            )
        estimator.set_params(**params).check_params()
        return estimator  # type: ignore[no-any-return]


METHODS = {
    method.name: method
    for method in (
        Method(
            "src",
            "classifiers",
            "SRC",
            "Codes a query over the training samples by the lasso.",
            "Wright et al. 2009",
        ),
        Method(
            "kcrc",
            "classifiers",
            "KernelCRC",
            "Codes a query over the training samples under a kernel. The best on photos.",
            "after Zhang et al. 2011; the class vote, views and colour are ours",
            takes_views=True,
        ),
        Method(
            "dpl",
            "classifiers",
            "DPL",
            "Learns a dictionary pair for each class. The fastest to predict.",
            "Gu et al. 2014",
        ),
        Method(
            "dsrc",
            "deep",
            "DSRC",
            "SRC inside an autoencoder that sees no labels. Can be transductive.",
            "Abavisani & Patel 2019; the default preset, fast, is ours",
        ),
        Method(
            "dsrc-supervised",
            "deep",
            "SupervisedDSRC",
            "SRC on an encoder that the labels shape. Usually the best on small images.",
            "ours",
        ),
        Method(
            "dsdl",
            "deep",
            "DSDL",
            "An autoencoder and dictionary pairs, trained together.",
            "Guo 2024; what the paper leaves unstated is our reconstruction",
        ),
    )
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Use one of: auto, {', '.join(METHODS)}.")
    return METHODS[name]
