"""A pretrained network as a model holds it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from fewatoms._arrays import Floats
from fewatoms._cache import PicklesFields
from fewatoms._device import find_accelerator
from fewatoms._threads import ForkSafeLock
from fewatoms.encoders.pretrained._runtime import Run, check_self_contained, runner
from fewatoms.encoders.pretrained._spec import COLOUR_FEATURES, EncoderSpec
from fewatoms.errors import InputError

_starting = ForkSafeLock()


@dataclass(frozen=True, eq=False, repr=False)
class PretrainedEncoder(PicklesFields):
    """Turns a photo into one row: ``width`` values for each view, then a colour histogram."""

    spec: EncoderSpec  # of a local folder, only its own name
    is_local: bool
    licence: str
    precision: str
    width: int
    graph: bytes  # ONNX

    def __post_init__(self) -> None:
        check_self_contained(self.graph)

    def __str__(self) -> str:
        views = f"{(count := len(self.spec.layout))} view{'s' * (count > 1)}"
        return f"{self.spec.name} ({views} at {self.spec.size} px, {self.precision})"

    @property
    def n_features(self) -> int:
        return self.spec.n_vectors * self.width + COLOUR_FEATURES

    @cached_property
    def run(self) -> Run:
        """Started by the first photo that needs it, which with a full cache is none."""
        with _starting:
            started: Run = vars(self).get("run") or runner(self.graph)
            vars(self)["run"] = started
        return started

    @cached_property
    def run_batch(self) -> Callable[[list[Floats]], Floats] | None:
        """What to use in place of ``run``, on an accelerator."""
        return None

    @cached_property
    def identity(self) -> bytes:
        """Equal for encoders that give equal vectors."""
        return hashlib.sha256(self.graph).digest()

    def mean_of_views(self, row: Floats) -> Floats:
        mean: Floats = row[:-COLOUR_FEATURES].reshape(-1, self.width).mean(axis=0)
        return mean

    def on(self, device: str, source: EncoderSpec | None = None) -> "PretrainedEncoder":
        """The same encoder on ``device``. A GPU runs the original weights, from ``source``."""
        if not (found := find_accelerator(device)):
            return self
        if source is None and (self.is_local or self.spec.folder):
            if device == "auto":
                return self
            raise InputError(
                f"The encoder {self.spec.name} came from a folder, and the model holds only its "
                "form for the CPU. Use --device cpu."
            )
        return self.in_pytorch(source or self.spec, str(found))

    def in_pytorch(self, source: EncoderSpec, device: str) -> "PretrainedEncoder":
        from fewatoms.encoders.pretrained._network import PhotoNetwork

        moved = replace(self)
        network = PhotoNetwork(source).to(device)
        vars(moved).update(run_batch=network.encode_batch, identity=self.identity + b"float32")
        return moved
