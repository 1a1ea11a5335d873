"""A few atoms that stand for many labelled points."""

import numpy as np

from fewatoms._arrays import Floats, Ints
from fewatoms._runtime.threads import parallel_map
from fewatoms.data import group_members

_ATOMS_A_CLUSTER = 25
_ROUNDS = 4
_MAX_POINTS_AN_ATOM = 20
_KEPT_AS_THEY_ARE = 0.75  # With this share of a class's points to spend, summing up only loses.


def summary_atoms(points: Floats, classes: Ints, count: int, rng: np.random.Generator) -> Floats:
    """About ``count``: for each cluster of a class, its mean and both ends of its main directions.

    Under a smooth kernel these hold far more than as many sampled points or k-means centres do.
    """
    members = group_members(classes)
    sizes = np.array(list(map(len, members)))
    # Small classes get more than their share, and what they cannot use goes to the large ones.
    budgets, left = np.zeros(len(sizes), int), count
    order = np.argsort(sizes, kind="stable")
    for c, weight_left in zip(order, np.sqrt(sizes[order])[::-1].cumsum()[::-1], strict=True):
        budgets[c] = np.clip(round(left * sizes[c] ** 0.5 / weight_left), 1, sizes[c])
        left -= budgets[c]
    drawn = [rng.permutation(rows) for rows in members]

    def summarise(c: int) -> Floats:
        own: Floats = points[drawn[c][: _MAX_POINTS_AN_ATOM * budgets[c]]].astype(np.float64)
        if budgets[c] >= _KEPT_AS_THEY_ARE * sizes[c]:
            return own[: budgets[c]]
        clusters = _clusters(own, -(-budgets[c] // _ATOMS_A_CLUSTER))
        return np.concatenate(
            [_cross(own[rows], round(budgets[c] * len(rows) / len(own))) for rows in clusters]
        )

    return np.concatenate(parallel_map(summarise, range(len(members))))


def _clusters(points: Floats, count: int) -> list[Ints]:
    """By k-means, from the first points."""
    centres = points[:count]
    for _ in range(_ROUNDS):
        nearest = (points @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
        clusters = group_members(nearest)
        centres = np.stack([points[rows].mean(axis=0) for rows in clusters])
    return clusters


def _cross(points: Floats, count: int) -> Floats:
    """The mean, and two standard deviations from it each way along the leading directions."""
    centred = points - (mean := points.mean(axis=0, keepdims=True))
    leading = np.linalg.eigh(centred @ centred.T)[1][:, ::-1][:, : max(count - 1, 0) // 2]
    arms = 2 * leading.T @ centred / len(points) ** 0.5
    return np.concatenate([mean, mean + arms, mean - arms])
