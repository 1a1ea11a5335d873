"""Which photos would teach most: those that are like many doubtful ones, and unlike the answered.

Each choice is the photo that most raises Σ doubt × (similarity to the nearest answered photo)²,
which is kernel herding. A class that nobody has named yet is doubtful and far from every answer,
so it ranks high.
"""

from collections.abc import Iterator

import numpy as np

from fewatoms._arrays import Floats, Ints
from fewatoms.labelling._learner import Guesses
from fewatoms.scoring import similarities

_N_CANDIDATES, _N_TARGETS = 400, 800


def most_useful(
    points: Floats, guesses: Guesses, rows: Ints, luck: Floats, count: int
) -> Iterator[int]:
    """All of ``rows`` or at least ``count``, best first. ``luck`` is uniform, from 0 to 1."""
    if not len(rows):
        return
    leads = guesses.leads[rows]
    doubts = np.exp(-leads / max(float(np.median(leads)), 1e-6)) + 1e-9
    # In a large pile a sample stands for the rest, weighted so that sums stay right on average
    # (priority sampling).
    priorities = doubts / luck
    order, size = np.argsort(-priorities), max(_N_TARGETS, count)
    least = priorities[order[size]] if len(rows) > size else 0
    targets, weights = rows[order[:size]], np.maximum(doubts[order[:size]], least)
    candidates = targets[: max(_N_CANDIDATES, count)]
    near = np.square(similarities(points[candidates], points[targets]))
    covered, is_taken = np.square(guesses.nearest[targets]), np.zeros(len(candidates), bool)
    for _ in candidates:
        best = int(np.where(is_taken, -1, np.maximum(near - covered, 0) @ weights).argmax())
        covered, is_taken[best] = np.maximum(covered, near[best]), True
        yield int(candidates[best])
