"""A trained network, frozen, with everything that comes before and after it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fewatoms._arrays import Floats, unit_rows
from fewatoms._runtime.cache import PicklesFields
from fewatoms._runtime.device import find_device
from fewatoms._runtime.threads import blocks
from fewatoms.encoders._contrast import contrast_planes
from fewatoms.encoders._edges import EdgeEncoder
from fewatoms.encoders._layers import NetworkWeights, Shape
from fewatoms.encoders._pixels import PixelEncoder
from fewatoms.encoders._whitening import Whitening

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from fewatoms.encoders._network import Network

_VALUES_A_BATCH = 2**17


@dataclass(frozen=True, eq=False)
class NetworkInput:
    """How samples become a network's input: ``(planes − offset) × gain``, channels first."""

    contrast_radius: float | None  # None takes the samples as they are
    offset: Floats
    gain: float

    def __call__(self, samples: Floats, dtype: "torch.dtype | None" = None) -> "Tensor":
        import torch

        return torch.from_numpy(self.planes(samples)).to(dtype or torch.float32)

    def planes(self, samples: Floats) -> Floats:
        if self.contrast_radius:
            samples = contrast_planes(samples, self.contrast_radius, brightness=True)
        inputs = (samples - self.offset) * self.gain
        return inputs.transpose(0, 3, 1, 2) if inputs.ndim == 4 else inputs


@dataclass(frozen=True, eq=False)
class NetworkEncoder(PicklesFields):
    """Embeds samples as the network's mean output over ``warps``, whitened if there is a whitening.

    A ``detail_share`` above 0 appends the output of ``detail``, with that share of the energy.
    """

    input: NetworkInput
    weights: NetworkWeights
    warps: Floats | None = None  # (n_warps, 2, 3)
    whitening: Whitening | None = None
    detail: PixelEncoder | EdgeEncoder | None = None
    detail_share: float = 0.0

    @cached_property
    def network(self) -> "Network":
        import torch

        from fewatoms.encoders._network import Network

        network = Network.thaw(self.weights, torch.Generator()).eval()
        return network.double() if self._is_dense else network

    @property
    def _is_dense(self) -> bool:
        """Such a network is tiny. On the CPU in float64, no row's rounding depends on its batch."""
        return len(self.weights.input_shape) == 1

    def __str__(self) -> str:
        return "a learned network" + (f" and {self.detail}" if self.detail_share else "")

    def n_features(self, sample_shape: Shape) -> int:
        *sides, channels = sample_shape
        planes = channels + bool(sides and self.input.contrast_radius)
        if (planes, *sides) != self.weights.input_shape:
            raise ValueError("the network does not fit its input")
        detail = self.detail.n_features(sample_shape) if self.detail and self.detail_share else 0
        return math.prod(self.weights.output_shape) + detail

    def on(self, device: str) -> "NetworkEncoder":
        """The same encoder, running on ``device``."""
        found = find_device(device)
        if self._is_dense or found == next(self.network.parameters()).device:
            return self
        moved = replace(self)
        moved.network.to(found)
        return moved

    def encode(self, samples: Floats) -> Floats:
        return self.finish(self.embed(samples), samples)

    def embed(self, samples: Floats) -> Floats:
        """The network's part of ``encode``."""
        import torch

        from fewatoms.encoders._warp import Averaged

        weight, averaged = next(self.network.parameters()), Averaged(self.network, self.warps)
        embeddings = []
        with torch.inference_mode():
            for rows in blocks(len(samples), max(_VALUES_A_BATCH // samples[0].size, 1)):
                inputs = self.input(samples[rows], weight.dtype).to(weight.device)
                embeddings.append(averaged(inputs).cpu().numpy())
        return np.concatenate(embeddings)

    def finish(self, embeddings: Floats, samples: Floats) -> Floats:
        """The rest of ``encode``."""
        if self.whitening:
            embeddings = self.whitening(embeddings)
        if not (self.detail and self.detail_share):
            return embeddings
        learned = (1 - self.detail_share) ** 0.5 * unit_rows(embeddings)
        detail = self.detail_share**0.5 * unit_rows(self.detail.encode(samples))
        return np.concatenate([learned, detail], axis=1)
