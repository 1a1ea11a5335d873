"""The one training loop, with its device, randomness, precision and loss history."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from fewatoms._arrays import Array, Shape
from fewatoms._runtime.device import find_device
from fewatoms._runtime.progress import track
from fewatoms.deep._orthogonal import OrthogonalMomentum
from fewatoms.encoders.learned import Layer, NetworkWeights
from fewatoms.encoders.learned._network import Network
from fewatoms.errors import InputError

LossHistory = dict[str, list[float]]

_WARM_UP = 0.1


@dataclass(frozen=True)
class Schedule:
    """Adam for some epochs."""

    epochs: int
    learning_rate: float
    one_cycle: bool = True  # a short rise, then a cosine to zero
    filter_rate: float = 0.0  # above 0, normalised filters take orthogonalised steps at this rate

    def scale(self, progress: float) -> float:
        if not self.one_cycle:
            return 1.0
        if progress < _WARM_UP:
            return progress / _WARM_UP
        return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2


def epochs_for(n_samples: int, epochs_at_1600: int, given: int | str = "auto") -> int:
    """``given``, or else such that steps grow as √n: a small set needs more passes."""
    if given != "auto":
        return int(given)
    return round(epochs_at_1600 * min(max(math.sqrt(1600 / n_samples), 1 / 4), 4))


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    # ATEN_CPU_CAPABILITY can keep PyTorch from using what the processor has.
    uses_avx512 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return uses_avx512 and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Trainer:
    """Draws every random number from its own generator on the CPU, whatever the device."""

    def __init__(self, seed: int, device: str, progress: bool | None, fast_math: bool) -> None:
        self.device = find_device(device)
        # With "auto", the solver sends only a large lasso to the GPU.
        self.lasso_device = "auto" if device in ("auto", "cuda") else "cpu"
        self.generator = torch.Generator().manual_seed(seed)
        self.history: LossHistory = {}
        self._progress = progress
        self.uses_bfloat16 = fast_math and _has_bfloat16(self.device)

    def mixed_precision(self, wanted: bool = True) -> torch.autocast:
        kind = "cuda" if self.device.type == "cuda" else "cpu"
        return torch.autocast(kind, torch.bfloat16, enabled=wanted and self.uses_bfloat16)

    def network(self, layers: Sequence[Layer], shape: Shape) -> Network:
        return Network(layers, shape, self.generator).to(self.device)

    def resume(self, weights: NetworkWeights) -> Network:
        return Network.thaw(weights, self.generator).to(self.device)

    def tensor(self, array: Array) -> Tensor:
        dtype = torch.float32 if array.dtype.kind == "f" else torch.int64
        return torch.tensor(array, dtype=dtype).to(self.device)

    def forward(self, network: Network, inputs: Tensor) -> Tensor:
        if inputs.ndim == 4:
            inputs = inputs.contiguous(memory_format=torch.channels_last)
        # In bfloat16, oneDNN gets the weights' gradient wrong for a stride over a single column.
        with self.mixed_precision(inputs.ndim == 4 and not network.strides_over_one_column):
            outputs: Tensor = network(inputs)
        return outputs.float()

    def infer(self, network: Network, inputs: Tensor) -> Tensor:
        """``forward`` on a whole data set, with the network frozen for the while."""
        network.eval()
        with torch.no_grad():
            outputs = torch.cat([self.forward(network, batch) for batch in inputs.split(200)])
        network.train()
        return outputs

    def uniform(self, *shape: int) -> Tensor:
        """From −1 to 1, on the CPU."""
        return 2 * torch.rand(shape, generator=self.generator) - 1

    def shuffled(self, n_rows: int, batch_size: int | None) -> Sequence[Tensor]:
        """An epoch's batches of row numbers, equal in size. None means all rows, in order."""
        if batch_size is None:
            return [torch.arange(n_rows)]
        order = torch.randperm(n_rows, generator=self.generator)
        return order.tensor_split(-(-n_rows // batch_size))

    def run(
        self,
        stage: str,
        schedule: Schedule,
        networks: Sequence[Network],
        start_epoch: Callable[[], Sequence[Tensor]],
        loss_of: Callable[[Tensor], Tensor],
        extra: Iterable[Tensor] = (),
        after_step: Callable[[], None] = lambda: None,
        after_epoch: Callable[[int], None] = lambda epochs_done: None,
    ) -> None:
        """Lower ``loss_of`` each batch that ``start_epoch`` gives, over networks and ``extra``."""
        parameters = [*(p for network in networks for p in network.parameters()), *extra]
        filters = [f for n in networks for f in n.normalised_filters() if schedule.filter_rate]
        orthogonal = OrthogonalMomentum(filters, self.uses_bfloat16)
        adam = torch.optim.Adam(
            [p for p in parameters if not any(p is f for f in filters)], fused=True
        )
        losses = self.history.setdefault(stage, [])
        for epoch in track(range(schedule.epochs), schedule.epochs, stage, self._progress):
            batches, total = start_epoch(), torch.zeros((), device=self.device)
            for step, rows in enumerate(batches):
                scale = schedule.scale((epoch + (step + 0.5) / len(batches)) / schedule.epochs)
                for parameter in parameters:
                    parameter.grad = None
                with torch.enable_grad():
                    loss = loss_of(rows)
                    loss.backward()
                adam.param_groups[0]["lr"] = scale * schedule.learning_rate
                adam.step()
                orthogonal.step(scale * schedule.filter_rate)
                after_step()
                total += loss.detach()
            losses.append(total.item() / len(batches))
            if not math.isfinite(losses[-1]):
                raise InputError(
                    f"The {stage} stage diverged in epoch {epoch + 1}. Lower the weights that you "
                    "set, or look for extreme values in the data."
                )
            after_epoch(epoch + 1)
