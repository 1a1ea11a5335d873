"""SRC with a sparse error term (Wright et al. 2009)."""

from dataclasses import KW_ONLY, dataclass

from fewatoms._arrays import Floats, Ints
from fewatoms._params import COUNT, RandomState
from fewatoms.classifiers._composed import Composed, Settings, over_samples
from fewatoms.scoring import CodedHead, ResidualReadout, RobustCoder


@dataclass(repr=False, eq=False)
class RobustSRC(Composed):
    """Writes a query as aD + e with the least ‖a‖₁ + ‖e‖₁, and classifies it without e.

    It is for corrupted or hidden pixels, and needs the pixels themselves: a projection would
    spread the error over every feature.

    Args:
        max_iter: Steps of ADMM.
    """

    max_iter: int = 100
    _: KW_ONLY
    random_state: RandomState = 0

    _rules = {"max_iter": COUNT}

    def _learn(self, X: Floats, labels: Ints, settings: Settings) -> CodedHead:
        return over_samples(X, RobustCoder(self.max_iter), ResidualReadout(labels))
