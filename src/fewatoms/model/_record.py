"""What a model keeps of its training, beyond what plain prediction needs."""

from dataclasses import dataclass
from typing import Any

from fewatoms._arrays import Floats, Ints
from fewatoms.encoders import NetworkWeights
from fewatoms.model._estimate import Estimate
from fewatoms.model._roster import Roster


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    roster: Roster
    group_by: str
    chosen: dict[str, Any]  # what became of the parameters left at "auto"
    loss_history: dict[str, tuple[float, ...]]
    estimate: Estimate


@dataclass(frozen=True, eq=False)
class TransductionKit:
    """What DSRC needs, beyond its encoder and head, to train again with queries."""

    samples: Floats
    groups: Ints
    decoder: NetworkWeights
    seed: int
