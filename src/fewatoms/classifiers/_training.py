"""A training set, and scores for rows that were held out of it."""

from typing import NamedTuple

from fewatoms._arrays import Array, Floats, Ints


class Training(NamedTuple):
    """A training set, with classes and groups numbered from 0."""

    samples: Floats
    labels: Ints
    groups: Ints

    def take(self, rows: Array) -> "Training":
        return Training(self.samples[rows], self.labels[rows], self.groups[rows])


class HeldOut(NamedTuple):
    """Class scores for some training rows, each from a model that lacked the row's group."""

    rows: Ints
    scores: Floats
