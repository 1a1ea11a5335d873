"""Partial whitening, so that a few strong directions do not decide every code."""

from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Floats

_MAX_DIRECTIONS = 256
_FALLOFF = 1.5


@dataclass(frozen=True, eq=False)
class Whitening:
    """Centres and weights the features, then shrinks the leading principal directions."""

    mean: Floats
    weights: Floats
    directions: Floats
    shrinkage: Floats

    @classmethod
    def fit(cls, vectors: Floats, weights: Floats) -> "Whitening":
        """Each direction is scaled in proportion to (its variance + the mean variance)^−¼."""
        mean = vectors.mean(axis=0)
        centred = (vectors - mean) * weights
        is_wide = len(centred) < centred.shape[1]
        variances, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
        typical = max(float(variances.sum()) / centred.shape[1], 1e-30)
        leading = np.flatnonzero(variances > 0.01 * typical)[-_MAX_DIRECTIONS:]
        variances, directions = variances[leading], axes[:, leading].T
        if is_wide:
            directions = directions @ centred / np.sqrt(variances)[:, None]
        return cls(mean, weights, directions, 1 - (1 + variances / typical) ** -0.25)

    @classmethod
    def fit_maps(cls, vectors: Floats, shape: tuple[int, ...]) -> "Whitening":
        """For vectors that are flattened maps of ``shape``, whose centre is to count most."""
        window = np.sqrt(centre_weights(shape[1], shape[2], _FALLOFF)) if shape[1:] else 1
        return cls.fit(vectors, np.broadcast_to(window, shape).astype(np.float32).ravel())

    def __call__(self, vectors: Floats) -> Floats:
        centred = (vectors - self.mean) * self.weights
        return centred - (centred @ self.directions.T * self.shrinkage) @ self.directions


def centre_weights(height: int, width: int, falloff: float) -> Floats:
    """A Gaussian window with mean one. The subject is more often central than at the border."""
    rows, columns = ((2 * np.arange(side) + 1) / side - 1 for side in (height, width))
    window: Floats = np.exp(-falloff * (rows[:, None] ** 2 + columns**2))
    window /= window.mean()
    return window
