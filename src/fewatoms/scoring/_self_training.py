"""Learning from unlabelled queries, by taking the surest of them as further atoms."""

import numpy as np

from fewatoms._arrays import Bools, Floats
from fewatoms.scoring._kernel import atoms_of, mean_over_views
from fewatoms.scoring._kernel_head import KernelHead
from fewatoms.scoring._kernel_systems import KernelSystem

_SHARES = (0.5, 0.8, 1.0)
_GUESS_RIDGE = 1.0  # on top of alpha, so that a guess weighs less than a label
_MAX_GUESSED_ATOMS = 4000


def self_trained_scores(head: KernelHead, queries: Floats, scores: Floats, usable: Bools) -> Floats:
    """Better ``scores`` for the queries, of which only ``usable`` ones may become atoms.

    They are ranked all together, with no quota for a class, so any mix of classes will do. None
    is scored against its own guess, and each keeps its best score's level, which is familiarity.
    """
    n_views, n_known = head.kernel.n_views, len(head.samples)
    points, levels = head.kernel.points(queries), scores.max(axis=1, keepdims=True)
    for share in _SHARES:
        runner_up, best = np.sort(scores, axis=1)[:, -2:].T
        ranked = np.flatnonzero(usable)[np.argsort((runner_up - best)[usable], kind="stable")]
        taken = ranked[: min(int(share * len(ranked)), _MAX_GUESSED_ATOMS // n_views)]
        if not len(taken):
            continue
        classes = np.concatenate([head.sample_classes, scores[taken].argmax(axis=1)])
        samples = np.arange(len(classes)).repeat(n_views)
        system = KernelSystem(
            np.concatenate([head.atoms, points[atoms_of(taken, n_views)]]),
            classes[samples],
            np.minimum(np.bincount(classes), head.class_sizes.max()),
            head.alpha + _GUESS_RIDGE * (samples >= n_known),
        )
        parts = np.array_split(points, len(points) // 1024 + 1)
        of_views = np.concatenate([system.scores(part, head.rule) for part in parts])
        guessed = np.flatnonzero(samples >= n_known)
        of_views[atoms_of(taken, n_views)] = system.held_out(guessed, samples, head.rule)
        scores = mean_over_views(of_views, n_views)
    return np.asarray(scores - scores.max(axis=1, keepdims=True) + levels)
