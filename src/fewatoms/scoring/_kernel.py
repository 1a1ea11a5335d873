"""Collaborative codes under a kernel, with each view of a sample as an atom."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms._cache import PicklesFields
from fewatoms._threads import blocks, parallel_map
from fewatoms.data import group_members
from fewatoms.errors import InputError
from fewatoms.scoring._heads import check_classes, unless_blank

KernelRule = Literal["vote", "residual"]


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


def similarities(points: Floats, atoms: Floats) -> Floats:
    values: Floats = points @ atoms.T
    values -= np.einsum("ij,ij->i", points, points)[:, None] / 2
    values -= np.einsum("ij,ij->i", atoms, atoms) / 2
    return np.exp(values, out=values)


def vote_weights(class_sizes: Ints) -> Floats:
    """A class of n gathers about n/(n + 1.5) of a full vote, so small ones would be swamped."""
    weights = 1 + 1.5 / class_sizes
    return np.asarray(weights / weights.min())


class KernelSystem:
    """The atoms with (G + diag(ridges))⁻¹, from which every code follows in closed form."""

    def __init__(
        self, atoms: Floats, classes: Ints, class_sizes: Ints, ridges: Floats | float
    ) -> None:
        from scipy.linalg import lapack

        self.atoms, self.classes = atoms, classes
        self.membership = np.diag(vote_weights(class_sizes))[classes]
        self.gram = similarities(atoms, atoms)
        matrix = self.gram.copy().T
        matrix[np.diag_indices(len(atoms))] += ridges
        # In place, since these matrices are what limits the number of atoms.
        factor, failed = lapack.dpotrf(matrix, overwrite_a=True)
        if failed:
            raise InputError("alpha is too small for samples this alike. Try 0.01.")
        self.inverse: Floats = lapack.dpotri(factor, overwrite_c=True)[0].T
        for rows in blocks(len(atoms), 512):
            self.inverse[rows, rows.start :] += np.tril(self.inverse[rows.start :, rows], -1).T

    def codes(self, points: Floats) -> Floats:
        return similarities(points, self.atoms) @ self.inverse

    def scores(self, points: Floats, rule: KernelRule) -> Floats:
        near = similarities(points, self.atoms)
        return self._read(near @ self.inverse, near, rule)

    def held_out(self, wanted: Ints, groups: Ints, rule: KernelRule) -> Floats:
        """Scores of the ``wanted`` atoms, each coded over the atoms of the other groups."""
        codes, near = np.empty((len(wanted), len(groups))), self.gram[wanted]
        members = {int(groups[own[0]]): own for own in group_members(groups)}
        for places in group_members(groups[wanted]) if len(wanted) else ():
            own = members[int(groups[wanted[places[0]]])]
            mixing = np.linalg.inv(self.inverse[np.ix_(own, own)])
            codes[places] = -mixing[np.searchsorted(own, wanted[places])] @ self.inverse[own]
            codes[np.ix_(places, own)] = near[np.ix_(places, own)] = 0
        return self._read(codes, near, rule)

    def _read(self, codes: Floats, near: Floats, rule: KernelRule) -> Floats:
        if rule == "vote":
            return _vote_scores(codes @ self.membership, near)
        return -kernel_residuals(codes, near, self.gram, self.classes, self.membership.shape[1])


def kernel_residuals(
    codes: Floats, near: Floats, gram: Floats, classes: Ints, n_classes: int
) -> Floats:
    """Each class's squared residual in the kernel's space, where κ(x, x) = 1."""
    residuals = np.empty((len(codes), n_classes))
    for c in range(n_classes):
        own = classes == c
        rebuilt = codes[:, own] @ gram[np.ix_(own, own)]
        residuals[:, c] = 1 - (codes[:, own] * (2 * near[:, own] - rebuilt)).sum(axis=1)
    return residuals


def _vote_scores(votes: Floats, near: Floats) -> Floats:
    """The nearest atom's similarity changes no ranking, but helps to tell an unknown class."""
    return np.asarray((votes + near.max(axis=1, keepdims=True)) / 2 - 1)


def atoms_of(rows: Ints, n_views: int) -> Ints:
    return np.asarray(rows[:, None] * n_views + np.arange(n_views)).ravel()


def mean_over_views(scores: Floats, n_views: int) -> Floats:
    return np.asarray(scores.reshape(-1, n_views, scores.shape[1]).mean(axis=1))


@dataclass(frozen=True, eq=False)
class KernelHead(PicklesFields):
    """Codes each view by a = (G + alpha·I)⁻¹b, and averages the views' class scores.

    A class's vote is the sum of its atoms' coefficients, with more weight for a small class.
    """

    kernel: Kernel
    samples: Floats
    sample_classes: Ints
    alpha: float
    rule: KernelRule
    votes: Floats  # (n_atoms, n_classes): what a unit of similarity to each atom adds

    def __post_init__(self) -> None:
        check_classes(self.samples, self.sample_classes)
        if self.votes.shape != (len(self.samples) * self.kernel.n_views, self.n_classes):
            raise ValueError("the votes do not fit the atoms")

    @property
    def n_classes(self) -> int:
        return int(self.sample_classes.max()) + 1

    @property
    def n_features(self) -> int:
        return int(self.samples.shape[1])

    @property
    def training_rows(self) -> Floats:
        return self.samples

    @cached_property
    def atoms(self) -> Floats:
        return self.kernel.points(self.samples)

    @property
    def atom_classes(self) -> Ints:
        return self.sample_classes.repeat(self.kernel.n_views)

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.sample_classes)

    @cached_property
    def system(self) -> KernelSystem:
        return KernelSystem(self.atoms, self.atom_classes, self.class_sizes, self.alpha)

    def scores(self, vectors: Floats) -> Floats:
        atoms, system = self.atoms, None if self.rule == "vote" else self.system

        def score(block: slice) -> Floats:
            points = self.kernel.points(vectors[block])
            if system:
                return system.scores(points, self.rule)
            near = similarities(points, atoms)
            return _vote_scores(near @ self.votes, near)

        of_views = np.concatenate(parallel_map(score, blocks(len(vectors), 256)))
        scores = mean_over_views(of_views, self.kernel.n_views)
        return unless_blank(vectors, scores)
