"""Fixed images on which two forms of one network are compared."""

import numpy as np

from fewatoms._arrays import Floats

# The most that int8 may add, as a ``relative_error``. Other weights give 1 or more.
MAX_INT8_ERROR = 0.04


def probes() -> list[Floats]:
    """Parts of scikit-learn's two photos, so that the result owes nothing to a user's data."""
    from sklearn.datasets import load_sample_images

    photos = [photo.astype(np.float32) / 255 for photo in load_sample_images().images]
    boxes = (np.s_[:, :], np.s_[:280, :320], np.s_[140:, 140:480], np.s_[100:, 320:])
    return [np.ascontiguousarray(photo[box]) for box in boxes for photo in photos]


def relative_error(found: Floats, expected: Floats) -> float:
    """The squared error of the network's vectors, as a share of the variance between probes."""
    if found.shape != expected.shape:
        return np.inf
    return float(np.square(found - expected).mean() / (expected.var(axis=0).mean() + 1e-20))
