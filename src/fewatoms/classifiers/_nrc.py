"""Non-negative representation (Xu et al. 2019)."""

from dataclasses import KW_ONLY, dataclass

from fewatoms._arrays import Floats, Ints
from fewatoms._params import COUNT, POSITIVE, Auto, RandomState
from fewatoms.classifiers._composed import Composed, Settings, over_samples
from fewatoms.classifiers._tuning import around
from fewatoms.scoring import (
    CodedHead,
    NonNegativeCoder,
    ResidualReadout,
)


@dataclass(repr=False, eq=False)
class NRC(Composed):
    """Codes a query over the training rows with no negative coefficient. The least residual wins.

    As its authors do, it stops ADMM early, which acts as a penalty.

    Args:
        rho: ADMM's penalty, which is half of the authors'.
        max_iter: ADMM's steps.
    """

    rho: float | Auto = "auto"
    _: KW_ONLY
    max_iter: int = 20
    random_state: RandomState = 0

    _rules = {"rho": POSITIVE.otherwise("auto"), "max_iter": COUNT}
    _grids = {"rho": around(0.3, 3, 4, 3)}

    def _learn(self, X: Floats, labels: Ints, settings: Settings) -> CodedHead:
        return over_samples(
            X, NonNegativeCoder(settings.rho, self.max_iter), ResidualReadout(labels)
        )
