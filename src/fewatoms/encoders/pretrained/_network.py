"""A pretrained network as a model holds it."""

import hashlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from fewatoms._arrays import Floats
from fewatoms._runtime.cache import PicklesFields
from fewatoms._runtime.device import find_accelerator
from fewatoms._runtime.threads import ForkSafeLock
from fewatoms.encoders.pretrained._probes import (
    MAX_INT8_ERROR,
    probe_vectors,
    probes,
    relative_error,
)
from fewatoms.encoders.pretrained._runtime import Run, check_self_contained, runner
from fewatoms.encoders.pretrained._spec import COLOUR_FEATURES, EncoderSpec
from fewatoms.errors import InputError

_starting = ForkSafeLock()
_MAX_FLOAT_ERROR = 0.002  # A GPU rounds its convolutions to 10 bits.


@dataclass(frozen=True, eq=False, repr=False)
class PretrainedNetwork(PicklesFields):
    """Turns a photo into one row: ``width`` values for each view, then a colour histogram."""

    spec: EncoderSpec  # of a local folder, only its own name
    is_local: bool
    licence: str
    precision: str
    width: int
    graph: bytes  # ONNX
    repository: str = ""  # of the original weights on huggingface.co, where that is known
    revision: str = ""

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

    def on(self, device: str, source: EncoderSpec | None = None) -> "PretrainedNetwork":
        """The same encoder on ``device``. A GPU runs the original weights, from ``source``.

        "auto" downloads nothing, and stays on the CPU if those weights cannot be had.
        """
        found = find_accelerator(device)
        if not found:
            return self
        try:
            return self.in_pytorch(source or self.original(), str(found), device != "auto")
        except InputError as error:
            if device != "auto":
                raise InputError(f"{error} Use --device cpu.") from error
            warnings.warn(f"{error} The photos are encoded on the CPU.", stacklevel=1)
            return self

    def in_pytorch(
        self, source: EncoderSpec, device: str, may_download: bool = True
    ) -> "PretrainedNetwork":
        from fewatoms.encoders.pretrained.build._backbone import Backbone
        from fewatoms.encoders.pretrained.build._batches import BatchRunner
        from fewatoms.encoders.pretrained.build._network import PhotoNetwork

        network = PhotoNetwork(Backbone(source, self.revision, may_download), source)
        run_batch = BatchRunner(network, device)
        self._require_same(run_batch(probes()))
        moved = replace(self)
        vars(moved).update(run_batch=run_batch, identity=self.identity + b"PyTorch, float32")
        return moved

    def float_graph(self) -> bytes:
        """The graph before it became int8, made again from the original weights."""
        from fewatoms.encoders.pretrained._compose import compose, open_backbone

        spec = self.original()
        graph: bytes = compose(open_backbone(spec, self.revision), spec).SerializeToString()
        self._require_same(probe_vectors(runner(graph)))
        return graph

    def original(self) -> EncoderSpec:
        """What names the weights that the graph was made from."""
        spec = replace(self.spec, name=self.repository or self.spec.name)
        if self.is_local or spec.folder:
            raise InputError(
                f"The encoder {self.spec.name} came from a folder, and the model holds only its "
                "form for the CPU."
            )
        return spec

    def _require_same(self, vectors: Floats) -> None:
        """Refuses a stand-in for the graph, unless it gave the ``probes`` the graph's vectors."""
        # Twice the limit leaves room for another processor's rounding.
        limit = 2 * MAX_INT8_ERROR if "int8" in self.precision else _MAX_FLOAT_ERROR
        if not relative_error(probe_vectors(self.run), vectors) <= limit:
            raise InputError(
                f"The weights found for {self.spec.name} give other vectors than the model's own "
                "encoder does."
            )
