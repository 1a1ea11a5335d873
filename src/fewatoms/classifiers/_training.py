"""A training set, and scores for rows that were held out of it."""

from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Array, Bools, Floats, Ints
from fewatoms.data import hold_out


class Training(NamedTuple):
    """A training set, with classes and groups numbered from 0."""

    samples: Floats
    labels: Ints
    groups: Ints
    is_fair: Bools | None = None  # the rows to test on first, if not all are a fair test

    def take(self, rows: Array) -> "Training":
        is_fair = None if self.is_fair is None else self.is_fair[rows]
        return Training(self.samples[rows], self.labels[rows], self.groups[rows], is_fair)

    def rows_to_test(self, share: float, rng: np.random.Generator) -> Bools:
        """Whole groups that make about ``share`` of each class. Fair rows are taken first."""
        return hold_out(self.labels, self.groups, share, rng, self.is_fair)


class HeldOut(NamedTuple):
    """Class scores for some training rows, each from a model that lacked the row's group."""

    rows: Ints
    scores: Floats
