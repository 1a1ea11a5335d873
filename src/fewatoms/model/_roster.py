"""What a model remembers about each training sample, apart from its vector."""

from dataclasses import dataclass, replace

import numpy as np

from fewatoms._arrays import Array, Bools, Floats, Ints
from fewatoms.data import (
    Dataset,
    capture_time,
    join_sittings,
    linked_groups,
    links_between_equals,
    near_copies,
)
from fewatoms.model._reader import Loaded

# In seconds. It keeps the gaps within a burst, and hides the date and the time of day.
_TIME_CYCLE = 1_000_003


@dataclass(frozen=True, eq=False)
class Roster:
    names: Array  # paths inside the training data
    labels: Array
    stated_groups: Array  # "" for none
    times: Ints  # of capture within a cycle, or 0
    fingerprints: Array
    sketches: Floats

    def __post_init__(self) -> None:
        if len({len(column) for column in vars(self).values()}) != 1:
            raise ValueError("the training samples' columns differ in length")

    @classmethod
    def of(cls, dataset: Dataset, loaded: Loaded, stated_groups: Array) -> "Roster":
        times = np.array([capture_time(sample) for sample in dataset.samples], np.int64)
        times[times != 0] = times[times != 0] % _TIME_CYCLE + 1
        names, labels = dataset.short_names(), dataset.require_labels()
        return cls(names, labels, stated_groups, times, loaded.fingerprints, loaded.sketches)

    def take(self, rows: Array) -> "Roster":
        return Roster(*(column[rows] for column in vars(self).values()))

    def followed_by(self, other: "Roster") -> "Roster":
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return Roster(*map(np.concatenate, columns))

    def has_seen(self, loaded: Loaded, labels: Array) -> Bools:
        """Which of these samples are training samples, or copies of them."""
        seen = np.isin(loaded.fingerprints, self.fingerprints)
        new, known = near_copies(self.sketches, self.labels, (loaded.sketches, labels)).T
        # Under another label, a slight difference may be the very defect that is to be found.
        seen[new[labels[new] == self.labels[known]]] = True
        return seen

    def copies(self) -> Ints:
        """(n_pairs, 2): samples that are the same, or the same but for size or compression."""
        exact = links_between_equals(self.fingerprints)
        return np.concatenate([exact, near_copies(self.sketches, self.labels)])

    def without_sketches(self) -> "Roster":
        return replace(self, sketches=self.sketches[:, :0])

    def known_groups(self, copies: Ints) -> Ints:
        """Each sample's group, from the stated ones and these pairs of copies alone."""
        stated = np.flatnonzero(self.stated_groups != "")
        links = links_between_equals(self.stated_groups, stated)
        return linked_groups(len(self.labels), links, copies)

    def groups(self, infer: bool, scenes: Floats | None) -> tuple[Ints, tuple[str, ...]]:
        """Each sample's group, and the classes whose photos seem to be all of one sitting.

        Copies are always one group. ``infer`` adds bursts and, given ``scenes``, look-alikes.
        """
        groups = self.known_groups(self.copies())
        if not infer or (self.stated_groups != "").all():
            return groups, ()
        classes, labels = np.unique(self.labels, return_inverse=True)
        groups, unsplit = join_sittings(groups, labels, self.times, scenes)
        return groups, tuple(classes[unsplit].tolist())
