"""The lasso over a dictionary that has no Gram matrix.

One matrix product gives a block of queries their whole gradients. Each then solves exactly over
a shortlist of atoms, going on from its last code, until no atom outside violates the conditions.
"""

import numpy as np

from fewatoms._arrays import Bools, Floats, Ints
from fewatoms.solvers._active_set import (
    CANDIDATES,
    FIRST_CAPACITY,
    Problem,
    Workspace,
    allocate,
    solve_queries,
)

SHORTLIST = 512
_SAMPLE_STEP = 8
_MAX_KEPT_CAPACITY = 512  # A block's larger factorisations would take gigabytes.


class Search:
    """One query's code so far, with the factorisation to go on from."""

    def __init__(self, problem: Problem, query: Floats) -> None:
        self.problem, self.query, self.residual = problem, query, query
        self.atoms: Ints = np.empty(0, np.int32)
        self.values = np.empty(0, query.dtype)
        self.n_iter, self.converged, self._allowance = 0, True, 0.0
        self._work: Workspace | None = None

    def advance(self, gradient: Floats) -> bool:
        """False once there is nothing left to do. NaN in the gradient rules an atom out."""
        problem = self.problem
        gains = gradient if problem.positive else np.abs(gradient, out=gradient)
        gains -= problem.alpha
        gains *= problem.inverse_lengths
        gains[self.atoms] = np.nan
        listed = _best(gains)
        worst = float(gains[listed].max(initial=0))
        if not self.n_iter:
            self._allowance = problem.tol * worst
        mass = float(np.abs(self.values) @ problem.lengths[self.atoms])
        if worst <= self._allowance + 2 * problem.rounding * mass:
            return False
        before = self.atoms
        self.n_iter += self._solve_over(np.concatenate([before, listed], dtype=np.int32))
        # If no new atom entered, the violation was rounding.
        return self.converged and not set(self.atoms.tolist()) <= set(before.tolist())

    def _solve_over(self, listed: Ints) -> int:
        whole, size = self.problem, len(self.atoms) if self._work else 0
        atoms = whole.matrix[listed]
        atoms.flags.writeable = False
        problem = whole._replace(
            matrix=atoms,
            lengths=whole.lengths[listed],
            inverse_lengths=whole.inverse_lengths[listed],
            max_iter=whole.max_iter - self.n_iter,
        )
        correlations = (atoms @ self.query)[None]
        sizes, steps, converged = np.array([size]), np.zeros(1, np.int64), np.zeros(1, bool)
        work = self._work or allocate(problem, FIRST_CAPACITY)
        work = work._replace(gradient=np.empty(len(listed), atoms.dtype))
        work.atom[CANDIDATES : CANDIDATES + size] = np.arange(size)
        used, values = np.empty(len(listed), np.int32), np.empty(len(listed), atoms.dtype)
        while not solve_queries(problem, work, correlations, used, values, sizes, steps, converged):
            work, sizes[0] = allocate(problem, 2 * len(work.signs)), 0
        self._work = work if len(work.signs) <= _MAX_KEPT_CAPACITY else None
        self.converged = bool(converged[0])
        support = work.atom[CANDIDATES : CANDIDATES + sizes[0]]
        self.atoms, self.values = listed[support], work.coefficients[: sizes[0]].astype(atoms.dtype)
        self.residual = self.query - self.values @ atoms[support]
        return int(steps[0])


def _best(gains: Floats) -> Ints:
    """About SHORTLIST of the largest, by a threshold from a sample, and always the very largest."""
    sample = -gains[::_SAMPLE_STEP]
    rank = min(SHORTLIST // _SAMPLE_STEP, len(sample) - 1)
    sample.partition(rank)
    listed = np.flatnonzero(gains >= np.nan_to_num(-sample[rank], nan=-np.inf))
    if len(listed) > 2 * SHORTLIST:
        return listed[np.argpartition(-gains[listed], SHORTLIST)[:SHORTLIST]]
    return listed


def search_block(
    problem: Problem, queries: Floats, correlations: Floats, banned: Bools | None
) -> list[Search]:
    searches = [Search(problem, query) for query in queries]
    rows, gradients = np.arange(len(queries)), correlations
    while True:
        going = [
            searches[row].advance(gradient) for row, gradient in zip(rows, gradients, strict=True)
        ]
        if not len(rows := rows[going]):
            return searches
        residuals = np.stack([searches[row].residual for row in rows])
        gradients = np.matmul(residuals, problem.matrix.T, out=correlations[: len(rows)])
        if banned is not None:
            gradients[banned[rows]] = np.nan
