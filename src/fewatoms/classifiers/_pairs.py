"""The alternating updates that fit a dictionary pair to each class."""

from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms._threads import parallel_map
from fewatoms.scoring import PairHead
from fewatoms.solvers import update_atoms

# The D step is warm-started each round, so it need not converge in any one of them.
_SWEEPS = 10


@dataclass(frozen=True)
class PairSettings:
    atoms_per_class: int
    coupling_weight: float  # τ
    cross_class_weight: float  # λ
    ridge_weight: float  # γ
    rounds: int


def learn_pairs(
    X: Floats, labels: Ints, settings: PairSettings, rng: np.random.Generator
) -> PairHead:
    """Minimise DPL's objective. The classes are independent, and run in parallel."""
    shared = _SharedSystem(X, settings)

    def fit_class(job: tuple[int, np.random.Generator]) -> tuple[Floats, Floats]:
        rows = np.flatnonzero(labels == job[0])
        return _fit_class(X[rows], shared.solve_for(rows), settings, job[1])

    pairs = parallel_map(fit_class, list(enumerate(rng.spawn(int(labels.max()) + 1))))
    analysis, synthesis = (np.concatenate(side) for side in zip(*pairs, strict=True))
    atom_classes = np.repeat(np.arange(len(pairs)), [len(pair[0]) for pair in pairs])
    return PairHead(analysis, synthesis, atom_classes)


class _SharedSystem:
    """Each class's X_c(τX_cᵀX_c + λX̄_cᵀX̄_c + γI)⁻¹, from one factorisation for them all.

    That matrix is M = λXᵀX + γI plus (τ − λ)X_cᵀX_c, so Woodbury's identity applies.
    """

    def __init__(self, X: Floats, settings: PairSettings) -> None:
        self._X = X
        self._excess = settings.coupling_weight - settings.cross_class_weight
        is_wide = len(X) < X.shape[1]  # XM⁻¹ is also (λXXᵀ + γI)⁻¹X: invert the smaller one.
        system = settings.cross_class_weight * (X @ X.T if is_wide else X.T @ X)
        system[np.diag_indices_from(system)] += settings.ridge_weight
        inverse = np.linalg.inv(system)
        self._solved = inverse @ X if is_wide else X @ inverse

    def solve_for(self, rows: Ints) -> Floats:
        own, solved = self._X[rows], self._solved[rows]
        is_wide = len(rows) <= own.shape[1]
        system = self._excess * (solved @ own.T if is_wide else own.T @ solved)
        inverse: Floats = np.linalg.inv(np.eye(len(system)) + system)
        return inverse @ solved if is_wide else solved @ inverse


def _fit_class(
    X: Floats, solved: Floats, settings: PairSettings, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    # Atoms never leave the span of the class's rows, so the rounds run in its coordinates.
    basis = np.linalg.qr(X.T)[0].T
    local, solved_local = X @ basis.T, solved @ basis.T
    n_atoms, coupling = min(settings.atoms_per_class, len(basis)), settings.coupling_weight
    synthesis = unit_rows(rng.standard_normal((n_atoms, len(basis))))
    analysis = unit_rows(rng.standard_normal((n_atoms, len(basis))))
    for _ in range(settings.rounds):
        system = synthesis @ synthesis.T + coupling * np.eye(n_atoms)
        codes = local @ np.linalg.solve(system, synthesis + coupling * analysis).T
        analysis = coupling * codes.T @ solved_local
        synthesis = update_atoms(synthesis, codes.T @ codes, codes.T @ local, _SWEEPS)
    return coupling * codes.T @ solved, synthesis @ basis
