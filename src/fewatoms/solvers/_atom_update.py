"""The dictionary step: the best atoms of length at most one for fixed codes."""

import numpy as np

from fewatoms._arrays import Floats
from fewatoms.solvers._jit import kernel


def update_atoms(
    atoms: Floats, code_gram: Floats, code_data: Floats, max_sweeps: int = 50, tol: float = 1e-6
) -> Floats:
    """Lower ‖X − AD‖² from D = ``atoms``, given AᵀA and AᵀX, by one atom at a time.

    It stops once a sweep moves no atom further than ``tol``. An unused atom stays as it is.
    """
    if code_gram.shape != (len(atoms),) * 2 or code_data.shape != atoms.shape:
        raise ValueError("AᵀA must be (n_atoms, n_atoms), and AᵀX the shape of the atoms.")
    updated = np.array(atoms, np.float64, order="C")
    code_gram, code_data = (np.require(a, np.float64, ["C", "W"]) for a in (code_gram, code_data))
    _sweep(updated, code_gram, code_data, np.empty(atoms.shape[1]), max_sweeps, tol)
    return updated


@kernel
def _sweep(
    atoms: Floats, code_gram: Floats, code_data: Floats, best: Floats, max_sweeps: int, tol: float
) -> None:
    for _ in range(max_sweeps):
        longest_move = 0.0
        for k in range(len(atoms)):
            if code_gram[k, k] < 1e-12:
                continue
            for j in range(len(best)):
                best[j] = code_data[k, j]
            for other in range(len(atoms)):
                weight, atom = code_gram[k, other] * (other != k), atoms[other]
                for j in range(len(best)):
                    best[j] -= weight * atom[j]
            energy, move, atom = 0.0, 0.0, atoms[k]
            for j in range(len(best)):
                energy += best[j] * best[j]
            scale = 1 / max(code_gram[k, k], np.sqrt(energy))
            for j in range(len(best)):
                move += (scale * best[j] - atom[j]) ** 2
                atom[j] = scale * best[j]
            longest_move = max(longest_move, move)
        if longest_move <= tol * tol:
            return
