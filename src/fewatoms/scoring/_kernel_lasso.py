"""Sparse codes under a kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms._runtime.cache import PicklesFields
from fewatoms._runtime.threads import blocks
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

    @cached_property
    def _points(self) -> Floats:
        return self.kernel.points(self.training_rows) if self.kernel else self.training_rows

    def _products(self, vectors: Floats) -> Floats:
        if self.kernel is None:
            return unit_rows(vectors) @ self._points.T
        return similarities(self.kernel.points(vectors), self._points)

    def codes(self, vectors: Floats) -> Floats:
        return self._code(self._products(vectors))

    def _code(self, near: Floats) -> Floats:
        from fewatoms.solvers import lasso_gram

        return np.asarray(
            lasso_gram(self.gram, near, self.alpha, check_finite=False).codes.toarray()
        )

    def scores(self, vectors: Floats) -> Floats:
        def score(block: slice) -> Floats:
            near = self._products(vectors[block])
            return -kernel_residuals(
                self._code(near), near, self.gram, self.classes, self.n_classes
            )

        scores = np.concatenate(list(map(score, blocks(len(vectors), 2048))))
        return unless_blank(vectors, scores)
