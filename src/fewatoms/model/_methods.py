"""The named methods. A file or a command can only ever name a row of this table."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewatoms.errors import InputError

if TYPE_CHECKING:
    from fewatoms.classifiers import Classifier


_CLOSED_FORM = ("kcrc", "dsdl", "dpl", "erddpl", "slatdpl", "svm-ddpl", "crc", "procrc", "svgdl")


@dataclass(frozen=True)
class Method:
    name: str
    estimator: str
    summary: str
    source: str
    layer: str = "classifiers"  # the package that holds its estimator
    fixed: tuple[tuple[str, Any], ...] = ()  # parameters that the name decides
    can_transduce: bool = False
    takes_views: bool = False  # and colour, from a pretrained encoder; others get the views' mean

    @property
    def is_deep(self) -> bool:
        """Whether it learns its own encoder."""
        return self.layer == "deep"

    @property
    def exports(self) -> bool:
        return self.name in _CLOSED_FORM

    def require_export(self) -> None:
        if not self.exports:
            raise InputError(
                f"{self.name} finds each query's code with an iterative solver, so it cannot be "
                "exported. Train with --exportable and no --method, or with one of: "
                f"{', '.join(_CLOSED_FORM)}."
            )

    def build(self, params: dict[str, Any]) -> "Classifier":
        estimator = getattr(import_module(f"fewatoms.{self.layer}"), self.estimator)()
        known = estimator.get_params()
        if unknown := [name for name in params if name not in known]:
            raise InputError(
                f"{self.name} has no parameter {unknown[0]!r}. It has: {', '.join(known)}."
            )
        for name, value in self.fixed:
            if params.get(name, value) != value:
                raise InputError(f"{self.name} always has {name}={value}. Choose another method.")
        estimator.set_params(**params | dict(self.fixed)).check_params()
        return estimator  # type: ignore[no-any-return]


METHODS = {
    method.name: method
    for method in (
        Method(
            "src",
            "SRC",
            "Codes a query over the training samples by the lasso.",
            "Wright et al. 2009",
        ),
        Method(
            "kcrc",
            "KernelCRC",
            "Codes a query over the training samples under a kernel. The best on photos.",
            "after Zhang et al. 2011; the class vote, views and colour are ours",
            takes_views=True,
            can_transduce=True,
        ),
        Method(
            "robust-src", "RobustSRC", "SRC that sets corrupted pixels aside.", "Wright et al. 2009"
        ),
        Method("ksrc", "KernelSRC", "SRC under a kernel.", "the textbook form"),
        Method(
            "bsrc",
            "BlockSRC",
            "Codes a query over as few classes as it can.",
            "Elhamifar & Vidal 2011",
        ),
        Method(
            "crc",
            "CRC",
            "Codes a query over the training samples by ridge regression.",
            "Zhang et al. 2011",
        ),
        Method(
            "procrc",
            "ProCRC",
            "CRC whose classes must agree with the whole code.",
            "Cai et al. 2016",
        ),
        Method("nrc", "NRC", "Codes a query with no negative weight.", "Xu et al. 2019"),
        Method(
            "mod",
            "MODClassifier",
            "A dictionary for each class, by least squares.",
            "Engan et al. 1999",
        ),
        Method(
            "odl",
            "ODLClassifier",
            "A dictionary for each class, by online learning.",
            "Mairal et al. 2009",
        ),
        Method(
            "ksvd", "KSVDClassifier", "A dictionary for each class, by K-SVD.", "Aharon et al. 2006"
        ),
        Method(
            "lc-ksvd1",
            "LCKSVD",
            "K-SVD whose codes keep to their class's atoms.",
            "Jiang et al. 2013",
            fixed=(("variant", 1),),
        ),
        Method(
            "lc-ksvd2",
            "LCKSVD",
            "The same, with the classifier learned alongside.",
            "Jiang et al. 2013",
            fixed=(("variant", 2),),
        ),
        Method(
            "fddl", "FDDL", "Class dictionaries whose codes cluster by class.", "Yang et al. 2011"
        ),
        Method("svgdl", "SVGDL", "A dictionary whose codes suit a linear SVM.", "Cai et al. 2014"),
        Method(
            "dpl",
            "DPL",
            "Learns a dictionary pair for each class. The fastest to predict.",
            "Gu et al. 2014",
        ),
        Method(
            "erddpl",
            "ERDDPL",
            "DPL that resists outliers.",
            "our reconstruction, after the title of Wang et al. 2021",
        ),
        Method(
            "slatdpl",
            "SLatDPL",
            "DPL with a projection onto salient features.",
            "Zhang et al. 2021; the step for the codes is ours",
        ),
        Method(
            "svm-ddpl",
            "SVMDDPL",
            "DPL with an SVM on the codes.",
            "our reconstruction, after the abstract of Dong et al. 2022",
        ),
        Method(
            "ddl",
            "DDLClassifier",
            "Layers of dictionaries, then a linear SVM.",
            "Tariyal et al. 2016",
        ),
        Method(
            "dsrc",
            "DSRC",
            "SRC inside an autoencoder that sees no labels.",
            "Abavisani & Patel 2019; the default preset, fast, is ours",
            layer="deep",
            can_transduce=True,
        ),
        Method(
            "dsrc-supervised",
            "SupervisedDSRC",
            "SRC on an encoder that the labels shape. Usually the best on small images.",
            "ours",
            layer="deep",
        ),
        Method(
            "dsc-src",
            "DSCSRC",
            "The published DSRC, with every image coded over every other.",
            "Ji et al. 2017, as Abavisani & Patel 2019 use it",
            layer="deep",
            can_transduce=True,
        ),
        Method(
            "dsdl",
            "DSDL",
            "An autoencoder and dictionary pairs, trained together.",
            "Guo 2024; what the paper leaves unstated is our reconstruction",
            layer="deep",
        ),
    )
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Use one of: auto, {', '.join(METHODS)}.")
    return METHODS[name]
