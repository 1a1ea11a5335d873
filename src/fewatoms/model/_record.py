"""What a model keeps of its training, beyond what plain prediction needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewatoms._arrays import Ints
from fewatoms.model._estimate import Estimate
from fewatoms.model._samples import TrainingSamples
from fewatoms.model._unseen_scores import UnseenScores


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
    """What a model remembers of how it was trained."""

    samples: TrainingSamples
    group_by: str
    chosen: dict[str, Any]  # what became of the parameters left at "auto"
    loss_history: dict[str, tuple[float, ...]]
    estimate: Estimate
    is_grey: bool = False  # whether every training image was stored without colour
    has_high_bit_depth: bool = True  # whether most had the format's range, if it states one
    thumbnails: Thumbnails | None = None
    effort: str = "normal"
    unseen_scores: UnseenScores | None = None  # if the encoder was adapted

    def __post_init__(self) -> None:
        if self.thumbnails and len(self.thumbnails.ends) != len(self.samples):
            raise ValueError("the thumbnails do not fit the training samples")
