"""The lasso: minimise ½‖x − aD‖² + alpha·‖a‖₁ for each query x, exactly."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewatoms._arrays import Array, Floats
from fewatoms._runtime.threads import blocks, parallel_map, serial_blas
from fewatoms.errors import InputError
from fewatoms.solvers._active_set import FIRST_CAPACITY, Problem, allocate, pose, solve_queries
from fewatoms.solvers._batch import (
    block_size,
    check_settings,
    queries_and_dictionary,
    warn_unconverged,
)
from fewatoms.solvers._dictionary import Dictionary, Lengths, float_matrices, require_finite
from fewatoms.solvers._result import SparseCodes, packed_codes
from fewatoms.solvers._screening import SHORTLIST, search_block

Groups = tuple[ArrayLike, ArrayLike]

_TOL = 1e-12
_MAX_ITER = 50_000
# Below this share of the largest possible correlation, float32's rounding rivals alpha itself.
_FLOAT32_MIN_ALPHA = 3e-4


def lasso(
    X: ArrayLike,
    D: ArrayLike | Dictionary,
    alpha: float = 0.05,
    *,
    positive: bool = False,
    exclude: Groups | None = None,
    tol: float = _TOL,
    max_iter: int = _MAX_ITER,
) -> SparseCodes:
    """Code each row of ``X`` over the rows of ``D``.

    Args:
        X: Queries, (n_queries, n_features).
        D: Atoms of any length, (n_atoms, n_features), or a ``Dictionary`` to reuse between calls
            or to choose a device.
        alpha: The weight of ‖a‖₁ against ½‖x − aD‖².
        positive: Allow no negative coefficient. With ``alpha=0`` this is NNLS.
        exclude: The queries' groups and the atoms' groups. No code uses an atom of its own group.
        tol: The violation of the optimality conditions to allow beyond rounding, as a share of
            the violation at a = 0.
        max_iter: The most steps for one query. A step adds one atom.

    The codes are float32 if both inputs are, else float64; a ``Dictionary`` keeps its type. The
    work is in that type too, unless alpha is too small for float32 to resolve.
    """
    queries, dictionary = queries_and_dictionary(X, D)
    check_settings(alpha=alpha, tol=tol, max_iter=max_iter)
    dtype = dictionary.atoms.dtype
    groups = _checked_groups(exclude, len(queries), len(dictionary.atoms))
    if dtype == np.float32:
        longest = float(np.einsum("ij,ij->i", queries, queries).max(initial=0)) ** 0.5
        too_large = not np.isfinite(dictionary.energies.max())
        if too_large or not alpha >= _FLOAT32_MIN_ALPHA * longest * dictionary.lengths.longest:
            dictionary = dictionary.in_float64
    atoms, lengths = dictionary.atoms, dictionary.lengths
    is_large = len(atoms) > 4 * SHORTLIST

    def solve_exactly(queries: Floats, groups: list[Array]) -> SparseCodes:
        with serial_blas():
            gram = dictionary.gram_for((10 if is_large else 32) * len(queries))
            matrix = atoms if gram is None else gram
            problem = pose(matrix, gram is not None, lengths, alpha, positive, tol, max_iter)
            screened = queries.astype(atoms.dtype) if gram is None and is_large else None
            return _code(
                problem, lambda rows: queries[rows] @ atoms.T, len(queries), groups, dtype, screened
            )

    # ADMM's step is scaled by alpha, so it needs one.
    if not alpha or (on_device := dictionary.on_accelerator(len(queries))) is None:
        return solve_exactly(queries, groups)
    from fewatoms.solvers._batched_lasso import batched_lasso

    require_finite(queries, "Query", first=0)
    codes, n_iter, converged = batched_lasso(queries, on_device, alpha, positive, groups)
    rest = np.flatnonzero(~converged)
    exact = solve_exactly(queries[rest], groups and [groups[0][rest], groups[1]])
    n_iter[rest], converged[rest] = exact.n_iter, exact.converged
    sizes = np.zeros(len(queries), np.int64)
    sizes[rest] = np.diff(exact.codes.indptr)
    codes += packed_codes(exact.codes.data, exact.codes.indices, sizes, len(atoms))
    return SparseCodes(codes.astype(dtype), n_iter, converged)


def lasso_gram(
    gram: ArrayLike,
    correlations: ArrayLike,
    alpha: float = 0.05,
    *,
    positive: bool = False,
    exclude: Groups | None = None,
    tol: float = _TOL,
    max_iter: int = _MAX_ITER,
    check_finite: bool = True,
) -> SparseCodes:
    """``lasso`` from inner products alone, for kernels.

    ``gram`` stands for ``D @ D.T`` and must be positive semi-definite. ``correlations`` stands
    for ``X @ D.T``. Checking that ``gram`` is finite takes longer than a few queries do.
    """
    matrix, products = float_matrices(gram=gram, correlations=correlations)
    if matrix.shape != (products.shape[1],) * 2 or not matrix.size:
        raise InputError(
            f"gram is {matrix.shape} and correlations is {products.shape}, but they must be "
            "(n_atoms, n_atoms) and (n_queries, n_atoms)."
        )
    if (check_finite and not np.isfinite(matrix).all()) or (matrix.diagonal() < 0).any():
        raise InputError("gram must be finite and positive semi-definite.")
    check_settings(alpha=alpha, tol=tol, max_iter=max_iter)
    if matrix.dtype == np.float32 and 0 < alpha < _FLOAT32_MIN_ALPHA * abs(products).max(initial=0):
        raise InputError(
            f"alpha={alpha} is lost in the rounding of float32 inner products of this size. "
            "Compute them in float64, or raise alpha."
        )
    problem = pose(matrix, True, Lengths.of(matrix.diagonal()), alpha, positive, tol, max_iter)
    groups = _checked_groups(exclude, *products.shape)
    return _code(problem, lambda rows: products[rows].copy(), len(products), groups, matrix.dtype)


def _checked_groups(exclude: Groups | None, n_queries: int, n_atoms: int) -> list[Array]:
    groups = [np.asarray(side) for side in exclude or ()]
    if groups and [side.shape for side in groups] != [(n_queries,), (n_atoms,)]:
        raise InputError("exclude must be a pair: one group for each query, one for each atom.")
    return groups


def _code(
    problem: Problem,
    correlate: Callable[[slice], Floats],
    n_queries: int,
    groups: list[Array],
    dtype: DTypeLike,
    screened: Floats | None = None,
) -> SparseCodes:
    """``screened`` are the queries themselves, if they are to be solved over shortlists."""
    n_atoms = len(problem.matrix)
    sizes, n_iter, converged = (np.zeros(n_queries, kind) for kind in (np.int64, np.int64, bool))

    def code_block(rows: slice) -> list[tuple[Array, Array]]:
        with np.errstate(over="ignore", invalid="ignore"):
            correlations = correlate(rows)
        require_finite(correlations, "Query", first=rows.start)
        banned = groups[0][rows, None] == groups[1] if groups else None
        if banned is not None:
            correlations[banned] = np.nan
        if screened is None:
            return solve_whole(rows, correlations)
        found = search_block(problem, screened[rows], correlations, banned)
        facts = ((len(each.atoms), each.n_iter, each.converged) for each in found)
        sizes[rows], n_iter[rows], converged[rows] = zip(*facts, strict=True)
        return [(np.sort(each.atoms), each.values[np.argsort(each.atoms)]) for each in found]

    def solve_whole(rows: slice, correlations: Floats) -> list[tuple[Array, Array]]:
        pieces, capacity = [], FIRST_CAPACITY
        while len(correlations):
            atoms = np.empty(len(correlations) * capacity, np.int32)
            values = np.empty(len(atoms), problem.matrix.dtype)
            solved = solve_queries(
                problem, allocate(problem, capacity), correlations, atoms, values,
                sizes[rows], n_iter[rows], converged[rows],
            )  # fmt: skip
            used = sizes[rows][:solved].sum()
            pieces.append((atoms[:used].copy(), values[:used].copy()))
            correlations, rows = correlations[solved:], slice(rows.start + solved, rows.stop)
            capacity *= 2
        return pieces

    with serial_blas() as n_threads:
        results = parallel_map(
            code_block, blocks(n_queries, block_size(n_queries, n_atoms, n_threads))
        )
    nothing = (np.empty(0, np.int32), np.empty(0, dtype))
    atoms, values = zip(nothing, *(piece for pieces in results for piece in pieces), strict=True)
    codes = packed_codes(np.concatenate(values, dtype=dtype), np.concatenate(atoms), sizes, n_atoms)
    warn_unconverged("lasso", converged, problem.max_iter)
    return SparseCodes(codes, n_iter, converged)
