"""MOD (Engan et al. 1999) and K-SVD (Aharon et al. 2006): pursuit, then a dictionary step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fewatoms._arrays import Floats, unit_rows
from fewatoms._params import BOOLEAN, COUNT, RandomState
from fewatoms._runtime.threads import serial_blas
from fewatoms.dictionaries._atoms import idle_atoms, refill_atoms, sampled_atoms
from fewatoms.dictionaries._base import DictionaryLearner
from fewatoms.solvers import ksvd_sweep, omp

Step = Callable[[Floats, csr_array, Floats], tuple[Any, Floats]]

approximate_ksvd_step: Step = partial(ksvd_sweep, exact=False)


def mod_step(X: Floats, codes: csr_array, atoms: Floats) -> tuple[csr_array, Floats]:
    """The least-squares atoms at unit length, and the codes rescaled to suit."""
    gram = (codes.T @ codes).toarray().astype(np.float64)
    # A slight pull to the old atoms leaves the unused ones where they are.
    pull = 1e-8 * (gram.trace() / len(gram) or 1.0)
    best = np.linalg.solve(gram + pull * np.eye(len(gram)), codes.T @ X + pull * atoms)
    rescaled = csr_array(codes * np.linalg.norm(best, axis=1).astype(X.dtype))
    return rescaled, unit_rows(best).astype(X.dtype)


def alternate(
    X: Floats, atoms: Floats, step: Step, n_nonzero: int, passes: int, replace_idle: bool = True
) -> Floats:
    with serial_blas():  # Or its idle threads would spin against the pursuit's.
        for remaining in reversed(range(passes)):
            codes, atoms = step(X, omp(X, atoms, n_nonzero).codes, atoms)
            if replace_idle and remaining:
                refill_atoms(atoms, idle_atoms(atoms, codes), X, codes)
    return atoms


class MOD(DictionaryLearner):
    """The method of optimal directions: minimises ‖X − AD‖² with few non-zeros in a row of A.

    Args:
        n_atoms: The size of the dictionary.
        n_nonzero: The most atoms in a code.
        max_iter: Passes over the data.
        replace_idle: After a pass, replace rarely used and repeated atoms by ill-fitted rows.
        random_state: Picks the rows that the atoms start from.
    """

    _rules = {"n_atoms": COUNT, "n_nonzero": COUNT, "max_iter": COUNT, "replace_idle": BOOLEAN}

    def __init__(
        self,
        n_atoms: int = 64,
        *,
        n_nonzero: int = 10,
        max_iter: int = 30,
        replace_idle: bool = True,
        random_state: RandomState = 0,
    ) -> None:
        self.n_atoms = n_atoms
        self.n_nonzero = n_nonzero
        self.max_iter = max_iter
        self.replace_idle = replace_idle
        self.random_state = random_state

    def _step(self, X: Floats, codes: csr_array, atoms: Floats) -> tuple[Any, Floats]:
        return mod_step(X, codes, atoms)

    def _learn(self, X: Floats, rng: np.random.Generator) -> Floats:
        atoms = sampled_atoms(X, self.n_atoms, rng)
        return alternate(X, atoms, self._step, self.n_nonzero, self.max_iter, self.replace_idle)

    def _code(self, X: Floats) -> csr_array:
        return omp(X, self.components_, self.n_nonzero).codes


class KSVD(MOD):
    """MOD's objective and parameters, with each atom updated together with its coefficients.

    Args:
        exact: Take each atom to the top singular vector, and not just one step towards it
            (Rubinstein et al. 2008).
    """

    _rules = {**MOD._rules, "exact": BOOLEAN}

    def __init__(
        self,
        n_atoms: int = 64,
        *,
        n_nonzero: int = 10,
        max_iter: int = 30,
        exact: bool = False,
        replace_idle: bool = True,
        random_state: RandomState = 0,
    ) -> None:
        super().__init__(
            n_atoms,
            n_nonzero=n_nonzero,
            max_iter=max_iter,
            replace_idle=replace_idle,
            random_state=random_state,
        )
        self.exact = exact

    def _step(self, X: Floats, codes: csr_array, atoms: Floats) -> tuple[Any, Floats]:
        return ksvd_sweep(X, codes, atoms, self.exact)
