"""Ridge codes: minimise ‖x − aD‖² + alpha·‖a‖²."""

import numpy as np
from numpy.typing import ArrayLike

from fewatoms._arrays import Floats
from fewatoms._params import POSITIVE, check_params
from fewatoms.solvers._batch import queries_and_dictionary
from fewatoms.solvers._dictionary import require_finite


def ridge(X: ArrayLike, D: ArrayLike, alpha: float = 0.01) -> Floats:
    """Dense codes, (n_queries, n_atoms)."""
    check_params({"alpha": alpha}, {"alpha": POSITIVE})
    queries, dictionary = queries_and_dictionary(X, D)
    require_finite(queries, "Query", first=0)
    require_finite(dictionary.energies, "Atom", first=0)
    atoms = dictionary.atoms
    if len(queries) >= min(atoms.shape):
        return queries @ ridge_projection(atoms, alpha).T.astype(queries.dtype)
    if _is_wide(atoms):
        return _solve(atoms, alpha, atoms @ queries.T.astype(np.float64)).T.astype(queries.dtype)
    return np.asarray((atoms @ _solve(atoms.T, alpha, queries.T)).T, queries.dtype)


def ridge_projection(atoms: Floats, alpha: float) -> Floats:
    """P = (DDᵀ + alpha·I)⁻¹D, from the smaller of the two equal systems. The code is xPᵀ."""
    return _solve(atoms, alpha, atoms) if _is_wide(atoms) else _solve(atoms.T, alpha, atoms.T).T


def _is_wide(atoms: Floats) -> bool:
    return bool(len(atoms) <= atoms.shape[1])


def _solve(side: Floats, alpha: float, right_side: Floats) -> Floats:
    """In float64: squaring the atoms would lose a small alpha in float32."""
    side = side.astype(np.float64, copy=False)
    system = side @ side.T
    system[np.diag_indices(len(system))] += alpha
    return np.linalg.solve(system, right_side.astype(np.float64, copy=False))
