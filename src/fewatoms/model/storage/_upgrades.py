"""Bringing the plain tree of an older file up to the current format, one version at a time.

A step knows the two formats and none of our classes, so it keeps working as those change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fewatoms.data._groups import hashed_groups, number_bursts

Tree = dict[str, Any]


def _from_1(model: Tree) -> None:
    roster = model["record"]["roster"]
    count = len(roster["labels"])
    roster["stated_groups"] = hashed_groups(roster["stated_groups"])
    roster["bursts"] = number_bursts(roster.pop("times"), roster["labels"])
    roster["is_picked"] = np.zeros(count, bool)
    roster["batches"] = np.full(count, -1)  # Unknown.
    roster["signatures"] = {
        "kind": "Signatures",
        "fingerprints": roster.pop("fingerprints"),
        "sketches": roster.pop("sketches"),
    }


# By the version that each step starts from. A step changes the tree in place.
UPGRADES: dict[int, Callable[[Tree], None]] = {1: _from_1}
