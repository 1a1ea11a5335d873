"""Showing which training images made a prediction, and where the evidence is."""

from fewatoms.model.explain._explainer import Explainer
from fewatoms.model.explain._explanation import Atom, Box, Example, Explanation, HeatMap, Support
from fewatoms.model.explain._training_images import TrainingImages

__all__ = [
    "Atom", "Box", "Example", "Explainer", "Explanation", "HeatMap", "Support", "TrainingImages",
]  # fmt: skip
