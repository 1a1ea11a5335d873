"""How many of the results above some confidence are wrong, as held-out samples show it."""

import numpy as np

from fewatoms._arrays import Bools, Floats, Ints

# Pairs of a confidence, and the share of the results at or above it that may be wrong. From one
# pair to the next, the confidence rises and the share falls.
ErrorBounds = tuple[tuple[float, float], ...]


def error_bounds(confidences: Floats, is_wrong: Bools, groups: Ints) -> ErrorBounds:
    """The lowest confidence for each share that these held-out results can promise, lowest first.

    Each share allows for one mistake more than was seen, so a few right results promise little.
    A group tends to be wrong together, so that mistake is as large as a result's group usually is.
    """
    order = np.argsort(-confidences, kind="stable")
    confidences, counts = confidences[order], np.arange(1, len(order) + 1)
    unseen = np.cumsum(np.bincount(groups)[groups[order]]) / counts
    shares = (np.cumsum(is_wrong[order]) + unseen) / (counts + unseen)
    bounds: list[tuple[float, float]] = []
    # No threshold can part two results of equal confidence.
    for at in np.flatnonzero(np.diff(confidences, append=-1))[::-1]:
        if not bounds or shares[at] < bounds[-1][1]:
            bounds.append((float(confidences[at]), float(shares[at])))
    return tuple(bounds)
