"""The float graph for one look at a photo, from a backbone's graph and the shipped steps."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx
from safetensors.numpy import load_file

from fewatoms._arrays import Array, Floats
from fewatoms._runtime.device import require_torch
from fewatoms.encoders._graph import Graph
from fewatoms.encoders.pretrained._backbone_graph import POSITIONS, BackboneGraph
from fewatoms.encoders.pretrained._download import PINS, find_weights
from fewatoms.encoders.pretrained._runtime import INPUT, start_session
from fewatoms.encoders.pretrained._spec import (
    COLOUR_FEATURES,
    GRAPHS,
    USUAL_SIDE,
    EncoderSpec,
    whole_patches,
)
from fewatoms.encoders.pretrained._views import WHOLE

if TYPE_CHECKING:
    from fewatoms.encoders.pretrained.build._backbone import Backbone


def shipped_path(spec: EncoderSpec) -> Path:
    return GRAPHS / f"{spec.repository.removeprefix('timm/')}.onnx"


def is_shipped(spec: EncoderSpec, revision: str = "") -> bool:
    """Whether the backbone's graph comes with fewatoms. If not, only PyTorch can make it."""
    is_pinned = spec.repository in PINS and revision in ("", PINS[spec.repository][0])
    return is_pinned and not spec.folder and shipped_path(spec).exists()


def require_preparable(spec: EncoderSpec, revision: str = "") -> None:
    if not is_shipped(spec, revision):
        require_torch(f"The three dinov2 encoders and mobilenet are ready, but {spec.name}")


def open_backbone(spec: EncoderSpec, revision: str = "") -> BackboneGraph:
    """The network's graph with its weights, for the size that ``spec`` asks for."""
    if is_shipped(spec, revision):
        return _shipped_with(load_file(find_weights(spec.repository)[0]), spec)
    require_preparable(spec, revision)
    from fewatoms.encoders.pretrained.build._backbone import Backbone

    return graph_of(Backbone(spec, revision), spec)


def graph_of(backbone: "Backbone", spec: EncoderSpec) -> BackboneGraph:
    """The graph of a network that is loaded in PyTorch, with the weights that it has now."""
    from fewatoms.encoders.pretrained.build._export import export_backbone, weights_of

    weights = weights_of(backbone)
    if is_shipped(spec, backbone.revision):
        return _shipped_with(
            {name.removeprefix("network."): v for name, v in weights.items()}, spec
        )
    return export_backbone(backbone).filled(weights)


def _shipped_with(weights: dict[str, Array], spec: EncoderSpec) -> BackboneGraph:
    """A shipped graph takes any size, once a transformer's position embeddings are made to fit."""
    model = onnx.load(shipped_path(spec))
    facts = json.loads(model.doc_string)
    patch = facts.pop("patch")
    size = whole_patches(spec.size or USUAL_SIDE, patch)
    if POSITIONS in weights:
        weights[POSITIONS] = _resized(weights[POSITIONS][0], size // patch)[None]
    return BackboneGraph(model, size, **facts).filled(weights)


def _resized(positions: Floats, count: int) -> Floats:
    """The class token's embedding, and then those of ``count`` by ``count`` patches."""
    grid = positions[1:].reshape(math.isqrt(len(positions) - 1), -1, positions.shape[1])
    session = start_session((GRAPHS / "positions.onnx").read_bytes())
    inputs = zip(
        session.get_inputs(), (grid, np.arange(count, dtype=np.float32) + 0.5), strict=True
    )
    return np.vstack(
        [positions[0], *session.run(None, {each.name: value for each, value in inputs})]
    )


def compose(backbone: BackboneGraph) -> onnx.ModelProto:
    """From a (height, width, 3) photo in 0-1 and a view, to its vector."""
    graph, side = Graph(), backbone.size

    def step(name: str, *inputs: object) -> str:
        [output] = graph.include(name, onnx.load(GRAPHS / f"{name}.onnx"), *inputs)
        return output

    crop = step("view", INPUT, step("sides", INPUT), "view", "guide", np.arange(side) + 0.5)
    # A runtime that knows the crop's shape can plan the whole backbone beforehand.
    crop = graph.node("Reshape", crop, [1, 3, side, side])
    vector, attention, patches = graph.include("backbone", backbone.model, crop)
    inputs: dict[str, list[int | str]] = {
        INPUT: ["height", "width", 3],
        "view": [len(WHOLE.numbers)],
        "guide": [1, "m", "m"],
    }
    return graph.model(
        [
            onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s)
            for n, s in inputs.items()
        ],
        {
            "vector": (vector, [1, sum(backbone.parts)]),
            "attention": (attention, [1, "n", "n"]),
            "colour": (step("colour", crop), [COLOUR_FEATURES]),
            "patches": (patches, [1, "n", "n", "length"]),
        },
    )
