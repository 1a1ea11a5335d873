"""Bringing the plain tree of an older file up to the current format, one version at a time.

A step knows the two formats and none of our classes, so it keeps working as those change.
"""

from collections.abc import Callable
from typing import Any

Tree = dict[str, Any]

# By the version that each step starts from. A step changes the tree in place.
UPGRADES: dict[int, Callable[[Tree], None]] = {}
