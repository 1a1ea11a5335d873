"""Collaborative codes under a kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms._runtime.threads import blocks, parallel_map
from fewatoms.scoring._head import RESIDUAL_RULE, Evidence, Head, check_classes, mask_zero_rows
from fewatoms.scoring._kernel import Kernel, atoms_of, mean_over_views, similarities
from fewatoms.scoring._kernel_systems import (
    BoundedSystem,
    KernelRule,
    KernelSystem,
    vote_scores,
    vote_weights,
)


@dataclass(frozen=True, eq=False)
class KernelHead(Head):
    """Codes each view by a = (G + alpha·I)⁻¹b, and averages the views' class scores.

    A class's vote is the sum of its atoms' coefficients, with more weight for a small class.
    """

    kernel: Kernel
    samples: Floats
    sample_classes: Ints
    alpha: float
    rule: KernelRule
    votes: Floats  # (n_atoms, n_classes): what a unit of similarity to each atom adds
    basis: Floats | None = None  # the points that vote in place of the atoms, if those are many

    exports = True

    def __post_init__(self) -> None:
        check_classes(self.samples, self.sample_classes)
        n_voters = (
            len(self.samples) * self.kernel.n_views if self.basis is None else len(self.basis)
        )
        if self.votes.shape != (n_voters, self.n_classes):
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

    @cached_property
    def _coder(self) -> KernelSystem | BoundedSystem:
        if self.basis is None:
            return self.system
        atoms = self.kernel.compact_points(self.samples)
        system = BoundedSystem(atoms, self.atom_classes, self.class_sizes, self.alpha, self.basis)
        system.learn(np.arange(len(atoms)))
        return system

    def codes(self, vectors: Floats, rows: Ints) -> Floats:
        """The weight of each of these training rows. A class's sum is its vote."""
        n_views = self.kernel.n_views
        codes = self._coder.codes(self.kernel.points(vectors), atoms_of(rows, n_views))
        by_row = mean_over_views(codes.reshape(len(codes), -1, n_views).sum(axis=2), n_views)
        weights = vote_weights(self.class_sizes)[self.sample_classes[rows]]
        return by_row * weights if self.rule == "vote" else by_row

    def scores_without(self, groups: Ints) -> Floats | None:
        if self.basis is not None:
            return None
        of_atoms = groups.repeat(self.kernel.n_views)
        scores = self.system.held_out(np.arange(len(of_atoms)), of_atoms, self.rule)
        return mean_over_views(scores, self.kernel.n_views)

    def scores(self, vectors: Floats) -> Floats:
        atoms = self.atoms if self.basis is None else self.basis
        system = None if self.rule == "vote" else self.system

        def score(block: slice) -> Floats:
            points = self.kernel.points(vectors[block])
            if system:
                return system.scores(points, self.rule)
            near = similarities(points, atoms)
            return vote_scores(near @ self.votes, near)

        of_views = np.concatenate(parallel_map(score, blocks(len(vectors), 256)))
        scores = mean_over_views(of_views, self.kernel.n_views)
        return mask_zero_rows(vectors, scores)

    def evidence(self, vector: Floats, label: int) -> Evidence:
        rows = np.flatnonzero(self.sample_classes == label)
        weights = self.codes(vector[None], rows)[0]
        rule = RESIDUAL_RULE.format("images, under a kernel")
        if self.rule == "vote":
            nearest = 2 * (self.scores(vector[None])[0, label] + 1) - weights.sum()
            rule = (
                f"(its images' total weight + {nearest:.2f}) / 2 − 1, where {nearest:.2f} is the "
                "query's highest similarity to anything learned"
            )
        return Evidence(weights, unit_rows(self.samples[rows]), rows, rule, is_direct=False)
