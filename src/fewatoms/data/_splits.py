"""Which training rows can be held out, keeping each group on one side."""

import numpy as np

from fewatoms._arrays import Bools, Ints


def group_members(groups: Ints) -> list[Ints]:
    """The rows of each group, in the order of the groups' numbers."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def testable_rows(labels: Ints, groups: Ints) -> Ints:
    """The rows whose class is still present once their group is taken out."""
    classes_of_groups = np.unique(np.stack([labels, groups]), axis=1)[0]
    return np.flatnonzero(np.bincount(classes_of_groups)[labels] > 1)


def hold_out(
    labels: Ints, groups: Ints, share: float, rng: np.random.Generator, first: Bools | None = None
) -> Bools:
    """Whole groups that make about ``share`` of each class, and never all of one.

    Groups with a row among ``first`` are taken before the others.
    """
    totals = np.bincount(labels)
    wanted, held_counts = np.maximum(np.rint(share * totals), 1), np.zeros_like(totals)
    members = group_members(groups)
    held = np.zeros(len(labels), bool)
    order = rng.permutation(len(members)).tolist()
    if first is not None:
        order.sort(key=lambda group: not first[members[group]].any())
    for group in order:
        rows = members[group]
        counts = held_counts + np.bincount(labels[rows], minlength=len(totals))
        if (held_counts < wanted)[labels[rows]].all() and (counts < totals)[labels[rows]].all():
            held[rows], held_counts = True, counts
    return held
