"""Which photos show one specimen or one burst, and so must be held out together."""

import hashlib
import re
from pathlib import Path

import numpy as np

from fewatoms._arrays import Array, Floats, Ints, unit_rows
from fewatoms.data._dataset import Dataset
from fewatoms.data._splits import group_members
from fewatoms.errors import InputError

_BURST_GAP_SECONDS = 30
_MAX_COMPARED = 4000
# Cosines between pretrained vectors: as they are, and after the set's mean is taken off. The
# first alone would join all photos of a uniform subject; the second, those of a distinct class.
_LOOK_ALIKE, _LOOK_ALIKE_CENTRED = 0.88, 0.72


def stated_groups(dataset: Dataset, group_by: str) -> Array:
    """Each sample's group as text, or "" where nobody states one."""
    if group_by == "auto" and dataset.groups is not None:
        return dataset.groups.astype(str)
    if group_by in ("auto", "none"):
        return np.full(len(dataset), "")
    if group_by == "subfolder":
        names = [""] * len(dataset) if dataset.subfolders is None else dataset.subfolders.tolist()
    else:
        try:
            pattern = re.compile(group_by)
        except re.error as error:
            raise InputError(
                "--group-by takes auto, none, subfolder or a regular expression such as "
                f"'^(.+)_[0-9]+', and {group_by!r} is not one: {error}."
            ) from error
        matches = [pattern.search(Path(name).name) for name in dataset.short_names()]
        names = [(match[min(pattern.groups, 1)] or "") if match else "" for match in matches]
    # A specimen has one class, and numbering often starts again in each.
    labels = dataset.require_labels()
    return np.array([name and f"{label}/{name}" for label, name in zip(labels, names, strict=True)])


def required_groups(dataset: Dataset, group_by: str) -> Array:
    """``stated_groups``, refusing a rule that groups nothing."""
    stated = stated_groups(dataset, group_by)
    if group_by not in ("auto", "none") and not any(stated):
        lack = "in a subfolder of its class" if group_by == "subfolder" else "named to match it"
        raise InputError(
            f"--group-by {group_by} finds no image in {dataset.source} that is {lack}."
        )
    return stated


def links_between_equals(keys: Array, rows: Ints | None = None) -> Ints:
    """(n, 2): each of ``rows``, by default all, and the first of them that has the same key."""
    rows = np.arange(len(keys)) if rows is None else rows
    _, first, which = np.unique(keys[rows], return_index=True, return_inverse=True)
    return np.stack([rows, rows[first[which]]], axis=1)


def linked_groups(count: int, *links: Ints) -> Ints:
    """A group number for each row, such that linked rows share it."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = np.concatenate(links)
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    groups: Ints = connected_components(graph, directed=False)[1]
    return groups


def hashed_groups(names: Array) -> Array:
    """Group names as numbers, with 0 for "", so that a model need not hold the names."""
    hashes = (hashlib.sha256(name.encode(errors="surrogatepass")).digest()[:8] for name in names)
    return np.where(names == "", np.uint64(0), np.frombuffer(b"".join(hashes), "<u8"))


def number_bursts(times: Ints, labels: Array) -> Ints:
    """A number that the photos of one class's burst share. A time of 0 is unknown."""
    order = np.lexsort((times, labels))
    times, labels = times[order], labels[order]
    goes_on = (np.diff(times) <= _BURST_GAP_SECONDS) & (labels[1:] == labels[:-1])
    in_time = np.empty(len(order), np.int64)
    in_time[order] = np.cumsum(np.append(True, ~goes_on | (times[:-1] == 0) | (times[1:] == 0)))
    # A burst takes its first row's number, which says nothing of when it was shot.
    return links_between_equals(in_time)[:, 1]


def join_sessions(
    groups: Ints, labels: Ints, bursts: Ints, scenes: Floats | None
) -> tuple[Ints, list[int]]:
    """``groups``, joined within each class where photos are of one burst or look alike.

    Also the classes that are mostly one sitting. Such a sitting stays split: without it, a model
    says little about the one that has it.
    """
    links, single = [links_between_equals(groups)], []
    looks = None if scenes is None else _looks(scenes)
    for label, rows in enumerate(group_members(labels)):
        if len(set(groups[rows])) < 2:
            continue
        own, is_one_sitting = groups[rows], False
        found = [links_between_equals(bursts[rows])]
        if looks:
            alike, is_one_sitting = _look_alikes(looks, rows)
            found.append(alike)
        for pairs in found:
            joined = join_up_to_half(own, labels[rows], pairs)
            is_one_sitting |= bool((joined[pairs[:, 0]] != joined[pairs[:, 1]]).any())
            own = joined
        links.append(rows[links_between_equals(own)])
        if is_one_sitting:
            single.append(label)
    return linked_groups(len(groups), *links), single


def join_up_to_half(groups: Ints, labels: Ints, pairs: Ints) -> Ints:
    """``groups`` joined by ``pairs``, except where one would hold over half of a class."""
    given = links_between_equals(groups)
    joined = linked_groups(len(groups), given, pairs)
    (group, label), counts = np.unique(np.stack([joined, labels]), axis=1, return_counts=True)
    sizes = np.bincount(labels)[label]
    # Two of three photos may be joined, since that still leaves one to learn from.
    too_large = group[counts > np.maximum(sizes / 2, np.where(sizes == 2, 1, 2))]
    return linked_groups(len(groups), given, pairs[~np.isin(joined[pairs[:, 0]], too_large)])


def _looks(scenes: Floats) -> tuple[Floats, Floats]:
    plain = unit_rows(scenes)
    return plain, unit_rows(plain - plain.mean(axis=0))


def _look_alikes(looks: tuple[Floats, Floats], rows: Ints) -> tuple[Ints, bool]:
    """Links within one class, and whether all of it looks alike.

    A huge class is taken in runs of its files' order, in which a sitting's photos lie together.
    """
    runs = np.array_split(np.arange(len(rows)), -(-len(rows) // _MAX_COMPARED))
    found = [_clusters(*(look[rows[run]] for look in looks)) for run in runs]
    links = [run[pairs] for run, (pairs, _) in zip(runs, found, strict=True)]
    return np.concatenate(links), all(all_alike for _, all_alike in found)


def _clusters(plain: Floats, centred: Floats) -> tuple[Ints, bool]:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    distances = np.maximum(
        (1 - plain @ plain.T) / (1 - _LOOK_ALIKE),
        (1 - centred @ centred.T) / (1 - _LOOK_ALIKE_CENTRED),
    )
    # By the average, since a chain of similar pairs would swallow a large class whole.
    tree = linkage(squareform(distances.clip(0), checks=False), "average")
    # Without over half of its class, a model says little about the one that has it all.
    merges = tree[:, 2] <= 1
    kept = merges & (tree[:, 3] <= max(len(plain) / 2, 2))
    children, parents = tree[kept, :2].astype(int).ravel(), len(plain) + np.flatnonzero(kept)
    clusters = linked_groups(2 * len(plain), np.stack([children, parents.repeat(2)], axis=1))
    return links_between_equals(clusters[: len(plain)]), bool(merges.all())
