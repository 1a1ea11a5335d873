"""The photo sets, and draws from them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Paths = NDArray[Any]
SETS = (
    "blood",
    "coffee",
    "aerial",
    "trash",
    "plankton",
    "sparrows",
    "terriers",
    "mushrooms",
    "grocery",
)


class Draw(NamedTuple):
    train: Paths
    test: Paths


def photos(folder: Path) -> Paths:
    return np.array(sorted(folder.glob("*/*.jpg")), dtype=object)


def labels_of(paths: Paths) -> NDArray[np.str_]:
    return np.array([path.parent.name for path in paths])


def pools(data: Path, name: str) -> Draw:
    """The defaults were chosen on the first pool of each set, and never on the second."""
    if name == "grocery":
        return Draw(photos(data / name / "train"), photos(data / name / "test"))
    paths = photos(data / name)
    is_odd = np.array([int(path.stem) % 2 == 1 for path in paths])
    return Draw(paths[is_odd], paths[~is_odd])


def draws(
    data: Path, name: str, shots: int, count: int, most_classes: int | None = None
) -> list[Draw]:
    """Only one where the training pool has no more than ``shots`` photos a class.

    With ``most_classes``, a set keeps only its first classes by name, and 20 test photos of each.
    """
    pool, test = pools(data, name)
    if most_classes:
        kept = np.unique(labels_of(pool))[:most_classes]
        pool = pool[np.isin(labels_of(pool), kept)]
        test = np.concatenate([test[labels_of(test) == label][:20] for label in kept])
    labels = labels_of(pool)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]

    def pick(seed: int) -> Paths:
        rng = np.random.default_rng(seed)
        return pool[np.sort(np.concatenate([rng.permutation(rows)[:shots] for rows in members]))]

    return [Draw(pick(seed), test) for seed in range(count if len(pick(0)) < len(pool) else 1)]
