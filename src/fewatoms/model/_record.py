"""What a model keeps of its training, beyond what plain prediction needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewatoms._arrays import Floats, Ints
from fewatoms.encoders import NetworkWeights
from fewatoms.model._estimate import Estimate
from fewatoms.model._roster import Roster


@dataclass(frozen=True, eq=False)
class Thumbnails:
    """A JPEG file for each training sample, end to end."""

    content: Ints
    ends: Ints

    @classmethod
    def of(cls, files: Sequence[bytes]) -> "Thumbnails":
        return cls(np.frombuffer(b"".join(files), np.uint8), np.cumsum(list(map(len, files))))

    def file(self, row: int) -> bytes:
        return self.content[self.ends[row - 1] if row else 0 : self.ends[row]].tobytes()


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    roster: Roster
    group_by: str
    chosen: dict[str, Any]  # what became of the parameters left at "auto"
    loss_history: dict[str, tuple[float, ...]]
    estimate: Estimate
    is_grey: bool = False  # whether every training image was stored without colour
    is_wide: bool = True  # whether most had the range that the format states, if it states one
    thumbnails: Thumbnails | None = None

    def __post_init__(self) -> None:
        if self.thumbnails and len(self.thumbnails.ends) != len(self.roster.names):
            raise ValueError("the thumbnails do not fit the training samples")


@dataclass(frozen=True, eq=False)
class TransductionKit:
    """What DSRC needs, beyond its encoder and head, to train again with queries."""

    samples: Floats
    groups: Ints
    decoder: NetworkWeights
    seed: int
