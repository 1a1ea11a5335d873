"""Honest scores for photos that a model's encoder was adapted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class UnseenScores:
    """Held-out scores from networks that were adapted without these photos.

    The model's own network has seen them, so its scores for them would flatter it.
    """

    trained_on: Array  # fingerprints
    scored: Array  # those of them that have a row in ``scores``
    classes: tuple[str, ...]
    scores: Floats

    def __post_init__(self) -> None:
        if self.scores.shape != (len(self.scored), len(self.classes)):
            raise ValueError("the unseen scores do not fit their photos")

    def in_place_of(
        self, rows: Ints, scores: Floats, fingerprints: Array, classes: Sequence[str]
    ) -> tuple[Ints, Floats]:
        """The held-out ``rows`` and ``scores``, with no score that the network's training shaped.

        A class that came later keeps its column, since the network never learned it.
        """
        places = {each: place for place, each in enumerate(self.scored.tolist())}
        own = np.array([places.get(each, -1) for each in fingerprints[rows].tolist()], int)
        _, here, there = np.intersect1d(classes, self.classes, return_indices=True)
        scores = scores.copy()
        scores[np.ix_(own >= 0, here)] = self.scores[np.ix_(own[own >= 0], there)]
        is_honest = (own >= 0) | ~np.isin(fingerprints[rows], self.trained_on)
        return rows[is_honest], scores[is_honest]
