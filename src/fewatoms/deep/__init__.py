"""PyTorch methods that learn an embedding, most of them together with a code.

``fewatoms._methods`` lists the methods.
"""

from fewatoms.deep._adaptation import adaptation_passes, adapted
from fewatoms.deep._unlabelled import learn_autoencoder

__all__ = ["adaptation_passes", "adapted", "learn_autoencoder"]
