"""Honest scores for photos that a model's encoder was adapted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Array, Bools, Floats, Ints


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

    def renamed(self, names: Mapping[str, str], kept: Array) -> "UnseenScores":
        """For the classes that have a new name in ``names``, and the photos that are ``kept``.

        The network still knows the other photos, so those never test it, even if they come back.
        """
        new = np.array([names.get(name, "") for name in self.classes])
        classes = sorted(set(new.tolist()) - {""})
        rows = np.isin(self.scored, kept)
        scores = np.empty((rows.sum(), len(classes)), self.scores.dtype)
        for column, name in enumerate(classes):
            scores[:, column] = _merged(self.scores[rows], new == name)
        return UnseenScores(self.trained_on, self.scored[rows], tuple(classes), scores)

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


def _merged(scores: Floats, is_part: Bools) -> Floats:
    """What one class would score in place of its parts. The networks are gone, so it is a guess.

    It is the best part's score, and what the others have over a usual rival: votes add up.
    """
    if is_part.all():
        return np.asarray(scores.max(axis=1))
    parts = np.sort(scores[:, is_part], axis=1)
    usual = np.median(scores[:, ~is_part], axis=1, keepdims=True)
    return np.asarray(parts[:, -1] + (parts[:, :-1] - usual).clip(0).sum(axis=1))
