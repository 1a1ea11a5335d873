"""K-SVD's dictionary step: each atom in turn, together with the coefficients that use it."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from fewatoms._arrays import Floats, Ints
from fewatoms.solvers._jit import kernel

_MAX_POWER_STEPS = 1000


def ksvd_sweep(X: Floats, codes: csr_array, atoms: Floats, exact: bool) -> tuple[csc_array, Floats]:
    """New codes on the same supports, and new atoms of unit length.

    One step of the power method is approximate K-SVD. ``exact`` takes it to the singular vector.
    """
    columns = csc_array(codes, dtype=X.dtype, copy=True)
    atoms = np.array(atoms, X.dtype, order="C")
    _sweep(
        np.ascontiguousarray(X - codes @ atoms), atoms,
        columns.indptr.astype(np.int64), columns.indices.astype(np.int64), columns.data,
        np.empty(X.shape[1], X.dtype), _MAX_POWER_STEPS if exact else 1,
        10 * float(np.finfo(X.dtype).eps),
    )  # fmt: skip
    return columns, atoms


@kernel
def _sweep(
    residuals: Floats,
    atoms: Floats,
    starts: Ints,
    users: Ints,
    values: Floats,
    new: Floats,
    max_steps: int,
    tol: float,
) -> None:
    for k in range(len(atoms)):
        atom, rows, weights = (
            atoms[k],
            users[starts[k] : starts[k + 1]],
            values[starts[k] : starts[k + 1]],
        )
        for i in range(len(rows)):
            _add(residuals[rows[i]], weights[i], atom)
        for _ in range(max_steps):
            new[:] = 0
            for i in range(len(rows)):
                _add(new, weights[i], residuals[rows[i]])
            length = np.sqrt(_dot(new, new))
            if not length > 0:
                break
            move = 0.0
            for j in range(len(atom)):
                move += (new[j] / length - atom[j]) ** 2
                atom[j] = new[j] / length
            for i in range(len(rows)):
                weights[i] = _dot(residuals[rows[i]], atom)
            if move <= tol * tol:
                break
        for i in range(len(rows)):
            _add(residuals[rows[i]], -weights[i], atom)


@kernel
def _add(target: Floats, weight: float, vector: Floats) -> None:
    for j in range(len(target)):
        target[j] += weight * vector[j]


@kernel
def _dot(first: Floats, second: Floats) -> float:
    total: float = first[0] - first[0]  # A literal would widen float32.
    for j in range(len(first)):
        total += first[j] * second[j]
    return total
