"""A trained network, frozen, with everything that comes before and after it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fewatoms._arrays import Floats, Ints, Shape, unit_rows
from fewatoms._runtime.device import find_device, require_torch
from fewatoms._runtime.threads import blocks
from fewatoms.encoders._base import Features
from fewatoms.encoders.learned._layers import NetworkWeights
from fewatoms.encoders.pixels._contrast import contrast_planes
from fewatoms.encoders.pixels._edges import EdgeFeatures
from fewatoms.encoders.pixels._pixels import PixelFeatures
from fewatoms.encoders.pixels._whitening import Whitening

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from fewatoms.encoders.learned._network import Network

_VALUES_A_BATCH = 2**17
_WHAT = "This model has a trained network, so it"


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
class NetworkFeatures(Features):
    """Embeds samples as the network's mean output over ``warps``, whitened if there is a whitening.

    A ``detail_share`` above 0 appends the output of ``detail``, with that share of the energy.
    """

    input: NetworkInput
    weights: NetworkWeights
    warps: Floats | None = None  # (n_warps, 2, 3)
    whitening: Whitening | None = None
    detail: PixelFeatures | EdgeFeatures | None = None
    detail_share: float = 0.0

    @cached_property
    def network(self) -> "Network":
        require_torch(_WHAT)
        import torch

        from fewatoms.encoders.learned._network import Network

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

    def on(self, device: str) -> Self:
        require_torch(_WHAT)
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
        weight = next(self.network.parameters())
        import torch

        from fewatoms.encoders.learned._warp import Averaged

        averaged = Averaged(self.network, self.warps)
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

    def traced(self, samples: Any) -> Any:
        require_torch(_WHAT)
        import torch

        from fewatoms.encoders._to_onnx import to_onnx
        from fewatoms.encoders._trace import Traced
        from fewatoms.encoders.learned._network import Network
        from fewatoms.encoders.learned._warp import Averaged

        inputs: Any = self.input.planes(samples)
        network = Averaged(Network.thaw(self.weights, torch.Generator()), self.warps)
        network.eval().requires_grad_(False)
        example, graph = (
            torch.tensor(inputs.example, dtype=torch.float32).contiguous(),
            inputs.graph,
        )
        [output] = graph.include(f"network_{len(graph.nodes)}", to_onnx(network, [example]), inputs)
        embeddings: Any = Traced(graph, output, network(example).numpy())
        return self.finish(embeddings, samples)


@dataclass(frozen=True, eq=False)
class TransductionState:
    """What DSRC needs, beyond its embedding and head, to train again with queries."""

    samples: Floats
    groups: Ints
    decoder: NetworkWeights
    seed: int
    variant: str  # which must stand beside any figure, such as "preset fast"
    starts_again: bool  # with a new network, which no held-out score describes
