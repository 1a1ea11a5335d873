"""What a model remembers of its samples in order to know them again, and their copies."""

from dataclasses import dataclass, replace

import numpy as np

from fewatoms._arrays import Array, Bools, Floats, Ints
from fewatoms.data import Dataset, ImageFormat, links_between_equals, near_copies
from fewatoms.model._reader import Known, Loaded, PlainReader, Reader


@dataclass(frozen=True, eq=False)
class Signatures:
    """One row for each sample, by which it and its copies are recognised."""

    fingerprints: Array
    sketches: Array  # with no columns, if there are none

    def __post_init__(self) -> None:
        if len(self.fingerprints) != len(self.sketches):
            raise ValueError("the signatures' columns differ in length")

    def __len__(self) -> int:
        return len(self.fingerprints)

    @classmethod
    def of(cls, loaded: Loaded, dataset: Dataset) -> "Signatures":
        return cls(loaded.fingerprints, loaded.sketches)

    def take(self, rows: Array) -> "Signatures":
        return Signatures(self.fingerprints[rows], self.sketches[rows])

    def followed_by(self, other: "Signatures") -> "Signatures":
        width = min(self.sketches.shape[1], other.sketches.shape[1])
        return Signatures(
            np.concatenate([self.fingerprints, other.fingerprints]),
            np.concatenate([self.sketches[:, :width], other.sketches[:, :width]]),
        )

    def copies(self, labels: Array) -> Ints:
        """(n_pairs, 2): links that join each sample to its copies, directly or through others."""
        exact = links_between_equals(self.fingerprints)
        return np.concatenate([exact, near_copies(self.sketches, labels)])

    def seen(self, labels: Array, new: "Signatures", new_labels: Array) -> Bools:
        """Which of the ``new`` samples are among these, or are copies of them."""
        seen = np.isin(new.fingerprints, self.fingerprints)
        rows, known = near_copies(self.sketches, labels, (new.sketches, new_labels)).T
        # Under another label, a slight difference may be the very defect that is to be found.
        seen[rows[new_labels[rows] == labels[known]]] = True
        return seen

    def known(self, vectors: Floats) -> Known:
        """What a reader needs in order to pass over these samples, whose vectors are given."""
        rows = zip(vectors, self.sketches, strict=True)
        return dict(zip(self.fingerprints.tolist(), rows, strict=True))

    def to_save(self, reader: Reader) -> "Signatures":
        """These signatures as a model keeps them. Doing it again changes nothing."""
        # A sketch would give much of a small image away.
        return self if reader.reads_photos else replace(self, sketches=self.sketches[:, :0])

    def restored(self, reader: Reader, pixels: Floats | None) -> "Signatures":
        """These signatures, with what an older file lacks worked out from the images it holds.

        ``pixels`` are the model's training vectors, if its encoder only flattens the samples.
        """
        if self.sketches.shape[1] or pixels is None or not isinstance(reader, PlainReader):
            return self
        if reader.learned or not isinstance(reader.format, ImageFormat):
            return self
        images = pixels.reshape(len(self), *reader.format.shape)
        return replace(self, sketches=reader.identify(images, {}).sketches)

    def refreshed_by(self, given: "Signatures") -> "Signatures":
        """These signatures, with what they lack taken from the same samples in ``given``."""
        rows = {each: row for row, each in enumerate(given.fingerprints.tolist())}
        found = [rows.get(each) for each in self.fingerprints.tolist()]
        return self if None in found else given.take(np.array(found))
