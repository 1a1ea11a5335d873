"""Batch orthogonal matching pursuit: the best few atoms for each query, chosen greedily."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from fewatoms._arrays import Floats, Ints
from fewatoms._params import COUNT, check_params, one_of
from fewatoms._threads import blocks, parallel_map, serial_blas
from fewatoms.solvers._batch import block_size, queries_and_dictionary, require_finite
from fewatoms.solvers._dictionary import Dictionary
from fewatoms.solvers._jit import kernel
from fewatoms.solvers._result import SparseCodes

Selection = Literal["residual", "correlation"]
_RULES = {"n_nonzero": COUNT, "selection": one_of("residual", "correlation")}


def omp(
    X: ArrayLike,
    D: ArrayLike | Dictionary,
    n_nonzero: int = 10,
    *,
    selection: Selection = "residual",
) -> SparseCodes:
    """Code each row of ``X`` by least squares over at most ``n_nonzero`` rows of ``D``.

    Each step adds the atom that lowers the residual most. With ``selection="correlation"`` it adds
    the one at the smallest angle to the residual, which is the textbook rule and fits less well.
    A query stops early once it is rebuilt exactly. Atoms may be of any length.
    """
    check_params({"n_nonzero": n_nonzero, "selection": selection}, _RULES)
    queries, dictionary = queries_and_dictionary(X, D)
    atoms, energies = dictionary.atoms, dictionary.energies
    require_finite(energies, "Atom", first=0)
    dtype, (n_atoms, limit) = atoms.dtype, (len(atoms), min(n_nonzero, *atoms.shape))
    used = np.zeros((len(queries), limit), np.int32)
    values, sizes = np.zeros(used.shape, dtype), np.zeros(len(queries), np.int64)
    eps = float(np.finfo(dtype).eps)

    def code_block(rows: slice) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            correlations = queries[rows] @ atoms.T
        require_finite(correlations, "Query", first=rows.start)
        lengths = np.linalg.norm(queries[rows].astype(np.float64), axis=1)
        # Correlations of unit-length queries, so that their squares stay in range.
        correlations /= np.where(lengths > 0, lengths, 1).astype(dtype)[:, None]
        work = np.empty((limit + 2, n_atoms), dtype)
        _pursue(
            matrix, gram is not None, energies, correlations, selection == "residual",
            dtype.type(eps**0.7), (10 * eps) ** 2, work, work[-1].view(f"i{dtype.itemsize}"),
            used[rows], values[rows], sizes[rows],
        )  # fmt: skip
        values[rows] *= lengths[:, None]

    with serial_blas() as n_threads:
        gram = dictionary.gram_for(len(queries) * limit // 4)
        matrix = (atoms if gram is None else gram).view()
        matrix.flags.writeable = False  # One compiled version serves all inputs.
        parallel_map(code_block, blocks(len(queries), block_size(len(queries), n_atoms, n_threads)))
    kept = np.arange(limit) < sizes[:, None]
    starts = np.concatenate([[0], sizes.cumsum()]).astype(
        np.int32 if used.size < 2**31 else np.int64
    )
    codes = csr_array((values[kept], used[kept], starts), shape=(len(queries), n_atoms))
    return SparseCodes(codes, sizes, np.ones(len(queries), bool))


@kernel
def _pursue(
    matrix: Floats,
    is_gram: bool,
    energies: Floats,
    correlations: Floats,
    by_residual: bool,
    min_new_share: Any,
    min_gain: float,
    work: Floats,
    gain_bits: Ints,
    used: Ints,
    values: Floats,
    sizes: Ints,
) -> None:
    """Row t of ``work`` is every atom's component along the t-th chosen direction.

    Its entries at the chosen atoms are their Cholesky factor, so no step needs a solve.
    """
    outside, gains = work[-2], work[-1]  # each atom's energy outside the chosen span; its worth
    divisors = outside if by_residual else energies
    for q in range(len(correlations)):
        left, chosen, code = correlations[q], used[q], values[q]
        for k in range(len(left)):
            outside[k] = energies[k]
        size = 0
        while size < len(chosen):
            best = _best_atom(left, outside, divisors, energies, min_new_share, gains, gain_bits)
            if not gains[best] > min_gain:
                break
            direction = work[size]
            _products_with(matrix, is_gram, best, direction)
            _remove_earlier(work, size, best, direction)
            code[size] = 1 / np.sqrt(outside[best])
            scale = code[size]
            code[size] *= left[best]
            along = code[size]
            for k in range(len(left)):
                direction[k] *= scale
                left[k] -= along * direction[k]
                outside[k] -= direction[k] * direction[k]
            outside[best], chosen[size] = 0, best
            size += 1
        for t in range(size - 1, -1, -1):
            for later in range(t + 1, size):
                code[t] -= work[t, chosen[later]] * code[later]
            code[t] /= work[t, chosen[t]]
        sizes[q] = size


@kernel
def _best_atom(
    left: Floats,
    outside: Floats,
    divisors: Floats,
    energies: Floats,
    min_new_share: float,
    gains: Floats,
    gain_bits: Ints,
) -> int:
    nothing = min_new_share - min_new_share  # A literal would widen float32.
    for k in range(len(left)):
        # Where atoms tie, as all do for the last dimension, the floor favours the most independent.
        floor = min_new_share * energies[k]
        gains[k] = left[k] * left[k] / (divisors[k] + floor) if outside[k] > floor else nothing
    # Floats that are not negative rank as their bits do, and a maximum of integers vectorises.
    top = gain_bits[0]
    for k in range(len(left)):
        top = max(top, gain_bits[k])
    best = 0
    while gain_bits[best] != top:
        best += 1
    return best


@kernel
def _products_with(matrix: Floats, is_gram: bool, atom: int, out: Floats) -> None:
    own = matrix[atom]
    if is_gram:
        for k in range(len(out)):
            out[k] = own[k]
        return
    for k in range(len(out)):
        other, total = matrix[k], own[0] - own[0]
        for j in range(len(own)):
            total += own[j] * other[j]
        out[k] = total


@kernel
def _remove_earlier(work: Floats, count: int, atom: int, direction: Floats) -> None:
    """Four rows at a time, so that the result is stored a quarter as often."""
    for t in range(0, count - 3, 4):
        a, b, c, d = work[t], work[t + 1], work[t + 2], work[t + 3]
        wa, wb, wc, wd = a[atom], b[atom], c[atom], d[atom]
        for k in range(len(direction)):
            direction[k] -= wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k]
    for t in range(count - count % 4, count):
        a, wa = work[t], work[t, atom]
        for k in range(len(direction)):
            direction[k] -= wa * a[k]
