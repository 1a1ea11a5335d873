"""What a model remembers of its samples in order to know them again, and their copies."""

from dataclasses import dataclass, field, replace

import numpy as np

from fewatoms._arrays import Array, Bools, Floats, Ints
from fewatoms.data import (
    PROJECTION_LENGTH,
    SHORT_SKETCH_LENGTH,
    SKETCH_LENGTH,
    SKETCH_LENGTHS,
    Dataset,
    Origins,
    linked_groups,
    links_between_equals,
    namesakes,
    near_copies,
    parts_of,
    projected_copies,
    read_origins,
    sketch,
    widened,
)
from fewatoms.encoders import Encoded, Encoder, Known

_N_ORIGINS = len(Origins._fields)


@dataclass(frozen=True, eq=False)
class Signatures:
    """One row for each sample, by which it and its copies are recognised. Zeros mean unknown."""

    fingerprints: Array
    sketches: Array  # bytes, of which vectors have none; or the floats of format 1
    origins: Array = field(default_factory=lambda: np.empty(0))  # in the columns of ``Origins``

    def __post_init__(self) -> None:
        if self.sketches.dtype.kind == "f":
            object.__setattr__(self, "sketches", _from_format_1(self.sketches))
        if not self.origins.size:
            object.__setattr__(self, "origins", np.zeros((len(self), _N_ORIGINS), np.uint64))
        shapes = [(len(self), length) for length in SKETCH_LENGTHS]
        if self.sketches.shape not in shapes or self.origins.shape != (len(self), _N_ORIGINS):
            raise ValueError("the signatures' columns do not fit one another")

    def __len__(self) -> int:
        return len(self.fingerprints)

    @classmethod
    def of(cls, encoded: Encoded, dataset: Dataset) -> "Signatures":
        origins = np.stack(read_origins(dataset, encoded.fingerprints), axis=1)
        return cls(encoded.fingerprints, encoded.sketches, origins)

    def take(self, rows: Array) -> "Signatures":
        return Signatures(self.fingerprints[rows], self.sketches[rows], self.origins[rows])

    def followed_by(self, other: "Signatures") -> "Signatures":
        length = max(self.sketches.shape[1], other.sketches.shape[1])
        return Signatures(
            np.concatenate([self.fingerprints, other.fingerprints]),
            np.concatenate([widened(each.sketches, length) for each in (self, other)]),
            np.concatenate([self.origins, other.origins]),
        )

    def copies(self, labels: Array) -> Ints:
        """(n_pairs, 2): links that join each sample to its copies, directly or through others."""
        return self._links(labels, len(self))

    def seen(self, labels: Array, new: "Signatures", new_labels: Array) -> Bools:
        """Which of the ``new`` samples are among these, or are copies of them."""
        labels = np.concatenate([labels, new_labels])
        links = self.followed_by(new)._links(labels, len(self))
        # Under another label, a slight difference may be the very defect that is to be found.
        groups = linked_groups(len(labels), links[labels[links[:, 0]] == labels[links[:, 1]]])
        is_copy = np.isin(groups[len(self) :], groups[: len(self)])
        return is_copy | np.isin(new.fingerprints, self.fingerprints)

    def known(self, vectors: Floats) -> Known:
        """What an encoder needs in order to pass over these samples, whose vectors are given."""
        sketches = widened(self.sketches, SKETCH_LENGTH)
        rows = zip(self.fingerprints.tolist(), vectors, sketches, self._has_sketch, strict=True)
        return {each: (vector, own if has else own[:0]) for each, vector, own, has in rows}

    def to_save(self, encoder: Encoder) -> "Signatures":
        """These signatures as a model keeps them. Doing it again changes nothing."""
        # Projections show a photo's rough layout, and only serve to compare with older rows.
        if encoder.reads_photos and self._has_sketch.all():
            return replace(self, sketches=self.sketches[:, :SHORT_SKETCH_LENGTH])
        return self

    def restored(self, encoder: Encoder, vectors: Floats | None) -> "Signatures":
        """These signatures, with what format 1 lacks worked out from the model's ``vectors``."""
        form, features = encoder.working_format, encoder.pixels
        if self.sketches.shape[1] or vectors is None or not (form and features):
            return self
        if features.contrast_radius or features.n_bands:
            return self
        # A model holds its vectors only up to their lengths, so their brightness is unknown.
        peaks = np.abs(vectors).max(axis=1, keepdims=True)
        images = (vectors / np.where(peaks > 0, peaks, 1)).reshape(-1, *form.shape)
        sketches = sketch(images.astype(np.float32), is_photo=False)
        parts_of(sketches)["tones"] = np.nan
        return replace(self, sketches=sketches)

    def refreshed_by(self, given: "Signatures") -> "Signatures":
        """These signatures, with those of the same samples in ``given`` in place of their own."""
        rows = {each: row for row, each in enumerate(given.fingerprints.tolist(), len(self))}
        taken = np.array(
            [rows.get(each, row) for row, each in enumerate(self.fingerprints.tolist())]
        )
        fresh = self.followed_by(given).take(taken)
        before, after = Origins(*self.origins.T), Origins(*fresh.origins.T)
        # A family stays whole, though only some of it is given again.
        is_renumbered = (after.names > 0) & (after.families != before.families)
        numbers = dict(
            zip(before.families[is_renumbered], after.families[is_renumbered], strict=True)
        )
        for row in np.flatnonzero(before.names):
            after.names[row] = before.names[row]
            after.families[row] = numbers.get(before.families[row], before.families[row])
        return fresh

    @property
    def _has_sketch(self) -> Bools:
        return np.asarray(self.sketches[:, :SHORT_SKETCH_LENGTH].any(axis=1))

    def _links(self, labels: Array, n_known: int) -> Ints:
        links = [links_between_equals(self.fingerprints)]
        if not self.sketches.size:
            return links[0]
        parts, origins, is_old = (
            parts_of(self.sketches),
            Origins(*self.origins.T),
            ~self._has_sketch,
        )
        looks = np.nan_to_num(np.hstack([parts["whole"]["keys"], 4 * parts["tones"]]))
        links += [near_copies(parts, origins, labels), namesakes(origins, labels, looks)]
        if self.sketches.shape[1] == SKETCH_LENGTH and is_old.any():
            is_known = np.arange(len(self)) < n_known
            pairs = projected_copies(parts["projection"], labels, is_known)
            links.append(pairs[is_old[pairs].any(axis=1)])
        return np.concatenate(links)


def _from_format_1(projections: Floats) -> Array:
    """Format 1 holds a projection of each photo, and nothing of a small image."""
    if projections.shape[1:] != (PROJECTION_LENGTH,):
        return np.empty((len(projections), 0), np.uint8)
    sketches = np.zeros((len(projections), SKETCH_LENGTH), np.uint8)
    parts_of(sketches)["projection"] = projections
    return sketches
