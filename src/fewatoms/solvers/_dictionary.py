"""A dictionary prepared once for any number of solver calls."""

from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fewatoms._arrays import Floats
from fewatoms._runtime.device import find_accelerator
from fewatoms._runtime.threads import blocks, parallel_map
from fewatoms.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

MAX_GRAM_BYTES = 2**30
_TILE = 384
_WORTH_A_THREAD, _WORTH_A_GPU = 2**23, 2**35  # multiplications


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


def require_finite(values: Floats, what: str, first: int) -> None:
    if not (finite := np.isfinite(values)).all():
        raise InputError(
            f"{what} {first + np.argwhere(~finite)[0][0]} holds NaN, infinity or values too "
            f"large for {values.dtype}. Remove or rescale it."
        )


class Lengths(NamedTuple):
    """Of the atoms."""

    each: Floats
    inverses: Floats  # NaN for a zero atom, which rules it out
    longest: float

    @classmethod
    def of(cls, energies: Floats) -> "Lengths":
        lengths = np.sqrt(energies)
        return cls(lengths, 1 / np.where(lengths > 0, lengths, np.nan), float(lengths.max()))


class Dictionary:
    """Atoms as rows, with their Gram matrix once enough queries have come to pay for it.

    ``device`` is where ``lasso`` works. "auto" is a GPU, if there is one, for large jobs only.
    """

    def __init__(self, atoms: ArrayLike, device: str = "cpu") -> None:
        self.device = device
        (self.atoms,) = float_matrices(D=atoms)
        self.energies: Floats = np.einsum("ij,ij->i", self.atoms, self.atoms)
        self._gram: Floats | None = None
        self._spent = 0

    @cached_property
    def in_float64(self) -> "Dictionary":
        return Dictionary(self.atoms.astype(np.float64))

    @cached_property
    def lengths(self) -> Lengths:
        require_finite(self.energies, "Atom", first=0)
        return Lengths.of(self.energies)

    def on_accelerator(self, n_queries: int) -> "Tensor | None":
        is_large = n_queries * self.atoms.size >= _WORTH_A_GPU
        wanted = n_queries and (is_large or self.device != "auto")
        device = find_accelerator(self.device) if wanted else None
        return self._tensor if device and device.type != "mps" else None  # It has no float64.

    @cached_property
    def _tensor(self) -> "Tensor":
        import torch

        return torch.tensor(self.atoms, device=find_accelerator(self.device))

    def gram_for(self, cost_in_rows: int) -> Floats | None:
        """The Gram matrix, once working without it has cost as much as computing its rows."""
        n_atoms = len(self.atoms)
        self._spent += cost_in_rows
        fits = n_atoms**2 * self.atoms.itemsize <= MAX_GRAM_BYTES
        if self._gram is None and self._spent >= n_atoms and fits:
            self._gram = gram_matrix(self.atoms)
        return self._gram
