"""The one loop that fits a dictionary pair to each class."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms._runtime.threads import parallel_map, serial_blas
from fewatoms.data import group_members
from fewatoms.dictionaries import span_basis, stack_classes
from fewatoms.scoring import PairHead
from fewatoms.solvers import update_atoms

# The D step is warm-started each round, so it need not converge in any one of them.
_SWEEPS = 10
_LARGE_SIDE = 700


@dataclass(frozen=True)
class PairSettings:
    atoms_per_class: int
    coupling_weight: float  # τ
    cross_class_weight: float  # λ
    ridge_weight: float  # γ
    max_iter: int


class ClassSpace(NamedTuple):
    """One class's problem in the coordinates of its own rows' span, which is all that D needs.

    Outside that span P only adds to λ‖X̄Pᵀ‖² + γ‖P‖², so there it is solved for once.
    """

    rows: Floats
    penalty: Floats  # N: those two terms are tr(PNPᵀ)
    basis: Floats  # D @ basis is the whole D
    lifts: tuple[Floats, ...]  # P times each in turn is the whole P

    def lifted(self, analysis: Floats) -> Floats:
        return reduce(np.matmul, self.lifts, analysis)


class Pair:
    """DPL's unknowns for one class, and its three steps. Other methods override some."""

    def __init__(self, space: ClassSpace, settings: Any, rng: np.random.Generator) -> None:
        self.space, self.X, self.settings = space, space.rows, settings
        shape = (min(settings.atoms_per_class, len(space.basis)), len(space.basis))
        self.synthesis = unit_rows(rng.standard_normal(shape))
        self.analysis = unit_rows(rng.standard_normal(shape))
        self.codes: Floats = self.X @ self.analysis.T
        self._solved = self.solve_rows(settings.coupling_weight, self.penalty())

    def penalty(self) -> Floats:
        return self.space.penalty

    def solve_rows(self, weight: float, penalty: Floats) -> Floats:
        """S, such that P = TᵀS minimises weight·‖XPᵀ − T‖² + tr(P·penalty·Pᵀ)."""
        return np.asarray(
            weight * np.linalg.solve(weight * (self.X.T @ self.X) + penalty, self.X.T).T
        )

    def round(self) -> None:
        self.update_codes()
        self.update_analysis()
        self.update_synthesis()

    def code_system(self) -> tuple[Floats, Floats]:
        """The best codes times the first equal the second."""
        coupling, atoms = self.settings.coupling_weight, self.synthesis
        system = atoms @ atoms.T + coupling * np.eye(len(atoms))
        return system, self.X @ (atoms + coupling * self.analysis).T

    def update_codes(self) -> None:
        system, right_side = self.code_system()
        self.codes = right_side @ np.linalg.inv(system)

    def update_analysis(self) -> None:
        self.analysis = self.codes.T @ self._solved

    def update_synthesis(self, weights: Floats | float = 1.0) -> None:
        weighted = self.codes.T * weights
        self.synthesis = update_atoms(
            self.synthesis, weighted @ self.codes, weighted @ self.X, _SWEEPS
        )

    def whole(self) -> tuple[Floats, Floats]:
        """P and D in the data's own coordinates."""
        return self.space.lifted(self.analysis), self.synthesis @ self.space.basis


def fit_pairs(
    X: Floats,
    labels: Ints,
    settings: Any,
    rng: np.random.Generator,
    kind: type[Pair] = Pair,
    after_round: Callable[[Sequence[Any]], None] = lambda pairs: None,
) -> Sequence[Any]:
    """``settings`` has the fields of ``PairSettings``, and any that ``kind`` needs."""
    # Threads go to the classes. Only a large shared system is worth BLAS's, which then spin.
    with nullcontext() if min(X.shape) > _LARGE_SIDE else serial_blas():
        spaces = _class_spaces(X.astype(np.float64, copy=False), labels, settings)
    with serial_blas():
        jobs = list(zip(spaces, rng.spawn(len(spaces)), strict=True))
        pairs = parallel_map(lambda job: kind(job[0], settings, job[1]), jobs)
        for _ in range(settings.max_iter):
            for pair in pairs:
                pair.round()
            after_round(pairs)
    return pairs


def pair_head(pairs: Sequence[Pair]) -> PairHead:
    analyses, syntheses = zip(*(pair.whole() for pair in pairs), strict=True)
    return PairHead(np.concatenate(analyses), *stack_classes(list(syntheses)))


def _class_spaces(X: Floats, labels: Ints, settings: Any) -> list[ClassSpace]:
    """From one inverse of M = λXᵀX + γI for all the classes."""
    outer = span_basis(X) if 2 * len(X) < X.shape[1] else None
    X = X if outer is None else X @ outer.T
    cross = settings.cross_class_weight
    identity = np.eye(X.shape[1])
    inverse = np.linalg.inv(system := cross * (X.T @ X) + settings.ridge_weight * identity)

    def space(members: Ints) -> ClassSpace:
        if len(members) >= X.shape[1] and outer is None:  # Its span is everything.
            rows = X[members]
            return ClassSpace(rows, system - cross * (rows.T @ rows), identity, ())
        basis = span_basis(X[members])
        rows, solved = X[members] @ basis.T, basis @ inverse
        reduced = np.linalg.inv(solved @ basis.T)
        penalty = reduced - cross * (rows.T @ rows)
        if outer is None:
            return ClassSpace(rows, penalty, basis, (reduced, solved))
        return ClassSpace(rows, penalty, basis @ outer, (reduced, solved, outer))

    return parallel_map(space, group_members(labels))
