"""What a model remembers about each training sample, apart from its vector."""

from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Array, Ints
from fewatoms.data import (
    Dataset,
    capture_time,
    hashed_groups,
    linked_groups,
    links_between_equals,
    number_bursts,
)
from fewatoms.encoders import Encoded
from fewatoms.model._signatures import Signatures

UNKNOWN_BATCH = -1


@dataclass(frozen=True, eq=False)
class TrainingSamples:
    """A row for each training sample, in the order of the head's."""

    names: Array  # paths inside the training data; a saved model has "" in their place
    labels: Array
    stated_groups: Array  # hashes of their names, or 0 for none
    bursts: Ints  # a number that the photos of one burst share
    is_picked: Array  # whether a model's verdict put it in the data, so that it is no fair test
    is_answer: Array  # whether it came from a table of answers
    batches: Ints  # 0 for the samples of ``train``, then counting up with each ``add``
    signatures: Signatures

    def __post_init__(self) -> None:
        if len({len(column) for column in vars(self).values()}) != 1:
            raise ValueError("the training samples' columns differ in length")

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def of(cls, dataset: Dataset, encoded: Encoded, stated_groups: Array) -> "TrainingSamples":
        times = np.array([capture_time(sample) for sample in dataset.samples], np.int64)
        labels = dataset.require_labels()
        none = np.zeros(len(labels), bool)
        return cls(
            names=dataset.short_names(),
            labels=labels,
            stated_groups=hashed_groups(stated_groups),
            bursts=number_bursts(times, labels),
            is_picked=none if dataset.is_picked is None else dataset.is_picked,
            is_answer=none if dataset.is_answer is None else dataset.is_answer,
            batches=np.zeros(len(labels), np.int64),
            signatures=Signatures.of(encoded, dataset),
        )

    @property
    def fingerprints(self) -> Array:
        return self.signatures.fingerprints

    def take(self, rows: Array) -> "TrainingSamples":
        columns = {name: column[rows] for name, column in self._columns.items()}
        return TrainingSamples(**columns, signatures=self.signatures.take(rows))

    def followed_by(self, other: "TrainingSamples") -> "TrainingSamples":
        columns = {
            name: np.concatenate([column, other._columns[name]])
            for name, column in self._columns.items()
        }
        return TrainingSamples(**columns, signatures=self.signatures.followed_by(other.signatures))

    @property
    def _columns(self) -> dict[str, Array]:
        return {name: column for name, column in vars(self).items() if name != "signatures"}

    def copies(self) -> Ints:
        """(n_pairs, 2): links between samples that are the same picture."""
        return self.signatures.copies(self.labels)

    def known_groups(self, copies: Ints) -> Ints:
        """Each sample's group, from the stated ones and these pairs of copies alone."""
        links = links_between_equals(self.stated_groups, np.flatnonzero(self.stated_groups))
        return linked_groups(len(self), links, copies)
