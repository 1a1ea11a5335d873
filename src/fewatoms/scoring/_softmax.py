"""From class scores to probabilities."""

import numpy as np

from fewatoms._arrays import Floats, Ints

# Residuals of unit-length vectors run from 0 to about 1.
DEFAULT_TEMPERATURE = 0.1


def log_softmax(scores: Floats, temperature: float) -> Floats:
    shifted = (scores - scores.max(axis=1, keepdims=True)) / temperature
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))  # type: ignore[no-any-return]


def fit_temperature(scores: Floats, labels: Ints) -> tuple[float, float]:
    """The temperature that best explains the labels of held-out scores, and its log loss.

    As in Platt scaling, the targets allow for one mistake more than was seen, so that a few
    rows that are all right do not give certainty.
    """
    from scipy.optimize import minimize_scalar

    n_rows, n_classes = scores.shape
    if not n_rows or n_classes < 2:
        return DEFAULT_TEMPERATURE, 0.0
    doubt = 1 / (n_rows + 2)
    rivals = scores.copy()
    rivals[np.arange(n_rows), labels] = -np.inf
    outcomes = np.stack([labels, rivals.argmax(axis=1)], axis=1)

    def loss(log_temperature: float) -> float:
        log_probabilities = log_softmax(scores, np.exp(log_temperature))
        means = np.take_along_axis(log_probabilities, outcomes, axis=1).mean(axis=0)
        return -float(means @ [1 - doubt, doubt])

    best = minimize_scalar(loss, bounds=(-12, 4), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x)), float(best.fun)
