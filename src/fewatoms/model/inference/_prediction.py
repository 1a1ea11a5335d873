"""One input's result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fewatoms._arrays import Floats
from fewatoms._text import listed
from fewatoms.model._calibration import Calibration, familiarity


@dataclass(frozen=True)
class Prediction:
    """One input's result. If it could not be read, ``error`` says why and ``label`` is None."""

    input: str
    label: str | None = None
    confidence: float = 0.0
    probabilities: dict[str, float] = field(default_factory=dict)
    plausible: list[str] = field(default_factory=list)  # best first, starting with the label
    familiarity: float = 0.0
    unfamiliar: bool = False
    error: str | None = None
    unsure: bool = True  # whether a person should look, as at anything unfamiliar or unreadable

    @property
    def is_unsure(self) -> bool:
        """Whether it is ``unsure`` for more than being unfamiliar."""
        return self.unsure and (len(self.plausible) > 1 or not self.unfamiliar)

    @property
    def doubts(self) -> list[str]:
        """The reasons not to trust the label, as sentences."""
        found = ["Unfamiliar: this is unlike the training images."] if self.unfamiliar else []
        if self.is_unsure and (rivals := self.plausible[1:]):
            found.append(f"Also plausible: {listed(rivals)}.")
        elif self.is_unsure:
            found.append("Unsure: this confidence is not enough to rely on.")
        return found

    def to_dict(self) -> dict[str, Any]:
        if self.error is not None:
            return {"input": self.input, "error": self.error}
        return {name: value for name, value in vars(self).items() if name != "error"}


def predictions(
    names: Sequence[str], scores: Floats, classes: Sequence[str], calibration: Calibration
) -> Iterator[Prediction]:
    rankings = np.argsort(-scores, axis=1, kind="stable").tolist()
    probabilities = calibration.probabilities(scores).tolist()
    flags = np.stack([calibration.is_unfamiliar(scores), ~calibration.is_sure(scores)], 1).tolist()
    rows = zip(names, rankings, probabilities, familiarity(scores).tolist(), flags, strict=True)
    for name, (best, *others), shares, familiar, (unfamiliar, unsure) in rows:
        rivals = [c for c in others if shares[c] >= calibration.min_probabilities[c]]
        yield Prediction(
            input=name,
            label=classes[best],
            confidence=shares[best],
            probabilities=dict(zip(classes, shares, strict=True)),
            plausible=[classes[c] for c in (best, *rivals)],
            familiarity=familiar,
            unfamiliar=unfamiliar,
            unsure=unsure,
        )
