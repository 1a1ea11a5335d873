"""Heads: the fitted arrays of a classifier, and the rule that turns a vector into class scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms._runtime.cache import PicklesFields
from fewatoms._runtime.threads import blocks, parallel_map, serial_blas
from fewatoms.data import group_members

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from fewatoms.solvers import Dictionary


class Head(Protocol):
    """All that is needed to score: 0 is a perfect fit, and −1 rebuilds nothing.

    A zero vector scores −1 for every class.
    """

    @property
    def n_classes(self) -> int: ...

    @property
    def n_features(self) -> int: ...

    @property
    def training_rows(self) -> Floats | None:
        """The vectors that it was fitted on, up to their lengths, if it holds them."""

    def scores(self, vectors: Floats) -> Floats:
        """(n_vectors, n_classes). No row depends on another."""


@dataclass(frozen=True, eq=False)
class ResidualHead(PicklesFields):
    """Codes a unit-length vector by the lasso. Class c scores −‖x − a_c D_c‖²."""

    atoms: Floats
    atom_classes: Ints
    alpha: float
    positive: bool
    n_nonzero: int | None = None  # codes by pursuit instead

    def __post_init__(self) -> None:
        check_classes(self.atoms, self.atom_classes)

    @property
    def n_classes(self) -> int:
        return int(self.atom_classes.max()) + 1

    @property
    def n_features(self) -> int:
        return int(self.atoms.shape[1])

    @property
    def training_rows(self) -> Floats:
        return self.atoms

    @cached_property
    def dictionary(self) -> "Dictionary":
        from fewatoms.solvers import Dictionary  # Only this head needs Numba.

        return Dictionary(self.atoms)

    def with_alpha(self, alpha: float) -> "ResidualHead":
        """The same atoms under another penalty, sharing their Gram matrix."""
        other = replace(self, alpha=alpha)
        vars(other)["dictionary"] = self.dictionary
        return other

    def on(self, device: str) -> "ResidualHead":
        """The same head, with its lasso on ``device``."""
        from fewatoms.solvers import Dictionary

        if self.dictionary.device == device:
            return self
        moved = replace(self)
        vars(moved)["dictionary"] = Dictionary(self.atoms, device)
        return moved

    def codes(self, vectors: Floats) -> "csr_array":
        return self._code(unit_rows(vectors), None)

    def _code(self, queries: Floats, exclude: tuple[Ints, Ints] | None) -> "csr_array":
        from fewatoms.solvers import lasso, omp

        if self.n_nonzero:
            return omp(queries, self.dictionary, self.n_nonzero).codes
        return lasso(
            queries, self.dictionary, self.alpha, positive=self.positive, exclude=exclude
        ).codes

    def scores(self, vectors: Floats, exclude: tuple[Ints, Ints] | None = None) -> Floats:
        """``exclude`` gives the vectors' and the atoms' groups, as in ``lasso``."""
        from fewatoms.solvers import class_residuals

        queries = unit_rows(vectors)
        with serial_blas():
            codes = self._code(queries, exclude)
            residuals = class_residuals(queries, self.atoms, codes, self.atom_classes)
        return unless_blank(vectors, -residuals)


@dataclass(frozen=True, eq=False)
class PairHead:
    """Dictionary pairs. For a unit-length vector, class c scores −‖x − (x P_cᵀ) D_c‖²."""

    analysis: Floats  # P: one row for each atom
    synthesis: Floats  # D
    atom_classes: Ints

    training_rows = None

    def __post_init__(self) -> None:
        check_classes(self.synthesis, self.atom_classes)
        if self.analysis.shape != self.synthesis.shape:
            raise ValueError("the two dictionaries differ in shape")

    @property
    def n_classes(self) -> int:
        return int(self.atom_classes.max()) + 1

    @property
    def n_features(self) -> int:
        return int(self.synthesis.shape[1])

    @cached_property
    def _class_grams(self) -> list[tuple[Ints, Floats]]:
        members = group_members(self.atom_classes)
        return [(rows, self.synthesis[rows] @ self.synthesis[rows].T) for rows in members]

    def scores(self, vectors: Floats) -> Floats:
        def score(block: slice) -> Floats:
            queries = unit_rows(vectors[block]).astype(self.synthesis.dtype, copy=False)
            codes, correlations = self.analysis @ queries.T, self.synthesis @ queries.T
            gains = [
                (codes[rows] * (2 * correlations[rows] - gram @ codes[rows])).sum(axis=0)
                for rows, gram in self._class_grams
            ]
            return np.stack(gains, axis=1)

        return np.concatenate(parallel_map(score, blocks(len(vectors), 256))) - 1


def unless_blank(vectors: Floats, scores: Floats) -> Floats:
    """The scores, but −1 for every class where a vector is zero."""
    return np.where(vectors.any(axis=1, keepdims=True), scores, -1)


def check_classes(atoms: Floats, atom_classes: Ints) -> None:
    # Compiled code indexes by these unchecked, and they may come from a file.
    if atoms.ndim != 2 or atom_classes.shape != atoms.shape[:1] or atom_classes.dtype.kind != "i":
        raise ValueError("every atom needs one class index")
    present = np.unique(atom_classes)
    if not len(present) or (present != np.arange(len(present))).any():
        raise ValueError("every class needs an atom")
