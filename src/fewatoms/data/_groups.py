"""Which photos show one specimen or one burst, and so must be held out together."""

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


def join_sittings(
    groups: Ints, labels: Ints, times: Ints, scenes: Floats | None
) -> tuple[Ints, list[int]]:
    """``groups``, joined within each class where photos are close in time or look alike.

    Also the classes that seem to be all one sitting. They stay split, since they would otherwise
    give nothing to tune or calibrate on.
    """
    links, single = [links_between_equals(groups)], []
    looks = None if scenes is None else _looks(scenes)
    for label, rows in enumerate(group_members(labels)):
        if len(set(groups[rows])) < 2:
            continue
        given, bursts = links_between_equals(groups[rows]), _bursts(times[rows])
        alike, all_alike = _look_alikes(looks, rows) if looks else (given, False)
        splits = [
            found
            for found in ([bursts, alike], [alike])
            if linked_groups(len(rows), given, *found).any()
        ]
        links += [rows[pairs] for found in splits[:1] for pairs in found]
        if all_alike or len(splits) < 2:
            single.append(label)
    return linked_groups(len(groups), *links), single


def _bursts(times: Ints) -> Ints:
    order = np.argsort(times, kind="stable")[np.count_nonzero(times <= 0) :]
    neighbours = np.stack([order[:-1], order[1:]], axis=1)
    return np.asarray(neighbours[np.diff(times[order]) <= _BURST_GAP_SECONDS])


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
