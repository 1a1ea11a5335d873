"""The lasso: minimise ½‖x − aD‖² + alpha·‖a‖₁ for each query x, exactly."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array

from fewatoms._arrays import Array, Floats
from fewatoms._threads import blocks, parallel_map, serial_blas
from fewatoms.errors import InputError
from fewatoms.solvers import _active_set
from fewatoms.solvers._batch import (
    block_size,
    check_settings,
    queries_and_dictionary,
    require_finite,
    warn_unconverged,
)
from fewatoms.solvers._dictionary import Dictionary, float_matrices
from fewatoms.solvers._result import SparseCodes

Groups = tuple[ArrayLike, ArrayLike]

_TOL = 1e-12
_MAX_ITER = 50_000
_FIRST_CAPACITY = 128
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
        D: Atoms of any length, (n_atoms, n_features), or a ``Dictionary`` to reuse between calls.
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
    atoms = dictionary.atoms
    check_settings(alpha=alpha, tol=tol, max_iter=max_iter)
    dtype = atoms.dtype
    if dtype == np.float32:
        longest = float(np.einsum("ij,ij->i", queries, queries).max(initial=0)) ** 0.5
        if not alpha >= _FLOAT32_MIN_ALPHA * longest * float(dictionary.energies.max()) ** 0.5:
            dictionary = dictionary.in_float64
            atoms = dictionary.atoms
    with serial_blas():
        gram = dictionary.gram_for(len(queries))
        problem = _problem(atoms, gram, dictionary.energies, alpha, positive, tol, max_iter)
        return _code(problem, lambda rows: queries[rows] @ atoms.T, len(queries), exclude, dtype)


def lasso_gram(
    gram: ArrayLike,
    correlations: ArrayLike,
    alpha: float = 0.05,
    *,
    positive: bool = False,
    exclude: Groups | None = None,
    tol: float = _TOL,
    max_iter: int = _MAX_ITER,
) -> SparseCodes:
    """``lasso`` from inner products alone, for kernels.

    ``gram`` stands for ``D @ D.T`` and must be positive semi-definite. ``correlations`` stands
    for ``X @ D.T``.
    """
    matrix, products = float_matrices(gram=gram, correlations=correlations)
    if matrix.shape != (products.shape[1],) * 2 or not matrix.size:
        raise InputError(
            f"gram is {matrix.shape} and correlations is {products.shape}, but they must be "
            "(n_atoms, n_atoms) and (n_queries, n_atoms)."
        )
    if not np.isfinite(matrix).all() or (matrix.diagonal() < 0).any():
        raise InputError("gram must be finite and positive semi-definite.")
    check_settings(alpha=alpha, tol=tol, max_iter=max_iter)
    if matrix.dtype == np.float32 and 0 < alpha < _FLOAT32_MIN_ALPHA * abs(products).max(initial=0):
        raise InputError(
            f"alpha={alpha} is lost in the rounding of float32 inner products of this size. "
            "Compute them in float64, or raise alpha."
        )
    problem = _problem(matrix, matrix, matrix.diagonal(), alpha, positive, tol, max_iter)
    return _code(problem, lambda rows: products[rows].copy(), len(products), exclude, matrix.dtype)


def _problem(
    atoms: Floats,
    gram: Floats | None,
    energies: Floats,
    alpha: float,
    positive: bool,
    tol: float,
    max_iter: int,
) -> _active_set.Problem:
    require_finite(energies, "Atom", first=0)
    lengths = np.sqrt(energies)
    # One compiled version serves writable and read-only inputs.
    matrix = (atoms if gram is None else gram).view()
    matrix.flags.writeable = False
    return _active_set.Problem(
        matrix=matrix,
        is_gram=gram is not None,
        lengths=lengths,
        inverse_lengths=1 / np.where(lengths > 0, lengths, np.nan),
        alpha=float(alpha),
        positive=bool(positive),
        tol=float(tol),
        rounding=4 * float(np.finfo(matrix.dtype).eps),
        max_iter=int(max_iter),
    )


def _code(
    problem: _active_set.Problem,
    correlate: Callable[[slice], Floats],
    n_queries: int,
    exclude: Groups | None,
    dtype: DTypeLike,
) -> SparseCodes:
    n_atoms = len(problem.matrix)
    groups = [np.asarray(side) for side in exclude or ()]
    if groups and [side.shape for side in groups] != [(n_queries,), (n_atoms,)]:
        raise InputError("exclude must be a pair: one group for each query, one for each atom.")
    ends = np.zeros(n_queries + 1, np.int64)
    sizes, n_iter, converged = ends[1:], np.empty(n_queries, np.int64), np.empty(n_queries, bool)

    def code_block(rows: slice) -> list[tuple[Array, Array]]:
        with np.errstate(over="ignore", invalid="ignore"):
            correlations = correlate(rows)
        require_finite(correlations, "Query", first=rows.start)
        if groups:
            correlations[groups[0][rows, None] == groups[1]] = np.nan
        pieces, capacity = [], _FIRST_CAPACITY
        while len(correlations):
            atoms = np.empty(len(correlations) * capacity, np.int32)
            values = np.empty(len(atoms), problem.matrix.dtype)
            work = _active_set.allocate(problem, capacity)
            solved = _active_set.solve_queries(
                problem, work, correlations, atoms, values,
                sizes[rows], n_iter[rows], converged[rows],
            )  # fmt: skip
            used = sizes[rows][:solved].sum()
            pieces.append((atoms[:used].copy(), values[:used].astype(dtype)))
            correlations, rows = correlations[solved:], slice(rows.start + solved, rows.stop)
            capacity *= 2
        return pieces

    with serial_blas() as n_threads:
        results = parallel_map(
            code_block, blocks(n_queries, block_size(n_queries, n_atoms, n_threads))
        )
    nothing = (np.empty(0, np.int32), np.empty(0, dtype))
    atoms, values = zip(nothing, *(piece for pieces in results for piece in pieces), strict=True)
    starts = ends.cumsum()
    if starts[-1] < 2**31:  # Else SciPy widens the indices too, which scikit-learn may refuse.
        starts = starts.astype(np.int32)
    codes = csr_array(
        (np.concatenate(values), np.concatenate(atoms), starts), shape=(n_queries, n_atoms)
    )
    warn_unconverged("lasso", converged, problem.max_iter)
    return SparseCodes(codes, n_iter, converged)
