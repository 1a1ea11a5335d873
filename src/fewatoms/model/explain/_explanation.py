"""Why an image got its label. Every weight and score here is one that made the decision."""

from dataclasses import dataclass

from fewatoms._arrays import Array
from fewatoms._text import percent
from fewatoms.model.inference._prediction import Prediction

Picture = Array  # (height, width, 3), 8-bit


@dataclass(frozen=True)
class Example:
    """A training image, with its weight in the query's code or its cosine with a learned atom."""

    name: str
    weight: float
    picture: Picture | None  # None if the image cannot be found


@dataclass(frozen=True)
class Atom:
    """A learned atom, with its weight in the query's code and the training images nearest it."""

    weight: float
    picture: Picture | None  # only an atom over pixels has one
    nearest: list[Example]


@dataclass(frozen=True)
class Support:
    """What speaks for one class: training images, or else learned atoms."""

    label: str
    score: float
    probability: float
    total_weight: float  # of all its images or atoms, also those that are not listed
    examples: list[Example]
    atoms: list[Atom]
    reconstruction: Picture | None
    leftover: Picture | None  # mid-grey where nothing is left

    @property
    def summary(self) -> str:
        weight = f", total weight {self.total_weight:.2f}" if self.examples else ""
        return f"{percent(self.probability)}, score {self.score:.3f}{weight}"


@dataclass(frozen=True)
class Explanation:
    """One prediction, with what speaks for its class and for the runner-up."""

    prediction: Prediction
    query: Picture | None  # None for a vector
    scores: dict[str, float]  # best first
    leaders: list[Support]  # the label's class, then the runner-up
    notes: list[str]  # how to read it
