"""Networks that were trained on the user's own samples, as plain data."""

from fewatoms.encoders.learned._features import NetworkFeatures, NetworkInput, TransductionState
from fewatoms.encoders.learned._layers import Layer, NetworkWeights

__all__ = ["Layer", "NetworkFeatures", "NetworkInput", "NetworkWeights", "TransductionState"]
