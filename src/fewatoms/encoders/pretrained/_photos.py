"""The encoder for photos, which keeps their vectors in the cache."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fewatoms._arrays import Floats, Shape
from fewatoms._runtime.cache import Cache
from fewatoms.data import (
    SKETCH_LENGTH,
    PhotoFormat,
    Samples,
    content_hash,
    held_in_memory,
    read_each,
    sketch,
)
from fewatoms.encoders._base import Encoded, Encoder, Known
from fewatoms.encoders.pretrained._network import PretrainedNetwork
from fewatoms.encoders.pretrained._spec import SHORT_NAMES, EncoderSpec
from fewatoms.errors import InputError

if TYPE_CHECKING:
    from fewatoms.encoders._graph import Graph

_VECTORS = Cache("vectors", max_bytes=2**30, n_folders=256)
# Raise this with any change to how a photo is decoded or sketched.
_READING = 4


@dataclass(frozen=True, eq=False, repr=False)
class PretrainedEncoder(Encoder):
    """Photos as a pretrained network's vectors. Each thread holds one photo at a time."""

    format: PhotoFormat
    network: PretrainedNetwork
    keeps_views: bool  # and colour; otherwise a sample is the mean of the views
    # What training was given, which may name a folder with the weights that a GPU needs.
    original: EncoderSpec | None = field(default=None, metadata={"saved": False})

    reads_photos = True
    chunk_size = 64

    def __str__(self) -> str:
        averaged = ", averaged" if self.network.spec.n_vectors > 1 else ""
        return f"{self.network}{' and colour' if self.keeps_views else averaged}"

    @property
    def sample_shape(self) -> Shape:
        return (self.network.n_features if self.keeps_views else self.network.width,)

    @property
    def network_name(self) -> str:
        return self.network.spec.name

    @property
    def licence(self) -> str:
        return self.network.licence

    def scene_vectors(self, samples: Floats) -> Floats:
        return samples[:, : self.network.width]

    def on(self, device: str) -> Self:
        return replace(self, network=self.network.on(device, self.original))

    def fingerprint(self, sample: Any) -> int | None:
        with suppress(InputError):
            return _shortened(content_hash(sample))
        return None

    def load(
        self, inputs: Samples, progress: bool | None = False, known: Known | None = None
    ) -> Encoded:
        """Encodes only the photos that are neither ``known`` nor in the cache."""
        vectors = np.zeros((len(inputs), *self.sample_shape), np.float32)
        prints = np.zeros(len(inputs), "<u8")
        sketches = np.zeros((len(inputs), SKETCH_LENGTH), np.uint8)
        preprocessing = self.network.identity + repr((_READING, self.format)).encode()

        waiting: list[tuple[int, bytes | None, Floats]] = []  # for an accelerator

        def load(row: int) -> None:
            is_file = isinstance(inputs[row], str | os.PathLike)
            source = held_in_memory(inputs[row]) if is_file else inputs[row]
            content = content_hash(source)
            prints[row] = fingerprint = _shortened(content)
            # An image that was passed in memory, as an upload is, must leave no trace on disk.
            key = preprocessing + content if is_file else None
            if found := (known or {}).get(fingerprint):
                vectors[row], own = found
                if len(own) != SKETCH_LENGTH:
                    own = sketch(self.format.read(source)[None], is_photo=True)
                sketches[row] = own
                return
            if key and (entry := _VECTORS.get(key)):
                sketches[row] = np.frombuffer(entry[:SKETCH_LENGTH], np.uint8)
                take(row, np.frombuffer(entry[SKETCH_LENGTH:], "<f4"))
                return
            image = self.format.read(source)
            if isinstance(source, str | os.PathLike) and content_hash(source) != content:
                raise InputError("it changed while it was being read")
            sketches[row] = sketch(image[None], is_photo=True)
            if self.network.run_batch:
                waiting.append((row, key, image))
            else:
                keep(row, key, self.network.run(image))

        def encode_waiting() -> None:
            if waiting and (run_batch := self.network.run_batch):
                found = run_batch([image for *_, image in waiting])
                for (row, key, _), vector in zip(waiting, found, strict=True):
                    keep(row, key, vector)
                waiting.clear()

        def keep(row: int, key: bytes | None, vector: Floats) -> None:
            if key:
                _VECTORS.put(key, sketches[row].tobytes() + vector.astype("<f4").tobytes())
            take(row, vector)

        def take(row: int, vector: Floats) -> None:
            vectors[row] = vector if self.keeps_views else self.network.mean_of_views(vector)

        _, failures = read_each(load, len(inputs), "Encoding photos", progress, encode_waiting)
        return Encoded(vectors, failures, prints, sketches)

    def traced(self, graph: "Graph", source: str, in_float: bool) -> tuple[Any, dict[str, str]]:
        import onnx

        from fewatoms.encoders._trace import Traced

        network, name = self.network, self.network_name
        content, precision = network.graph, network.precision
        if in_float and precision != "float32":
            try:
                content, precision = network.float_graph(), "float32"
            except InputError as error:
                raise InputError(f"{error} Leave out --precision.") from error
        [output] = graph.include("pretrained", onnx.load_from_string(content), source)
        row: Any = Traced.of_shape(graph, output, (network.n_features,))
        facts = {"encoder": SHORT_NAMES.get(name, name), "encoder_licence": self.licence}
        sample = row if self.keeps_views else network.mean_of_views(row)
        return sample[None], facts | {"precision": precision}


def _shortened(content: bytes) -> int:
    return int.from_bytes(content[:8], "little")
