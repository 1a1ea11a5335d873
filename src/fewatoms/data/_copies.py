"""Recognising an image again: exactly by a hash, or resized and recompressed by a sketch."""

import hashlib
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fewatoms._arrays import Array, Bools, Floats, Ints
from fewatoms._threads import blocks
from fewatoms.data._decode import decode
from fewatoms.data._formats import resize
from fewatoms.errors import InputError

SKETCH_LENGTH = 64
_SKETCH_SIDE = 16
# A distance between sketches is the root mean square between thumbnails, with white at 1.
_MAX_COPY_DISTANCE = 0.012
# A fixed camera makes all its photos that close, so a copy must also stand out from the crowd.
_CROWD, _MAX_SHARE_OF_CROWD_DISTANCE = 5, 0.2


def fingerprints(samples: Array) -> Array:
    """A 64-bit hash of each sample's values."""
    digests = b"".join(hashlib.sha256(sample.tobytes()).digest()[:8] for sample in samples)
    return np.frombuffer(digests, "<u8")


def content_hash(sample: Any) -> bytes:
    """SHA-256 of a file's bytes, or of the values of an image in memory."""
    if not isinstance(sample, str | os.PathLike):
        values = decode(sample)
        return hashlib.sha256(f"{values.dtype}{values.shape}".encode() + values.tobytes()).digest()
    try:
        with Path(sample).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError as error:
        raise InputError(str(error.strerror)) from error


def sketch(image: Floats) -> Floats:
    """A few sums over a thumbnail, which keep distances but not the picture."""
    shape = (_SKETCH_SIDE, _SKETCH_SIDE, 3)
    return _projection() @ np.broadcast_to(resize(image, *shape[:2]), shape).ravel()


@cache
def _projection() -> Floats:
    # Saved sketches depend on these signs, and a hash never changes as a random generator may.
    size = SKETCH_LENGTH * _SKETCH_SIDE**2 * 3
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"sketch").digest(size // 8), np.uint8))
    return (2 * bits.astype(np.float32) - 1).reshape(SKETCH_LENGTH, -1) / np.float32(size**0.5)


def near_copies(sketches: Floats, labels: Array, known: Floats, known_labels: Array) -> Ints:
    """(n_pairs, 2): an image, and a known one of the same class that is the same photo."""
    pairs = []
    known = known.astype(np.float64)
    lengths, distinct = (
        np.square(known).sum(axis=1),
        np.unique(fingerprints(known), return_index=True)[1],
    )
    for block in blocks(len(sketches), 256) if known.size else ():
        own = sketches[block].astype(np.float64)
        squares = np.square(own).sum(axis=1, keepdims=True) + lengths - 2 * own @ known.T
        for row in np.flatnonzero(squares.min(axis=1) <= _MAX_COPY_DISTANCE**2):
            to_known, classmates = squares[row], known_labels == labels[block][row]
            to_crowd = _to_crowd(to_known[distinct], classmates[distinct])
            limit = min(_MAX_COPY_DISTANCE**2, _MAX_SHARE_OF_CROWD_DISTANCE**2 * to_crowd)
            pairs += [
                (block.start + row, at) for at in np.flatnonzero(classmates & (to_known <= limit))
            ]
    return np.array(pairs, int).reshape(-1, 2)


def _to_crowd(distances: Floats, classmates: Bools) -> float:
    """Past the few nearest images, and past a third of the class, there are no more copies."""
    rank = min(_CROWD, len(distances) - 1)
    within = np.quantile(distances[classmates], 1 / 3, method="higher") if classmates.any() else 0
    return float(max(np.partition(distances, rank)[rank], within))
