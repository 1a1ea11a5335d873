"""Starting atoms, and replacing those that do no work."""

from typing import Any

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms.data import group_members

_MIN_USERS = 4
_MAX_COSINE = 0.99


def sampled_atoms(X: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Distinct rows at unit length, and random directions for any that ``X`` lacks."""
    rows = X[rng.permutation(np.flatnonzero(X.any(axis=1)))[:count]]
    extra = rng.standard_normal((count - len(rows), X.shape[1])).astype(X.dtype)
    return unit_rows(np.concatenate([rows, extra]))


def class_principal_atoms(X: Floats, labels: Ints, per_class: int) -> tuple[Floats, Ints]:
    """Each class's mean and leading principal directions, with the atoms' classes."""
    parts = []
    for rows in group_members(labels):
        mean = X[rows].mean(axis=0, keepdims=True)
        directions = np.linalg.svd(X[rows] - mean, full_matrices=False)[2]
        parts.append(np.concatenate([unit_rows(mean), directions])[: min(per_class, len(rows))])
    return stack_classes(parts)


def stack_classes(parts: list[Floats]) -> tuple[Floats, Ints]:
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))


def idle_atoms(atoms: Floats, codes: Any) -> Ints:
    """Those that few codes use, and near twins of earlier ones. Atoms must have unit length."""
    n_users = np.diff(codes.tocsc().indptr)
    is_twin = np.triu(np.abs(atoms @ atoms.T) > _MAX_COSINE, 1).any(axis=0)
    return np.flatnonzero(is_twin | (n_users < np.clip(n_users.mean() / 4, 1, _MIN_USERS)))


def refill_atoms(atoms: Floats, idle: Ints, X: Floats, codes: Any) -> None:
    """In place, the ``idle`` atoms become the rows that ``codes`` rebuild worst."""
    if not len(idle):
        return
    residuals = X - codes @ atoms
    errors = np.einsum("ij,ij->i", residuals, residuals)
    worst = np.argsort(-errors, kind="stable")[: len(idle)]
    worst = worst[errors[worst] > 1e-6 * np.square(X[worst]).sum(axis=1)]
    atoms[idle[: len(worst)]] = unit_rows(X[worst])
