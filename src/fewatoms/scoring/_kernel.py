"""The kernel, under which each view of a sample is an atom."""

from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms._runtime.threads import blocks


@dataclass(frozen=True, eq=False)
class Kernel:
    """κ = exp(−gamma·‖x − y‖²/(2·variance) − colour_weight·‖c − d‖²/2), at unit lengths.

    A row is ``n_views`` vectors x end to end, then any colour features c. As a factor, and not a
    term of its own, colour only separates things that are otherwise alike.
    """

    n_views: int
    width: int  # of a view
    variance: float  # the training views' mean squared distance from their mean
    gamma: float
    colour_weight: float

    def __post_init__(self) -> None:
        if min(self.n_views, self.width, self.variance, self.gamma) <= 0 or self.colour_weight < 0:
            raise ValueError("the kernel's settings must be positive")

    @classmethod
    def of(cls, views: Floats, n_views: int, gamma: float, colour_weight: float) -> "Kernel":
        """Scaled to the training ``views``, one a row."""
        variance = float(unit_rows(views.astype(np.float64)).var(axis=0).sum())
        return cls(n_views, views.shape[1], max(variance, 1e-6), gamma, colour_weight)

    def points(self, rows: Floats) -> Floats:
        """One for each view, placed so that κ = exp(−‖p − q‖²/2)."""
        rows, end = rows.astype(np.float64), self.n_views * self.width
        views = unit_rows(rows[:, :end].reshape(-1, self.width))
        points: Floats = (self.gamma / self.variance) ** 0.5 * views
        if not (self.colour_weight and rows.shape[1] > end):
            return points
        colours = self.colour_weight**0.5 * unit_rows(rows[:, end:])
        return np.concatenate([points, colours.repeat(self.n_views, axis=0)], axis=1)

    def compact_points(self, rows: Floats) -> Floats:
        """``points`` in float32, with no large copies on the way."""
        parts = blocks(len(rows), 2048)
        return np.concatenate([self.points(rows[part]).astype(np.float32) for part in parts])


def similarities(points: Floats, atoms: Floats) -> Floats:
    values: Floats = points @ atoms.T
    values -= np.einsum("ij,ij->i", points, points)[:, None] / 2
    values -= np.einsum("ij,ij->i", atoms, atoms) / 2
    return np.exp(values, out=values)


def atoms_of(rows: Ints, n_views: int) -> Ints:
    return np.asarray(rows[:, None] * n_views + np.arange(n_views)).ravel()


def mean_over_views(scores: Floats, n_views: int) -> Floats:
    means: Floats = scores.reshape(-1, n_views, scores.shape[1]).mean(axis=1)
    return means
