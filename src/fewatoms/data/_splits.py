"""Which training rows can be held out, keeping each group on one side."""

import hashlib

import numpy as np

from fewatoms._arrays import Array, Bools, Ints


def fingerprints(samples: Array) -> Array:
    """A 64-bit hash of each sample's values."""
    digests = b"".join(hashlib.sha256(sample.tobytes()).digest()[:8] for sample in samples)
    return np.frombuffer(digests, "<u8")


def merge_copies(samples: Array, groups: Ints) -> Ints:
    """``groups``, joined wherever two of them hold identical samples."""
    _, first_seen, which = np.unique(fingerprints(samples), return_index=True, return_inverse=True)
    if len(first_seen) == len(samples):
        return groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    originals = groups[first_seen[which]]
    links = coo_array((np.ones(len(groups)), (groups, originals)), shape=(groups.max() + 1,) * 2)
    merged: Ints = connected_components(links, directed=False)[1][groups]
    return merged


def testable_rows(labels: Ints, groups: Ints) -> Ints:
    """The rows whose class is still present once their group is taken out."""
    classes_of_groups = np.unique(np.stack([labels, groups]), axis=1)[0]
    return np.flatnonzero(np.bincount(classes_of_groups)[labels] > 1)


def hold_out(labels: Ints, groups: Ints, share: float, rng: np.random.Generator) -> Bools:
    """Whole groups that make about ``share`` of each class, and never all of one."""
    totals = np.bincount(labels)
    wanted, held_counts = np.maximum(np.rint(share * totals), 1), np.zeros_like(totals)
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    held = np.zeros(len(labels), bool)
    for group in rng.permutation(len(members)):
        rows = members[group]
        counts = held_counts + np.bincount(labels[rows], minlength=len(totals))
        if (held_counts < wanted)[labels[rows]].all() and (counts < totals)[labels[rows]].all():
            held[rows], held_counts = True, counts
    return held
