"""The lasso in PyTorch, for a GPU: every step is a matrix product over a batch of queries.

A round computes the whole gradients, shortlists each query's atoms, and runs ADMM over those.
"""

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor

from fewatoms._arrays import Array, Floats
from fewatoms._runtime.threads import blocks
from fewatoms.solvers._result import SparseCodes

TOLERANCE = 1e-3  # the violation of the optimality conditions that is allowed, as a share of alpha
_ROUNDS, _STEPS = 25, 100
_RELAXATION = 1.7
_RHO = 2.0  # times the square root of the penalty, for unit-length queries and atoms
_MIN_SHORTLIST = 128
_VALUES_A_BATCH = 2**27


def batched_lasso(
    X: Floats, atoms: Tensor, alpha: float, positive: bool, groups: list[Array]
) -> SparseCodes:
    """A query that has not converged, as some with degenerate atoms do not, has an empty code."""
    queries = torch.tensor(X, dtype=atoms.dtype, device=atoms.device)
    numbers = np.unique(np.concatenate(groups), return_inverse=True)[1] if groups else None
    sides = None if numbers is None else torch.tensor(numbers, device=atoms.device)
    entries, n_iter = [], np.zeros(len(X), np.int64)
    converged = np.zeros(len(X), bool)
    for block in blocks(len(X), max(_VALUES_A_BATCH // max(len(atoms), 2**15), 1)):
        rows = torch.arange(block.start, block.stop, device=atoms.device)
        listed, codes = rows.new_zeros(len(rows), 0), atoms.new_zeros(len(rows), 0)
        residuals = queries[rows]
        for rounds_done in range(_ROUNDS + 1):
            gradient = residuals @ atoms.T
            pull = gradient if positive else gradient.abs()
            if sides is not None:
                pull = pull.masked_fill(sides[rows, None] == sides[len(X) :], -torch.inf)
            drift = (gradient.gather(1, listed) - alpha * codes.sign()).abs() * (codes != 0)
            worst = torch.cat([pull.amax(1, keepdim=True) - alpha, drift], 1).amax(1)
            done = worst <= TOLERANCE * alpha
            places = (done[:, None] & (codes != 0)).nonzero(as_tuple=True)
            entries.append(
                [a.cpu().numpy() for a in (codes[places], rows[places[0]], listed[places])]
            )
            finished = rows[done].cpu().numpy()
            converged[finished], n_iter[finished] = True, rounds_done * _STEPS
            # A code that has gone astray would make every shortlist grow.
            going = (
                ~done
                & worst.isfinite()
                & ((codes != 0).sum(dim=1) <= 2 * X.shape[1] + _MIN_SHORTLIST)
            )
            rows, listed, codes, pull = (each[going] for each in (rows, listed, codes, pull))
            if not len(rows) or rounds_done == _ROUNDS:
                break
            listed, codes, allowed = _shortlist(pull, listed, codes)
            size = max(_VALUES_A_BATCH // (listed.shape[1] * max(listed.shape[1], X.shape[1])), 1)
            parts = [
                _solve(
                    atoms[listed[at]] * allowed[at, :, None],
                    queries[rows[at]],
                    codes[at],
                    alpha,
                    positive,
                )
                for at in blocks(len(rows), size)
            ]
            codes, residuals = (torch.cat(each) for each in zip(*parts, strict=True))
    values, *indices = map(np.concatenate, zip(*entries, strict=True))
    found = coo_array((values, [each.astype(np.int32) for each in indices]), (len(X), len(atoms)))
    return SparseCodes(found.tocsr(), n_iter, converged)


def _shortlist(pull: Tensor, listed: Tensor, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The atoms in use and the worst violators, with their coefficients and which are allowed."""
    in_use = int((codes != 0).sum(dim=1).max())
    size = min(max(in_use + in_use // 2 + 32, _MIN_SHORTLIST), pull.shape[1])
    whole = torch.zeros_like(pull).scatter_(1, listed, codes)
    worth, listed = pull.masked_fill(whole != 0, torch.inf).topk(size, sorted=False)
    return listed, whole.gather(1, listed), worth > -torch.inf


def _solve(
    atoms: Tensor, queries: Tensor, codes: Tensor, alpha: float, positive: bool
) -> tuple[Tensor, Tensor]:
    """Better codes, each over its own (shortlist, features) atoms, and their residuals."""
    gram = atoms @ atoms.mT
    length = gram.diagonal(dim1=1, dim2=2).amax(dim=1, keepdim=True).sqrt()
    rho = _RHO * length**2 * (alpha / length / queries.norm(dim=1, keepdim=True)).sqrt()
    gram.diagonal(dim1=1, dim2=2).add_(rho)
    inverse = torch.linalg.inv_ex(gram)[0]

    def residuals_of(codes: Tensor) -> Tensor:
        return queries - (codes[:, None] @ atoms)[:, 0]

    # Steps are measured from the start, so that the inverse's rounding shrinks with them.
    start, gradient = codes, (atoms @ residuals_of(codes)[:, :, None])[:, :, 0]
    high = alpha / rho
    low = torch.full_like(high, -torch.inf) if positive else -high
    dual = torch.where(codes != 0, high * codes.sign(), (gradient / rho).clamp(low, high))
    for _ in range(_STEPS):
        pull = torch.addcmul(gradient, rho, codes - start - dual)
        dense = start + (inverse @ pull[:, :, None])[:, :, 0]
        mixed = dual + codes.lerp(dense, _RELAXATION)
        dual = mixed.clamp(low, high)
        codes = mixed - dual
    return codes, residuals_of(codes)
