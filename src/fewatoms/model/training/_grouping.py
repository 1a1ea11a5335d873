"""Which training samples are held out together, so that none vouches for another."""

from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Bools, Floats, Ints, unit_rows
from fewatoms._runtime.threads import blocks
from fewatoms.data import (
    find_twins,
    group_members,
    join_sessions,
    join_up_to_half,
    linked_groups,
    links_between_equals,
)
from fewatoms.encoders import Encoder
from fewatoms.model._samples import TrainingSamples

_PAIRED_SHARE = 0.8  # With this many twins, the data was made in pairs.


class Grouping(NamedTuple):
    """The training samples with their groups.

    The data cannot always show what a new image will have in common with it. There are then
    ``other_groups`` that are as reasonable, and the estimate allows for both.
    """

    samples: TrainingSamples
    group_by: str
    groups: Ints
    other_groups: Ints | None = None
    single_sessions: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, samples: TrainingSamples, group_by: str, encoder: Encoder, encoded: Floats
    ) -> "Grouping":
        """Copies and stated groups are always joined. "auto" adds bursts and look-alikes."""
        scenes = encoder.scene_vectors(encoded)
        vectors = encoded.reshape(len(encoded), -1) if scenes is None else scenes
        classes, labels = np.unique(samples.labels, return_inverse=True)
        groups = known = samples.known_groups(samples.copies())
        other, single = None, list[int]()
        if group_by == "auto" and not samples.stated_groups.all():
            groups, single = join_sessions(known, labels, samples.bursts, scenes)
        if group_by != "none" and len(twins := find_twins(vectors, labels, groups)):
            other = join_up_to_half(groups, labels, twins)
            if np.isin(groups, groups[twins]).mean() >= _PAIRED_SHARE:
                # Several frames of each scene suggest fixed cameras, whose scenes may come again.
                frames = join_sessions(known, labels, samples.bursts, None)[0]
                groups, other = other, (frames if frames.max() > 2 * groups.max() else None)
        # Questions go to photos that are unlike the answered ones, so those follow none.
        may_follow = samples.is_picked & ~samples.is_answer
        if may_follow.any() and not samples.is_picked.all():
            other = _with_followers(groups, labels, may_follow, ~samples.is_picked, vectors)
        return cls(samples, group_by, groups, other, tuple(classes[single].tolist()))


def _with_followers(
    groups: Ints, labels: Ints, is_picked: Bools, is_fair: Bools, vectors: Floats
) -> Ints:
    """``groups``, with each picked sample joined to the nearest fair one of its class.

    A model was sure of it largely because of that one, so it would flatter that one's score.
    """
    links = [links_between_equals(groups)]
    for rows in group_members(labels):
        picked, fair = rows[is_picked[rows]], rows[is_fair[rows]]
        # At most one link for each group, so that no two fair samples are chained together.
        picked = picked[np.unique(groups[picked], return_index=True)[1]]
        picked = picked[~np.isin(groups[picked], groups[fair])]
        if len(fair):
            leaders = unit_rows(vectors[fair]).T
            for block in blocks(len(picked), 1024):
                nearest = (vectors[picked[block]] @ leaders).argmax(axis=1)
                links.append(np.stack([picked[block], fair[nearest]], axis=1))
    return linked_groups(len(groups), *links)
