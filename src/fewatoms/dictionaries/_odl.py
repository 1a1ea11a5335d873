"""Online dictionary learning (Mairal et al. 2009)."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from fewatoms._arrays import Floats
from fewatoms._params import COUNT, POSITIVE, RandomState, generator
from fewatoms._runtime.threads import blocks, serial_blas
from fewatoms.dictionaries._atoms import refill_atoms, sampled_atoms
from fewatoms.dictionaries._base import DictionaryLearner
from fewatoms.solvers import add_statistics, lasso, update_atoms

# Old batches were coded over worse atoms. Batch s of t keeps the weight (s/t)^this.
_FORGETTING = 8
_CODE_TOL = 1e-3  # The atoms move further than this from one batch to the next.


class OnlineState:
    """The atoms, with the running AᵀA and AᵀX that stand for all the batches seen."""

    def __init__(self, atoms: Floats) -> None:
        self.atoms, self.n_batches = atoms, 0
        self.code_gram, self.code_data = (
            np.zeros((len(atoms),) * 2, atoms.dtype),
            np.zeros_like(atoms),
        )

    def learn(self, batch: Floats, alpha: float) -> None:
        batch = batch.astype(self.atoms.dtype, copy=False)
        with serial_blas():  # Or its idle threads would spin against the lasso's.
            codes = lasso(batch, self.atoms, alpha, tol=_CODE_TOL).codes
            self.n_batches += 1
            kept = (1 - 1 / self.n_batches) ** _FORGETTING
            add_statistics(codes, batch, kept, self.code_gram, self.code_data)
            atoms = update_atoms(self.atoms, self.code_gram, self.code_data, max_sweeps=1)
        refill_atoms(atoms, np.flatnonzero(self.code_gram.diagonal() < 1e-12), batch, codes)
        self.atoms = atoms

    def learn_epochs(
        self, X: Floats, alpha: float, batch_size: int, epochs: int, rng: np.random.Generator
    ) -> Floats:
        for _ in range(epochs):
            order = rng.permutation(len(X))
            for rows in blocks(len(X), batch_size):
                self.learn(X[order[rows]], alpha)
        return self.atoms


class ODL(DictionaryLearner):
    """Minimises ½‖X − AD‖² + alpha·‖A‖₁ over atoms of length at most one, a batch at a time.

    Args:
        n_atoms: The size of the dictionary.
        alpha: The penalty on the codes.
        batch_size: Rows for each step of ``fit``.
        max_iter: Passes of ``fit`` over the data.
        random_state: Picks the rows that the atoms start from, and the batches.
    """

    _rules = {"n_atoms": COUNT, "alpha": POSITIVE, "batch_size": COUNT, "max_iter": COUNT}

    def __init__(
        self,
        n_atoms: int = 64,
        *,
        alpha: float = 0.1,
        batch_size: int = 256,
        max_iter: int = 10,
        random_state: RandomState = 0,
    ) -> None:
        self.n_atoms = n_atoms
        self.alpha = alpha
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.random_state = random_state

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """One step, with ``X`` as the batch. Memory does not grow with the batches seen."""
        is_first = not hasattr(self, "components_")
        batch = self._read(X, reset=is_first)
        if is_first:
            self._state = OnlineState(
                sampled_atoms(batch, self.n_atoms, generator(self.random_state))
            )
        self._state.learn(batch, self.alpha)
        self.components_ = self._state.atoms
        return self

    def _learn(self, X: Floats, rng: np.random.Generator) -> Floats:
        self._state = OnlineState(sampled_atoms(X, self.n_atoms, rng))
        return self._state.learn_epochs(X, self.alpha, self.batch_size, self.max_iter, rng)

    def _code(self, X: Floats) -> csr_array:
        return lasso(X, self.components_, self.alpha).codes
