"""Showing which training images made a prediction."""

from fewatoms.model.explain._explainer import Explainer
from fewatoms.model.explain._explanation import Atom, Example, Explanation, Support
from fewatoms.model.explain._training_images import TrainingImages

__all__ = ["Atom", "Example", "Explainer", "Explanation", "Support", "TrainingImages"]
