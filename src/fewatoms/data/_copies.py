"""Which images are copies of one another, from their sketches.

A copy differs from its original by a little everywhere. A fixed camera's frames differ by much in
one place, by their exposure, or by as little as a copy does but each as much as the next.
"""

from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Array, Bools, Floats, Ints
from fewatoms._runtime.threads import blocks
from fewatoms.data._fingerprints import fingerprints
from fewatoms.data._groups import links_between_equals
from fewatoms.data._origins import Origins
from fewatoms.data._sketches import MIN_CONTRAST, mixed_difference, turns, unmixed

# Distances are root mean squares between thumbnails, in units of their contrast.
_MAX_DISTANCE = 0.11
_MAX_READABLE_DISTANCE = 0.18  # Unrelated sketches are about 0.22 apart.
_MAX_KEY_DISTANCE, _N_NEIGHBOURS = 0.06, 16
# An original has few copies in its own encoding, so the next such image is another picture.
_MAX_COPIES_IN_AN_ENCODING, _MAX_SHARE_OF_SPACING = 2, 0.5
_MAX_SHARE_IF_SYMMETRICAL = 0.1
_MIN_SHARE_OF_A_FIXED_CAMERA = 1 / 3
# A spot is a difference this many times the one that most of the picture stays under.
_SPOT_RATIO, _MOST = 6, 0.85
# With white at 1: what saving again can change, and what resizing or more compression can.
_RESAVED_SPOT, _COPIED_SPOT = 0.001, 0.004
_RESAVED_TONE, _COPIED_TONE = 0.003, 0.008
_RESAVED_PHOTO = 0.005
# In units of contrast. Two digits by one hand, or two shots of one face, are hardly further apart.
_RESAVED_SMALL_IMAGE = 0.06
_MAX_HUE_CHANGE = 0.04  # in a colour's share of the brightness
_MIN_TILT = 0.75  # degrees


class _Pairs(NamedTuple):
    """Images and their nearest others, as (n_images, n_neighbours)."""

    first: Ints
    second: Ints
    distance: Floats
    straight_distance: Floats  # with neither flipped or turned
    is_turned: Bools
    spot: Floats  # by how much the greatest difference stands out, with white at 1


def near_copies(parts: Array, origins: Origins, labels: Array) -> Ints:
    """(n_pairs, 2): links that join each image to its copies, directly or through others.

    ``parts`` are sketches as records. A flipped, turned or brightened copy counts only under its
    original's label, since the change may be what tells the classes apart.
    """
    rows = np.flatnonzero(parts["whole"]["contrast"])
    prints, numbers = fingerprints(parts), np.unique(labels, return_inverse=True)[1]
    # However many are identical, one of each class stands for them all.
    alike = links_between_equals(prints + numbers.astype(np.uint64), rows)
    links, rows = [alike, links_between_equals(prints, rows)], np.unique(alike[:, 1])
    searches = {"whole": rows}
    if _are_photos(parts):
        searches["middle"] = rows[parts["tilt"][rows] != 0]
    for view, asked in searches.items():
        pairs = _nearest(parts[view], asked, rows)
        is_copy = _are_copies(pairs, view, parts, origins, numbers)
        links.append(np.stack([pairs.first[is_copy], pairs.second[is_copy]], axis=1))
    return np.concatenate(links)


def _are_photos(parts: Array) -> bool:
    return "tilt" in (parts.dtype.names or ())


def _are_copies(pairs: _Pairs, view: str, parts: Array, origins: Origins, labels: Ints) -> Bools:
    def both(column: Array) -> Array:
        return np.stack([column[pairs.first], column[pairs.second]])

    def differ(column: Array) -> Bools:
        return np.asarray(column[pairs.first] != column[pairs.second])

    distance, contrast = pairs.distance, both(parts[view]["contrast"]).min(axis=0)
    is_tilted = np.zeros(distance.shape, bool)
    if view == "middle":
        is_tilted = np.ptp(both(parts["tilt"]), axis=0) > _MIN_TILT
    is_moved = pairs.is_turned | is_tilted
    # Resizing and recompressing change the encoding. A fixed camera neither changes it nor moves.
    shares_encoding = ~differ(origins.encodings) & ~is_tilted
    may_be_frame = shares_encoding & ~is_moved

    has_spot = pairs.spot > np.where(may_be_frame, _RESAVED_SPOT, _COPIED_SPOT)
    tone_change = np.ptp(both(parts["tones"]), axis=0).max(axis=-1) - distance * contrast
    is_relit = tone_change > np.where(may_be_frame, _RESAVED_TONE, _COPIED_TONE)
    is_later = differ(origins.moments) & both(origins.moments).all(axis=0)
    if _are_photos(parts):
        is_noisy = may_be_frame & (distance * contrast > _RESAVED_PHOTO)
    else:
        is_noisy = shares_encoding & (distance > _RESAVED_SMALL_IMAGE)
    is_close, is_changed = distance < _MAX_DISTANCE, has_spot | is_later | is_noisy
    is_other_frame = may_be_frame & np.where(
        is_close, has_spot | is_later | is_relit, has_spot & (distance < _MAX_READABLE_DISTANCE)
    )

    to_crowd, to_frame = _spacings(pairs, shares_encoding, is_other_frame, origins.encodings)
    spacing = np.where(is_moved, both(to_crowd), both(to_frame)).min(axis=0)
    is_copy = is_close & ~is_changed & (distance < _MAX_SHARE_OF_SPACING * spacing)
    if view == "middle":  # Any other pair is judged by the whole picture.
        is_copy &= is_moved
    is_recoloured = np.ptp(_hue(both(parts["tones"])), axis=0).max(axis=-1) > _MAX_HUE_CHANGE
    # Any two blank images are the same but for their brightness.
    may_be_altered = ~differ(labels) & ~is_recoloured & (is_moved | (contrast > 2 * MIN_CONTRAST))
    return np.asarray(is_copy & (may_be_altered | ~(is_moved | is_relit)))


def _spacings(
    pairs: _Pairs, shares_encoding: Bools, is_other_frame: Bools, encodings: Array
) -> tuple[Floats, Floats]:
    """How far each image is from other pictures: past any copies, and if its camera is fixed."""
    rows = pairs.first[:, 0]
    gaps = np.sort(np.where(shares_encoding, pairs.straight_distance, np.inf), axis=1)
    # An encoding in which many images have other frames is that of a fixed camera.
    kinds, has_frames = np.unique(encodings, return_inverse=True)[1], is_other_frame.any(axis=1)
    sizes = np.bincount(kinds)
    shares = np.bincount(kinds[rows[has_frames]], minlength=len(sizes)) / sizes
    is_fixed = has_frames | (shares[kinds[rows]] > _MIN_SHARE_OF_A_FIXED_CAMERA)
    to_crowd, to_frame = np.full((2, len(encodings)), np.inf)
    to_crowd[rows] = gaps[:, _MAX_COPIES_IN_AN_ENCODING]
    to_frame[rows] = np.where(is_fixed, gaps[:, 0], to_crowd[rows])
    return to_crowd, to_frame


def _hue(tones: Floats) -> Floats:
    means = np.abs(tones[..., :3]) + MIN_CONTRAST
    return np.asarray(means / means.sum(axis=-1, keepdims=True))


def _nearest(views: Array, asked: Ints, rows: Ints) -> _Pairs:
    """Those ``asked`` that may have a copy, each compared with its nearest ``rows``."""
    second = np.empty((0, _N_NEIGHBOURS), int)
    if len(asked):
        from scipy.spatial import KDTree

        # An exact search of a dense crowd takes quadratic time, and a copy stands out anyway.
        keys, reach = views["keys"], _MAX_KEY_DISTANCE
        tree = KDTree(keys[rows])
        gaps, _ = tree.query(keys[asked], [2], eps=1, distance_upper_bound=2 * reach)
        asked = asked[gaps[:, 0] < reach]
        _, found = tree.query(keys[asked], _N_NEIGHBOURS, eps=2, distance_upper_bound=8 * reach)
        second = np.append(rows, -1)[found]
    first = np.broadcast_to(asked[:, None], second.shape)
    distance, straight, spot = np.full((3, *second.shape), np.inf, np.float32)
    is_turned = np.zeros(second.shape, bool)
    places = np.flatnonzero((second >= 0) & (second != first))
    for block in blocks(len(places), 1024):
        at = np.unravel_index(places[block], second.shape)
        distance[at], straight[at], is_turned[at], spot[at] = _compare(
            views[first[at]], views[second[at]]
        )
    return _Pairs(first, second, distance, straight, is_turned, spot)


def _compare(first: Array, second: Array) -> tuple[Floats, Floats, Bools, Floats]:
    differences = mixed_difference(first["remainders"], np.stack(turns(second["remainders"])))
    size = differences.shape[-1] ** 2
    distances = np.sqrt(np.einsum("tnij,tnij->tn", differences, differences) / size)
    # A symmetrical scene fits in every turn, and best in one that happens to pair up two flaws.
    is_symmetrical = distances[0] < _MAX_READABLE_DISTANCE
    share = np.where(is_symmetrical, _MAX_SHARE_IF_SYMMETRICAL, _MAX_SHARE_OF_SPACING)
    is_turned = distances.min(axis=0) < share * distances[0]
    best = np.where(is_turned, distances.argmin(axis=0), 0), np.arange(len(first))
    sizes = np.sort(np.abs(unmixed(differences[best])).reshape(len(first), size), axis=1)
    spots = (sizes[:, -1] - _SPOT_RATIO * sizes[:, int(_MOST * size)]) * first["contrast"]
    return distances[best], distances[0], is_turned, spots
