"""Telling when images were chosen by what a model said of them, so that they are no fair test.

A sorted folder says so itself. This is for a choice made elsewhere, as from a table of results.
"""

import numpy as np

from fewatoms._arrays import Array, Bools, Floats
from fewatoms.model._estimate import binomial_interval
from fewatoms.model._fitted import FittedModel

_NEARLY_ALL = 0.95
_SURE_MARGIN = 0.15  # New images are sure a little more often than held-out ones were.
_LITTLE_TO_GAIN = 0.95  # Past this accuracy, picking the sure ones can hardly flatter a model.


def looks_picked(model: FittedModel, vectors: Floats, labels: Array, is_new: Bools) -> Bools:
    """The new samples of known classes, if they are the model's sure, unsure or wrong ones."""
    estimate, calibration = model.estimate, model.calibration
    rows = is_new & np.isin(labels, model.classes)
    if not rows.any() or estimate.accuracy is None:
        return np.zeros_like(rows)
    scores = model.head.scores(vectors[rows])
    sure = calibration.is_sure(scores).mean()
    right = np.mean(np.array(model.classes)[scores.argmax(axis=1)] == labels[rows])
    least_sure, most_sure = binomial_interval(sure, len(scores))
    usual = (0.0, 1 - 2 * _SURE_MARGIN)  # A model of format 1 does not say.
    if estimate.sure_share is not None:
        usual = binomial_interval(estimate.sure_share, estimate.n_groups)

    only_sure = least_sure > usual[1] + _SURE_MARGIN and estimate.accuracy < _LITTLE_TO_GAIN
    only_unsure = sure < 1 - _NEARLY_ALL and most_sure < usual[0]
    only_wrong = (
        right < 1 - _NEARLY_ALL and binomial_interval(right, len(scores))[1] < estimate.interval[0]
    )
    # Images from a new camera or season are hard too, but they are a fair test of those.
    are_familiar = calibration.is_unfamiliar(scores).mean() < 0.5
    return rows & bool(only_sure or ((only_unsure or only_wrong) and are_familiar))
