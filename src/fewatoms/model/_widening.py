"""Making room in a model for images of a kind that its training did not have."""

from typing import TYPE_CHECKING

from fewatoms.data import Dataset

if TYPE_CHECKING:
    from fewatoms.model._model import Model


def widened_for(model: "Model", dataset: Dataset) -> "Model":
    """The model that ``add`` starts from, when it is given ``dataset``."""
    return model
