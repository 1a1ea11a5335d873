"""A dictionary prepared once for any number of solver calls."""

from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from fewatoms._arrays import Floats
from fewatoms._threads import blocks, parallel_map
from fewatoms.errors import InputError

MAX_GRAM_BYTES = 2**30
_TILE = 384
_WORTH_A_THREAD = 2**23  # multiplications


def float_matrices(**named: ArrayLike) -> list[Floats]:
    """C-ordered matrices of one type: float32 if none is more precise, else float64."""
    arrays = {name: np.asarray(value) for name, value in named.items()}
    for name, array in arrays.items():
        if array.ndim != 2 or array.dtype.kind not in "biuf":
            raise InputError(
                f"{name} must be a real matrix with one vector a row, not {array.dtype} of shape "
                f"{array.shape}. For a single vector x, pass x[None]."
            )
    single = all(a.dtype.kind == "f" and a.itemsize <= 4 for a in arrays.values())
    dtype = np.float32 if single else np.float64
    return [np.ascontiguousarray(array, dtype) for array in arrays.values()]


def gram_matrix(atoms: Floats) -> Floats:
    """``atoms @ atoms.T``, a tile at a time so that mirroring it stays in the cache."""
    gram = np.empty((len(atoms), len(atoms)), atoms.dtype)

    def fill(pair: tuple[slice, slice]) -> None:
        rows, columns = pair
        with np.errstate(over="ignore", invalid="ignore"):
            tile = np.matmul(atoms[rows], atoms[columns].T, out=gram[rows, columns])
        if rows != columns:
            gram[columns, rows] = tile.T

    is_tiny = len(atoms) * atoms.size < _WORTH_A_THREAD
    tiles = blocks(len(atoms), _TILE if is_tiny else min(_TILE, -(-len(atoms) // 2)))
    # The half-size jobs on the diagonal go last, to even out the threads.
    pairs = [*combinations(tiles, 2), *zip(tiles, tiles, strict=True)]
    parallel_map(fill, pairs)
    return gram


class Dictionary:
    """Atoms as rows, with their Gram matrix once enough queries have come to pay for it."""

    def __init__(self, atoms: ArrayLike) -> None:
        (self.atoms,) = float_matrices(D=atoms)
        self.energies: Floats = np.einsum("ij,ij->i", self.atoms, self.atoms)
        self._gram: Floats | None = None
        self._queries_seen = 0

    @cached_property
    def in_float64(self) -> "Dictionary":
        return Dictionary(self.atoms.astype(np.float64))

    def gram_for(self, n_queries: int) -> Floats | None:
        """The Gram matrix, or None where these queries are better served from the atoms."""
        n_atoms = len(self.atoms)
        self._queries_seen += n_queries
        # Without it, a query costs about as much as this many of its rows.
        pays = 32 * self._queries_seen >= n_atoms
        if self._gram is None and pays and n_atoms**2 * self.atoms.itemsize <= MAX_GRAM_BYTES:
            self._gram = gram_matrix(self.atoms)
        return self._gram
