"""Finding one scene under several labels: before and after, or with and without an animal.

Held out alone, such an image leaves its twin to vote for the wrong class, which no new scene has.
"""

import numpy as np

from fewatoms._arrays import Bools, Floats, Ints, unit_rows
from fewatoms._runtime.threads import blocks

# A twin lies within this share of the distance to the nearest classmate of either. In ordinary
# photo sets, under one image in a hundred has such a neighbour.
_TWIN_DISTANCE = 0.6
_MIN_FEATURES = 32  # In fewer dimensions, close neighbours come about by chance.
_PROBES, _MIN_SHARE = 400, 0.1


def find_twins(vectors: Floats, labels: Ints, groups: Ints) -> Ints:
    """(n, 2): each sample that has a twin in another class, and that twin.

    There are none unless a tenth of the samples have one, as fewer change little.
    """
    nothing = np.empty((0, 2), int)
    vectors = unit_rows(vectors.reshape(len(vectors), -1))
    probes = np.unique(np.linspace(0, len(labels) - 1, _PROBES).astype(int))
    to_classmate, to_other, _ = found = _nearest(vectors, labels, groups, probes)
    is_testable = np.isfinite(to_classmate) & np.isfinite(to_other)
    if _is_worse_than_chance((to_classmate < to_other)[is_testable], labels):
        limit = 1.0
    elif vectors.shape[1] >= _MIN_FEATURES:
        limit = _TWIN_DISTANCE
    else:
        return nothing
    if np.mean(is_testable & (to_other < limit * to_classmate)) < _MIN_SHARE:
        return nothing
    if len(probes) < len(labels):
        found = _nearest(vectors, labels, groups, np.arange(len(labels)))
    to_classmate, to_other, other = found
    is_twin = to_other < limit * np.minimum(to_classmate, to_classmate[other])
    rows = np.flatnonzero(is_twin & np.isfinite(to_classmate + to_classmate[other]))
    return (
        np.stack([rows, other[rows]], axis=1) if len(rows) >= _MIN_SHARE * len(labels) else nothing
    )


def _nearest(
    vectors: Floats, labels: Ints, groups: Ints, rows: Ints
) -> tuple[Floats, Floats, Ints]:
    """Outside each row's group: the distance to a classmate, to another class, and that sample."""
    to_classmate, to_other, other = np.empty(len(rows)), np.empty(len(rows)), np.empty_like(rows)
    for block in blocks(len(rows), 128):
        own = rows[block]
        distances = np.sqrt(np.maximum(2 - 2 * vectors[own] @ vectors.T, 0))
        distances[groups[own, None] == groups] = np.inf
        is_classmate = labels[own, None] == labels
        to_classmate[block] = np.where(is_classmate, distances, np.inf).min(axis=1)
        distances[is_classmate] = np.inf
        to_other[block], other[block] = distances.min(axis=1), distances.argmin(axis=1)
    return to_classmate, to_other, other


def _is_worse_than_chance(is_right: Bools, labels: Ints) -> bool:
    """Whether nearest neighbours are of the wrong class so often that the data must be paired."""
    from scipy.special import bdtr

    sizes = np.bincount(labels)
    chance = (sizes * (sizes - 1)).sum() / (len(labels) * (len(labels) - 1))
    # Neighbours are often mutual, so two rows make one trial.
    n_right, n_trials = -(-int(is_right.sum()) // 2), len(is_right) // 2
    return bool(n_right < chance * n_trials / 2 and bdtr(n_right, n_trials, chance) < 0.03)
