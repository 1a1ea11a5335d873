"""Recognising copies of the photos in a model of format 1, which holds no sketches.

It holds 64 random sums over each photo's thumbnail, which keep the distances between thumbnails.
"""

import hashlib
from functools import cache

import numpy as np

from fewatoms._arrays import Array, Bools, Floats, Ints
from fewatoms.data._fingerprints import fingerprints

PROJECTION_LENGTH = 64
_THUMBNAIL_SIZE = 16 * 16 * 3
# A distance is the root mean square between thumbnails, with white at 1.
_MAX_COPY_DISTANCE = 0.03
# Any two dark or flat images are that close.
_MAX_SHARE_OF_CONTRAST = 0.15
# A fixed camera makes all its photos that close, so a copy must also stand out from the crowd.
_CROWD, _MAX_SHARE_OF_CROWD_DISTANCE = 5, 0.2
_N_NEIGHBOURS, _MAX_CLASSMATES = 16, 256


def project(thumbnails: Floats) -> Floats:
    """(n, 64), for (n, 16, 16, channels)."""
    in_colour = np.broadcast_to(thumbnails, (*thumbnails.shape[:-1], 3))
    return in_colour.reshape(len(thumbnails), _THUMBNAIL_SIZE) @ _signs().T


@cache
def _signs() -> Floats:
    # Saved projections depend on these, and a hash never changes as a random generator may.
    size = PROJECTION_LENGTH * _THUMBNAIL_SIZE
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"sketch").digest(size // 8), np.uint8))
    return (2 * bits.astype(np.float32) - 1).reshape(PROJECTION_LENGTH, -1) / np.float32(size**0.5)


def projected_copies(projections: Floats, labels: Array, is_known: Bools) -> Ints:
    """(n_pairs, 2): a photo, and a known one that is the same but for size or compression."""
    from scipy.spatial import KDTree

    known = np.flatnonzero(is_known)
    known = known[np.unique(fingerprints(projections[known]), return_index=True)[1]]
    # Leading directions can only understate a distance, and a tree searches them quickly.
    centred = projections[known] - projections[known].mean(axis=0)
    keys = projections @ np.linalg.eigh(centred.T @ centred)[1][:, -12:]
    gaps, nearest = KDTree(keys[known]).query(
        keys,
        _N_NEIGHBOURS,
        eps=1,
        distance_upper_bound=2 * _MAX_COPY_DISTANCE / _MAX_SHARE_OF_CROWD_DISTANCE,
    )
    white = _signs().sum(axis=1)
    contrasts = np.linalg.norm(
        projections - np.outer(projections @ white, white) / (white @ white), axis=1
    )
    classes = {label: known[labels[known] == label] for label in set(labels.tolist())}
    pairs = []
    finds_itself = np.isin(np.arange(len(keys)), known)
    for row in np.flatnonzero((gaps <= _MAX_COPY_DISTANCE).sum(axis=1) > finds_itself):
        near, classmates = known[nearest[row, np.isfinite(gaps[row])]], classes[labels[row]]
        classmates = classmates[:: len(classmates) // _MAX_CLASSMATES + 1]
        to_near, to_class = (
            np.linalg.norm(projections[each] - projections[row], axis=1)
            for each in (near, classmates)
        )
        # Past the few nearest images, and past a third of the class, there are no more copies.
        rank = min(_CROWD, len(known) - 1)
        crowd = max(
            np.sort(to_near)[rank] if rank < len(near) else np.inf,
            np.quantile(to_class, 1 / 3, method="higher") if len(to_class) else 0,
        )
        limit = min(
            _MAX_COPY_DISTANCE,
            _MAX_SHARE_OF_CROWD_DISTANCE * crowd,
            _MAX_SHARE_OF_CONTRAST * contrasts[row],
        )
        pairs += [(row, other) for other in near[to_near <= limit]]
    return np.array(pairs, int).reshape(-1, 2)
