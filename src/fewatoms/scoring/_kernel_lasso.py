"""Sparse codes under a kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms._cache import PicklesFields
from fewatoms._threads import blocks
from fewatoms.scoring._heads import check_classes, unless_blank
from fewatoms.scoring._kernel import Kernel, similarities
from fewatoms.scoring._kernel_systems import kernel_residuals


@dataclass(frozen=True, eq=False)
class KernelLassoHead(PicklesFields):
    """The lasso and the class residual, from inner products alone. No kernel is the linear one."""

    kernel: Kernel | None
    training_rows: Floats
    classes: Ints
    alpha: float

    def __post_init__(self) -> None:
        check_classes(self.training_rows, self.classes)

    @property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1

    @property
    def n_features(self) -> int:
        return int(self.training_rows.shape[1])

    @cached_property
    def gram(self) -> Floats:
        return self._products(self.training_rows)

    def _products(self, vectors: Floats) -> Floats:
        if self.kernel is None:
            return unit_rows(vectors) @ self.training_rows.T
        return similarities(self.kernel.points(vectors), self.kernel.points(self.training_rows))

    def scores(self, vectors: Floats) -> Floats:
        from fewatoms.solvers import lasso_gram

        def score(block: slice) -> Floats:
            near = self._products(vectors[block])
            codes = lasso_gram(self.gram, near, self.alpha).codes.toarray()
            return -kernel_residuals(codes, near, self.gram, self.classes, self.n_classes)

        scores = np.concatenate(list(map(score, blocks(len(vectors), 2048))))
        return unless_blank(vectors, scores)
