"""Which training samples are held out together, so that none vouches for another."""

from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms._runtime.threads import blocks
from fewatoms.data import group_members, join_sittings, linked_groups, links_between_equals
from fewatoms.data._groups import join_up_to_half
from fewatoms.data._pairs import find_twins
from fewatoms.model._reader import PhotoReader, Reader
from fewatoms.model._roster import Roster

_PAIRED_SHARE = 0.8  # With this many twins, the data was made in pairs.


class Grouping(NamedTuple):
    """The training samples with their groups.

    The data cannot always show what a new image will have in common with it. There are then
    ``other_groups`` that are as reasonable, and the estimate allows for both.
    """

    roster: Roster
    group_by: str
    groups: Ints
    other_groups: Ints | None = None
    single_sittings: tuple[str, ...] = ()

    @classmethod
    def of(cls, roster: Roster, group_by: str, reader: Reader, samples: Floats) -> "Grouping":
        """Copies and stated groups are always joined. "auto" adds bursts and look-alikes."""
        scenes = samples[:, : reader.pretrained.width] if isinstance(reader, PhotoReader) else None
        vectors = samples.reshape(len(samples), -1) if scenes is None else scenes
        classes, labels = np.unique(roster.labels, return_inverse=True)
        groups = known = roster.known_groups(roster.copies())
        other, single = None, list[int]()
        if group_by == "auto" and not roster.stated_groups.all():
            groups, single = join_sittings(known, labels, roster.bursts, scenes)
        if group_by != "none" and len(twins := find_twins(vectors, labels, groups)):
            other = join_up_to_half(groups, labels, twins)
            if np.isin(groups, groups[twins]).mean() >= _PAIRED_SHARE:
                # Several frames of each scene suggest fixed cameras, whose scenes may come again.
                frames = join_sittings(known, labels, roster.bursts, None)[0]
                groups, other = other, (frames if frames.max() > 2 * groups.max() else None)
        if roster.is_picked.any() and not roster.is_picked.all():
            other = _with_followers(groups, labels, roster, vectors)
        return cls(roster, group_by, groups, other, tuple(classes[single].tolist()))


def _with_followers(groups: Ints, labels: Ints, roster: Roster, vectors: Floats) -> Ints:
    """``groups``, with each picked sample joined to the nearest fair one of its class.

    A model was sure of it largely because of that one, so it would flatter that one's score.
    """
    links = [links_between_equals(groups)]
    for rows in group_members(labels):
        picked, fair = rows[roster.is_picked[rows]], rows[~roster.is_picked[rows]]
        # At most one link for each group, so that no two fair samples are chained together.
        picked = picked[np.unique(groups[picked], return_index=True)[1]]
        picked = picked[~np.isin(groups[picked], groups[fair])]
        if len(fair):
            leaders = unit_rows(vectors[fair]).T
            for block in blocks(len(picked), 1024):
                nearest = (vectors[picked[block]] @ leaders).argmax(axis=1)
                links.append(np.stack([picked[block], fair[nearest]], axis=1))
    return linked_groups(len(groups), *links)
