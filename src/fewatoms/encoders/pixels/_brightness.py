"""Whether a model on pixels should see brightness.

For faces or digits it is only the lighting, and in the way. For a lamp that is on or off, or an
empty frame, it is all there is. The training images show which case this is.
"""

from dataclasses import replace

import numpy as np

from fewatoms._arrays import Array, Floats, Ints
from fewatoms.data import group_members
from fewatoms.encoders.pixels._pixels import PixelFeatures, brightness

# Counts and weights. Few, faint bands forgive most, so later ones must be clearly better.
_BANDS = tuple((count, weight) for count in (6, 16, 64) for weight in (0.3, 1.0, 3.0))
_CLEARLY_BETTER = 1.1
_MAX_ROWS, _MIN_ROWS_A_CLASS = 500, 3
# Shapes at this squared distance are the same but for noise.
_NOISE = 0.005
_IN_DOUBT = 0.4
# To settle a class, bands must divide its doubt by the first, and by more if it has so few images
# that their lighting may agree by luck.
_MIN_FALL, _LUCK = 1.5, 60.0
_STANDARD_ERRORS = 3.0


def trial_rows(labels: Array) -> Ints:
    """Enough rows of each class to choose by, spread over it."""
    members = group_members(np.unique(labels, return_inverse=True)[1])
    count = max(_MAX_ROWS // len(members), _MIN_ROWS_A_CLASS)
    return np.concatenate([own[:: -(-len(own) // count)] for own in members])


def fit_pixels(images: Floats, labels: Array, contrast_radius: float | None) -> PixelFeatures:
    """Pixel features for these training images, with bands for brightness if they need them."""
    plain, some = PixelFeatures(contrast_radius), trial_rows(labels)
    classes = np.unique(labels[some], return_inverse=True)[1]
    if not classes.any():
        return plain
    rows, levels = plain.encode(images[some]), brightness(images[some])
    products, width = rows @ rows.T, rows.shape[1]
    by_shape = _doubts(products, classes)
    best, best_gain, is_needed = plain, 0.0, False
    for count, weight in _BANDS:
        trial = replace(plain, n_bands=count, band_weight=weight)
        bands = trial.with_bands(rows, levels)[:, width:]
        doubts = _doubts(products + bands @ bands.T, classes)
        gain = _class_means(by_shape - doubts, classes).sum()
        if gain > 0:
            is_needed |= _settles_a_class(by_shape, doubts, classes)
            is_needed |= _mends_mistakes(by_shape, doubts)
        if gain > _CLEARLY_BETTER * best_gain:
            best, best_gain = trial, gain
    return best if is_needed else plain


def _doubts(products: Floats, classes: Ints) -> Floats:
    """For each row, from the inner products: 0 if its class is plain, and 0.5 for a toss-up.

    It is a/(a + b), for the squared distances at unit length to the row's nearest classmate and to
    its nearest rival.
    """
    lengths = np.sqrt(products.diagonal()) + 1e-6
    distances = 2 - 2 * products / np.outer(lengths, lengths) + _NOISE
    # A row with no classmate is taken to have one that differs from it by noise.
    to_itself = distances.diagonal() + _NOISE
    np.fill_diagonal(distances, np.inf)
    is_classmate = classes[:, None] == classes
    own = np.where(is_classmate, distances, np.inf).min(axis=1)
    own = np.where(np.isinf(own), to_itself, own)
    rival = np.where(is_classmate, np.inf, distances).min(axis=1)
    return np.asarray(own / (own + rival))


def _settles_a_class(before: Floats, after: Floats, classes: Ints) -> bool:
    before, after = _class_means(before, classes), _class_means(after, classes)
    least_fall = _MIN_FALL + _LUCK / np.square(np.bincount(classes))
    return bool(((before > _IN_DOUBT) & (after < before / least_fall)).any())


def _mends_mistakes(before: Floats, after: Floats) -> bool:
    """A sign test: whether more rows go from wrong to right than back, beyond chance."""
    changes = (before >= 0.5).astype(int) - (after >= 0.5)
    return bool(changes.sum() > _STANDARD_ERRORS * np.sqrt(np.count_nonzero(changes)))


def _class_means(values: Floats, classes: Ints) -> Floats:
    return np.asarray(np.bincount(classes, values) / np.bincount(classes))
