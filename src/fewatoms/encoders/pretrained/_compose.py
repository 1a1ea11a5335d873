"""A photo encoder's float graph, put together from a backbone's graph and the shipped steps."""

import json
from pathlib import Path
from typing import Any

import onnx
from safetensors.numpy import load_file

from fewatoms._runtime.device import require_torch
from fewatoms.encoders._graph import Graph
from fewatoms.encoders.pretrained._backbone_graph import BackboneGraph
from fewatoms.encoders.pretrained._download import PINS, find_weights
from fewatoms.encoders.pretrained._recipe import photo_vector
from fewatoms.encoders.pretrained._runtime import INPUT
from fewatoms.encoders.pretrained._spec import COLOUR_FEATURES, GRAPHS, USUAL_SIDE, EncoderSpec


def shipped_path(spec: EncoderSpec) -> Path:
    return GRAPHS / f"{spec.repository.removeprefix('timm/')}.onnx"


def is_shipped(spec: EncoderSpec, revision: str = "") -> bool:
    """Whether the backbone's graph comes with fewatoms. If not, only PyTorch can make it."""
    is_pinned = spec.repository in PINS and revision in ("", PINS[spec.repository][0])
    is_usual = not spec.folder and spec.size in (None, USUAL_SIDE)
    return is_pinned and is_usual and shipped_path(spec).exists()


def require_preparable(spec: EncoderSpec, revision: str = "") -> None:
    if not is_shipped(spec, revision):
        at = f" at {spec.size} pixels" if spec.size else ""
        require_torch(
            f"dinov2-small, dinov2-base and mobilenet are ready at {USUAL_SIDE} pixels, but the "
            f"encoder {spec.name}{at}"
        )


def open_backbone(spec: EncoderSpec, revision: str = "") -> BackboneGraph:
    """With its weights."""
    if is_shipped(spec, revision):
        model = onnx.load(shipped_path(spec))
        weights = load_file(find_weights(spec.repository)[0])
        return BackboneGraph(model, **json.loads(model.doc_string)).filled(weights)
    require_preparable(spec, revision)
    from fewatoms.encoders.pretrained.build._backbone import Backbone
    from fewatoms.encoders.pretrained.build._export import export_backbone, weights_of

    backbone = Backbone(spec, revision)
    return export_backbone(backbone).filled(weights_of(backbone))


def compose(backbone: BackboneGraph, spec: EncoderSpec) -> onnx.ModelProto:
    """From a (height, width, 3) photo in 0-1 to its row, for the views of ``spec``."""
    graph, side = Graph(), backbone.size

    def step(name: str, *inputs: Any) -> Any:
        if name == "join":
            return graph.node("Concat", *inputs, axis=0)
        if name == "backbone":
            vectors, *attention = graph.include(name, backbone.model, *inputs)
            return vectors, attention[0] if attention else None
        [output] = graph.include(name, onnx.load(GRAPHS / f"{name}.onnx"), *inputs)
        # A runtime that knows a crop's shape can plan the whole backbone beforehand.
        return graph.node("Reshape", output, [1, 3, side, side]) if name == "crop" else output

    row = photo_vector(step, INPUT, step("sides", INPUT), spec, side)
    length = (2 if spec.tiles_a_side else spec.n_vectors) * backbone.width + COLOUR_FEATURES
    image = onnx.helper.make_tensor_value_info(
        INPUT, onnx.TensorProto.FLOAT, ["height", "width", 3]
    )
    return graph.model(image, {"vector": (row, [length])})
