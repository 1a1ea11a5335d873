"""Learning from unlabelled queries, by taking them as further atoms under their predicted class."""

import numpy as np

from fewatoms._arrays import Bools, Floats, Ints
from fewatoms._runtime.threads import blocks
from fewatoms.scoring._head import mask_zero_rows
from fewatoms.scoring._kernel import atoms_of, mean_over_views, similarities
from fewatoms.scoring._kernel_head import KernelHead
from fewatoms.scoring._kernel_systems import KernelSystem

_GUESS_RIDGE = 0.5  # on top of alpha, so that a guess weighs less than a label
_MAX_GUESSED_ATOMS = 4000
_FARTHEST_SHARE = 0.05
_BLOCK = 1024


def self_trained_scores(head: KernelHead, queries: Floats, n_views: int | None = None) -> Floats:
    """The queries' scores, with the other queries as atoms too.

    No query is scored against its own guess, and each keeps its best score's level, which is
    familiarity. No class has a quota, so any mix of classes will do.

    With few labels, some classes are guessed too often, and their new atoms would draw in yet more
    queries. So a guess weighs less the more often its class is guessed, and is made only once.
    """
    n_views, n_known = n_views or head.kernel.n_views, len(head.samples)
    scores = mask_zero_rows(queries, head.view_scores(queries, n_views).mean(axis=1))
    points = head.points(queries, n_views)
    if head.n_classes == 1:
        return scores
    ordered = np.sort(scores, axis=1)
    leads = ordered[:, -1] - ordered[:, -2]
    usable = (leads > 0) & _is_near_training(head, points, n_views)  # A blank has no lead.
    surest = np.argsort(-leads, kind="stable")
    taken = surest[usable[surest]][: _MAX_GUESSED_ATOMS // n_views]
    if not len(taken):
        return scores
    guesses = scores[taken].argmax(axis=1)
    counts = np.bincount(guesses, minlength=head.n_classes)
    ridges = np.concatenate(
        [np.zeros(n_known), _GUESS_RIDGE * np.sqrt(counts / counts.mean())[guesses]]
    )
    classes = np.concatenate([head.sample_classes, guesses])
    samples = np.arange(len(classes)).repeat(
        [head.kernel.n_views] * n_known + [n_views] * len(taken)
    )
    system = KernelSystem(
        np.concatenate([head.atoms, points[atoms_of(taken, n_views)]]),
        classes[samples],
        np.minimum(np.bincount(classes), head.class_sizes.max()),
        head.alpha + ridges[samples],
    )
    parts = blocks(len(points), _BLOCK)
    of_views = np.concatenate([system.scores(points[part], head.rule) for part in parts])
    guessed = np.flatnonzero(samples >= n_known)
    of_views[atoms_of(taken, n_views)] = system.held_out(guessed, samples, head.rule)
    learned = mask_zero_rows(queries, mean_over_views(of_views, n_views))
    return np.asarray(learned - learned.max(axis=1, keepdims=True) + ordered[:, -1:])


def _is_near_training(head: KernelHead, points: Floats, n_views: int) -> Bools:
    """Whether each query is as near the training samples as those are to other classes.

    Nearness within a class would be a closer test, but near-copies would set it out of reach.
    """

    def nearest(points: Floats, classes: Ints, n_views: int) -> Floats:
        """For each sample, the mean of its views' greatest similarities outside its class."""
        of_views = [
            similarities(points[part], head.atoms).max(
                axis=1, keepdims=True, where=classes[part, None] != head.atom_classes, initial=0
            )
            for part in blocks(len(points), _BLOCK)
        ]
        return mean_over_views(np.concatenate(of_views), n_views)[:, 0]

    of_samples = nearest(head.atoms, head.atom_classes, head.kernel.n_views)
    floor = np.quantile(of_samples, _FARTHEST_SHARE, method="lower")
    return np.asarray(nearest(points, np.full(len(points), -1), n_views) >= floor)
