"""Recognising an image again: exactly by a hash, or resized and recompressed by a sketch."""

import hashlib
import os
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from fewatoms._arrays import Array, Bools, Floats, Ints
from fewatoms._threads import blocks
from fewatoms.data._decode import decode
from fewatoms.data._formats import resizing_weights
from fewatoms.errors import InputError

SKETCH_LENGTH = 64
_SKETCH_SIDE = 16
# A distance between sketches is the root mean square between thumbnails, with white at 1.
_MAX_COPY_DISTANCE = 0.03
# Any two dark or flat images are that close.
_MAX_SHARE_OF_CONTRAST = 0.15
# A fixed camera makes all its photos that close, so a copy must also stand out from the crowd.
_CROWD, _MAX_SHARE_OF_CROWD_DISTANCE = 5, 0.2


def fingerprints(samples: Array) -> Array:
    """A 64-bit hash of each sample's values."""
    digests = b"".join(hashlib.sha256(sample.tobytes()).digest()[:8] for sample in samples)
    return np.frombuffer(digests, "<u8")


def content_hash(sample: Any) -> bytes:
    """SHA-256 of a file's bytes, or of the values of an image in memory."""
    if isinstance(sample, bytes):
        return hashlib.sha256(sample).digest()
    if not isinstance(sample, str | os.PathLike):
        values = decode(sample)
        return hashlib.sha256(f"{values.dtype}{values.shape}".encode() + values.tobytes()).digest()
    try:
        with Path(sample).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError as error:
        raise InputError(str(error.strerror)) from error


def sketch(images: Floats) -> Floats:
    """For (..., height, width, channels), sums over a thumbnail that keep distances only."""
    *stack, height, width, channels = images.shape
    rows = _shrinking(height) @ images.reshape(*stack, height, width * channels)
    small = _shrinking(width) @ rows.reshape(*stack, _SKETCH_SIDE, width, channels)
    thumbnails = np.broadcast_to(small, (*small.shape[:-1], 3)).reshape(*stack, -1)
    return np.asarray(thumbnails @ _projection().T, np.float32)


@lru_cache(maxsize=64)
def _shrinking(side: int) -> Floats:
    return resizing_weights(side, _SKETCH_SIDE)


@cache
def _projection() -> Floats:
    # Saved sketches depend on these signs, and a hash never changes as a random generator may.
    size = SKETCH_LENGTH * _SKETCH_SIDE**2 * 3
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"sketch").digest(size // 8), np.uint8))
    return (2 * bits.astype(np.float32) - 1).reshape(SKETCH_LENGTH, -1) / np.float32(size**0.5)


def near_copies(
    known: Floats, known_labels: Array, new: tuple[Floats, Array] | None = None
) -> Ints:
    """(n_pairs, 2): a ``new`` image, and a known one that is the same photo, under any label.

    With none that are new, the known ones are compared with each other.
    """
    sketches, labels = new or (known, known_labels)
    if not (known.size and sketches.size):
        return np.empty((0, 2), int)
    pairs, close = [], _rows_with_a_neighbour(sketches, known, but_itself=new is None)
    distinct = np.unique(fingerprints(known), return_index=True)[1]
    known = known.astype(np.float64)
    lengths, white = np.square(known).sum(axis=1), _projection().sum(axis=1)
    for block in blocks(len(close), 64):
        own = sketches[close[block]].astype(np.float64)
        squares = np.square(own).sum(axis=1, keepdims=True) + lengths - 2 * own @ known.T
        for row, to_known in zip(close[block], squares, strict=True):
            to_crowd = _to_crowd(to_known[distinct], known_labels[distinct] == labels[row])
            limit = min(
                _MAX_COPY_DISTANCE**2,
                _MAX_SHARE_OF_CROWD_DISTANCE**2 * to_crowd,
                (_MAX_SHARE_OF_CONTRAST * _contrast(sketches[row], white)) ** 2,
            )
            pairs += [(row, at) for at in np.flatnonzero(to_known <= limit) if new or at != row]
    return np.array(pairs, int).reshape(-1, 2)


def _rows_with_a_neighbour(sketches: Floats, known: Floats, but_itself: bool) -> Ints:
    """Leading directions can only understate a distance, and a tree searches them quickly."""
    from scipy.spatial import KDTree

    centred = known - known.mean(axis=0)
    directions = np.linalg.eigh(centred.T @ centred)[1][:, -12:]
    distances, _ = KDTree(known @ directions).query(
        sketches @ directions, [1 + but_itself], distance_upper_bound=_MAX_COPY_DISTANCE
    )
    return np.flatnonzero(np.isfinite(distances))


def _contrast(own: Floats, white: Floats) -> float:
    """The distance from the nearest plain grey image."""
    return float(np.linalg.norm(own - white * (own @ white) / (white @ white)))


def _to_crowd(distances: Floats, classmates: Bools) -> float:
    """Past the few nearest images, and past a third of the class, there are no more copies."""
    rank = min(_CROWD, len(distances) - 1)
    within = np.quantile(distances[classmates], 1 / 3, method="higher") if classmates.any() else 0
    return float(max(np.partition(distances, rank)[rank], within))
