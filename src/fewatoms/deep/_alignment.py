"""How much warping a training set can bear."""

from typing import Literal

import numpy as np
from scipy.ndimage import gaussian_filter

from fewatoms._arrays import Floats
from fewatoms.classifiers import Training
from fewatoms.classifiers._src import residual_head
from fewatoms.classifiers._tuning import brier_score, leave_group_out, sample_rows
from fewatoms.encoders.pixels import CONTRAST_RADIUS
from fewatoms.encoders.pixels._contrast import local_contrast

_BLUR = 1 / 16  # of the side
_NEUTRAL, _WEAKEST, _STRONGEST = 1.1, 0.35, 1.4
_MAX_ROWS = 1000
_PRIOR_LOSS = 3.0  # So that a handful of mistakes decides nothing.


def augmentation_strength(
    given: float | Literal["auto"], training: Training, rng: np.random.Generator
) -> float:
    """For "auto": weak for aligned images such as faces, strong for loose ones such as writing.

    Blurring forgives small shifts, as warping teaches a network to. So the strength follows how
    much blurring helps or harms SRC's leave-one-out scores.
    """
    if given != "auto":
        return given
    if training.samples.ndim == 2:
        return 1.0
    sharp = local_contrast(training.samples, CONTRAST_RADIUS)
    blurred = gaussian_filter(sharp, _BLUR * sharp[0].size ** 0.5, mode="nearest", axes=(1, 2))
    rows = sample_rows(training, _MAX_ROWS, rng)

    def loss(images: Floats) -> float:
        flat = training._replace(samples=images.reshape(len(images), -1))
        scores = leave_group_out(residual_head(flat, 0.05, False), training.groups, rows).scores
        return _PRIOR_LOSS + brier_score(scores, training.labels[rows])

    return round(float(np.clip(_NEUTRAL * loss(sharp) / loss(blurred), _WEAKEST, _STRONGEST)), 2)
