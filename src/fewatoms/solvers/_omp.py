"""Batch orthogonal matching pursuit: the best few atoms for each query, chosen greedily."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fewatoms._arrays import Floats, Ints
from fewatoms._params import COUNT, check_params, one_of
from fewatoms._runtime.threads import blocks, parallel_map, serial_blas
from fewatoms.solvers._batch import block_size, queries_and_dictionary
from fewatoms.solvers._dictionary import Dictionary, require_finite
from fewatoms.solvers._jit import aligned, kernel
from fewatoms.solvers._result import SparseCodes, packed_codes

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
    A query stops early once it is rebuilt to within rounding. Atoms may be of any length.
    """
    check_params({"n_nonzero": n_nonzero, "selection": selection}, _RULES)
    queries, dictionary = queries_and_dictionary(X, D)
    atoms, energies = dictionary.atoms, dictionary.energies
    require_finite(energies, "Atom", first=0)
    dtype, (n_atoms, limit) = atoms.dtype, (len(atoms), min(n_nonzero, *atoms.shape))
    used = np.zeros((len(queries), limit), np.int32)
    values, sizes = np.zeros(used.shape, dtype), np.zeros(len(queries), np.int64)
    eps = float(np.finfo(dtype).eps)
    # What is left of a rebuilt query is rounding noise, of many eps² where atoms are alike. A stop
    # near that level would let the noise pick further atoms, which K-SVD then counts as in use.
    min_gain = eps
    # Every atom would fill the last dimension equally well, so there the angle decides.
    steps_by_residual = atoms.shape[1] - 1 if selection == "residual" else 0

    def code_block(rows: slice) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            correlations = queries[rows] @ atoms.T
        require_finite(correlations, "Query", first=rows.start)
        lengths = np.linalg.norm(queries[rows].astype(np.float64), axis=1)
        # Correlations of unit-length queries, so that their squares stay in range.
        correlations /= np.where(lengths > 0, lengths, 1).astype(dtype)[:, None]
        scratch = aligned(limit + 3, n_atoms, dtype)
        gains, work = scratch[0, :n_atoms], scratch[1:]
        _pursue(
            matrix, gram is not None, energies, correlations, steps_by_residual,
            dtype.type(eps**0.7), min_gain, int(eps**-0.3),
            work, gains, gains.view(f"i{dtype.itemsize}"), np.empty(limit, dtype),
            used[rows], values[rows], sizes[rows],
        )  # fmt: skip
        values[rows] *= lengths[:, None]

    with serial_blas() as n_threads:
        gram = dictionary.gram_for(8 * len(queries) * limit)
        matrix = (atoms if gram is None else gram).view()
        matrix.flags.writeable = False  # One compiled version serves all inputs.
        parallel_map(code_block, blocks(len(queries), block_size(len(queries), n_atoms, n_threads)))
    kept = np.arange(limit) < sizes[:, None]
    codes = packed_codes(values[kept], used[kept], sizes, n_atoms)
    return SparseCodes(codes, sizes, np.ones(len(queries), bool))


@kernel
def _pursue(
    matrix: Floats,
    is_gram: bool,
    energies: Floats,
    correlations: Floats,
    steps_by_residual: int,
    min_new_share: Any,
    min_gain: float,
    tie_ulps: int,
    work: Floats,
    gains: Floats,
    gain_bits: Ints,
    pivots: Floats,
    used: Ints,
    values: Floats,
    sizes: Ints,
) -> None:
    """Row t of ``work`` is every atom's component along the t-th chosen direction.

    Its entries at the chosen atoms are their Cholesky factor, so no step needs a solve.
    """
    n_atoms = len(energies)
    outside, left = work[-1, :n_atoms], work[-2, :n_atoms]  # energy outside the span; correlation
    for q in range(len(correlations)):
        chosen, code, direction = used[q], values[q], work[0, :n_atoms]
        for k in range(n_atoms):
            outside[k], left[k], direction[k] = energies[k], correlations[q, k], 0
        size, scale, along = 0, min_new_share, min_new_share
        while size < len(chosen):
            by_residual = size < steps_by_residual
            _step(
                direction, scale, along, left, outside, energies, by_residual, min_new_share, gains
            )
            best = _largest(gain_bits, tie_ulps)
            if not gains[best] > min_gain:
                break
            code[size] = 1 / np.sqrt(outside[best])
            scale = code[size]
            code[size] *= left[best]
            along, pivots[size], chosen[size] = code[size], scale, best
            direction = work[size, :n_atoms]
            if size + 1 < len(chosen):
                _products_with(matrix, is_gram, best, direction)
                _remove_earlier(work, size, best, direction)
            outside[best] = 0
            size += 1
        for t in range(size - 1, -1, -1):
            for later in range(t + 1, size):
                code[t] -= work[t, chosen[later]] * code[later]
            code[t] *= pivots[t]
        sizes[q] = size


@kernel
def _step(
    direction: Floats,
    scale: float,
    along: float,
    left: Floats,
    outside: Floats,
    energies: Floats,
    by_residual: bool,
    min_new_share: float,
    gains: Floats,
) -> None:
    """Takes the last chosen direction out of every atom, and finds what each is then worth."""
    nothing = min_new_share - min_new_share  # A literal would widen float32.
    for k in range(len(left)):
        component = scale * direction[k]
        pull, room = left[k] - along * component, outside[k] - component * component
        direction[k], left[k], outside[k] = component, pull, room
        # Where atoms tie, as all do to complete their span, the floor favours the most independent.
        floor = min_new_share * energies[k]
        gain = pull * pull / ((room if by_residual else energies[k]) + floor)
        gains[k] = gain if room > floor else nothing


@kernel
def _largest(gain_bits: Ints, tie_ulps: int) -> int:
    """The first gain within ``tie_ulps`` of the top, so that rounding settles no tie.

    Floats that are not negative rank as their bits do, and extremes of integers vectorise.
    """
    top = gain_bits[0]
    for k in range(len(gain_bits)):
        top = max(top, gain_bits[k])
    least = gain_bits.dtype.type(top - tie_ulps)
    first = count = np.int32(len(gain_bits))
    for k in range(len(gain_bits)):
        first = min(first, np.int32(k) if gain_bits[k] >= least else count)
    return int(first)


@kernel
def _products_with(matrix: Floats, is_gram: bool, atom: int, out: Floats) -> None:
    own, last = matrix[atom], len(out) - 1
    if is_gram:
        for k in range(len(out)):
            out[k] = own[k]
        return
    for k in range(0, len(out), 4):  # Four sums in flight. Past the end, the last atom repeats.
        second, third, fourth = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a, b, c, d = matrix[k], matrix[second], matrix[third], matrix[fourth]
        sum_a = sum_b = sum_c = sum_d = own[0] - own[0]
        for j in range(len(own)):
            sum_a += own[j] * a[j]
            sum_b += own[j] * b[j]
            sum_c += own[j] * c[j]
            sum_d += own[j] * d[j]
        out[k], out[second], out[third], out[fourth] = sum_a, sum_b, sum_c, sum_d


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
