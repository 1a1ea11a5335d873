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
    return queries @ ridge_projection(dictionary.atoms, alpha).T.astype(queries.dtype)


def ridge_projection(atoms: Floats, alpha: float) -> Floats:
    """P = (DDᵀ + alpha·I)⁻¹D, from the smaller of the two equal systems. The code is xPᵀ."""
    atoms = atoms.astype(np.float64, copy=False)
    is_wide = len(atoms) <= atoms.shape[1]
    side = atoms if is_wide else atoms.T
    solved: Floats = np.linalg.solve(side @ side.T + alpha * np.eye(len(side)), side)
    return solved if is_wide else solved.T
