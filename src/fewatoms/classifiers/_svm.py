"""The linear machine that several methods put on their codes."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from fewatoms._arrays import Floats, Ints, one_hot
from fewatoms._runtime.threads import serial_blas
from fewatoms.scoring import LinearReadout


def signs_of(labels: Ints) -> Floats:
    return 2 * one_hot(labels) - 1


def outputs_of(codes: Floats, svm: LinearReadout) -> Floats:
    return np.asarray(codes @ svm.weights.T + svm.bias)


def fit_svm(
    codes: Any,
    signs: Floats,
    hinge_weight: float,
    start: LinearReadout | None = None,
    max_iter: int = 300,
) -> LinearReadout:
    """Lowers ‖W‖² + hinge_weight·‖(1 − signs∘outputs)₊‖², for dense or sparse codes."""
    # Centring the codes and scaling the bias put all the unknowns on one scale.
    mean = codes.mean(axis=0)
    level = float(
        np.sqrt(max((codes**2).mean() - np.mean(mean**2), 0) + 1 / (hinge_weight * len(signs)))
    )

    def svm_of(flat: Floats) -> LinearReadout:
        weights, bias = np.hsplit(flat.reshape(signs.shape[1], -1), [-1])
        return LinearReadout(weights, level * bias[:, 0] - weights @ mean)

    def loss(flat: Floats) -> tuple[float, Floats]:
        svm = svm_of(flat)
        shortfalls = np.maximum(1 - signs * outputs_of(codes, svm), 0)
        slopes = -2 * hinge_weight * signs * shortfalls
        totals = slopes.sum(axis=0)
        gradient = 2 * svm.weights + slopes.T @ codes - np.outer(totals, mean)
        value = np.square(svm.weights).sum() + hinge_weight * np.square(shortfalls).sum()
        return float(value), np.column_stack([gradient, level * totals]).ravel()

    first = np.zeros((signs.shape[1], len(mean) + 1))
    if start:
        first = np.column_stack([start.weights, outputs_of(mean, start) / level])
    with serial_blas():  # SciPy's own BLAS would spin against NumPy's.
        found = minimize(
            loss,
            first.ravel(),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": max_iter, "maxcor": 5},
        )
    return svm_of(found.x)


def hinged_codes(
    codes: Floats,
    system: Floats,
    right_side: Floats,
    signs: Floats,
    svm: LinearReadout,
    weight: float,
) -> Floats:
    """Lowers a·system·aᵀ − 2a·right_side + weight·‖(1 − signs∘outputs)₊‖² from ``codes``.

    Each step aims the outputs that miss their margin at it, and the others where they are. That
    bounds the hinge from above, so no step can raise the objective.
    """
    inverse = np.linalg.inv(system + weight * svm.weights.T @ svm.weights)
    free, pull = right_side @ inverse, weight * svm.weights @ inverse
    for _ in range(5):
        outputs = outputs_of(codes, svm)
        codes = free + (np.where(signs * outputs < 1, signs, outputs) - svm.bias) @ pull
    return codes


def as_scores(svm: LinearReadout, weight: float = 0.5) -> LinearReadout:
    """So that an output of 1 scores 0."""
    return LinearReadout(weight * svm.weights, weight * (svm.bias - 1))
