"""Writes the ONNX graphs that let fewatoms prepare its usual encoders without PyTorch.

Run it after any change to encoders/pretrained/build/ or to a pinned revision. It needs the extra
`torch`, and downloads the weights of the three networks. Choosing the layers that stay in float
takes some minutes.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import torch
from safetensors.numpy import load_file

from fewatoms.encoders._to_onnx import to_onnx
from fewatoms.encoders.pretrained import EncoderSpec
from fewatoms.encoders.pretrained._compose import compose, shipped_path
from fewatoms.encoders.pretrained._download import find_weights
from fewatoms.encoders.pretrained._quantise import choose_float_layers
from fewatoms.encoders.pretrained._spec import GRAPHS
from fewatoms.encoders.pretrained.build._backbone import Backbone
from fewatoms.encoders.pretrained.build._export import export_backbone, weights_of
from fewatoms.encoders.pretrained.build._network import STEPS

NETWORKS = ("dinov2-small", "dinov2-base", "mobilenet")
VIEWS = (1, 2, 3, 4, "tiles", "tiles3", "tiles4")
# The shape of each input of each step. A name stands for a length that may vary.
INPUTS = {
    "sides": [("height", "width", 3)],
    "extents": [(2,), (), ()],
    "subject": [(1, "grid", "grid"), (2,), (2,)],
    "crop": [("height", "width", 3), (2,), (2,), (2,), ("size",), ("size",)],
    "extremes": [("views", "length")],
    "with_colour": [("views", "length"), (1, 3, "size", "size")],
}
EXAMPLE = {"height": 97, "width": 131, "grid": 16, "size": 56, "views": 5, "length": 11}


class Step(torch.nn.Module):
    def __init__(self, function: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.function(*inputs)


def step_graph(name: str) -> onnx.ModelProto:
    shapes: list[Any] = INPUTS[name]
    examples = [torch.ones([EXAMPLE.get(axis, axis) for axis in shape]) for shape in shapes]
    free = [[i for i, axis in enumerate(shape) if axis in EXAMPLE] for shape in shapes]
    return to_onnx(Step(STEPS[name]).eval(), examples, free)


def backbone_graph(spec: EncoderSpec) -> onnx.ModelProto:
    """Without the weights that the download holds. Its other facts are JSON in its doc string."""
    backbone = Backbone(spec)
    weights, published = weights_of(backbone), load_file(find_weights(spec.repository)[0])
    graph = export_backbone(backbone)
    filled, layouts = graph.filled(weights), [replace(spec, views=views) for views in VIEWS]
    float_layers = {
        str(len(each.layout)): choose_float_layers(compose(filled, each)) for each in layouts
    }
    keys = {name: name.removeprefix("network.") for name in weights}
    own = {n: v for n, v in weights.items() if not np.array_equal(v, published.get(keys[n]))}
    facts = graph.filled(own)._replace(float_layers=float_layers)._asdict()
    model = facts.pop("model")
    for each in model.graph.input[1:]:
        each.name = keys[each.name]
    for node in model.graph.node:
        node.input[:] = [name if name in own else keys.get(name, name) for name in node.input]
    model.doc_string = json.dumps(facts)
    return model


def main() -> None:
    for name in INPUTS:
        onnx.save(step_graph(name), GRAPHS / f"{name}.onnx")
    for spec in map(EncoderSpec, NETWORKS):
        onnx.save(backbone_graph(spec), shipped_path(spec))


if __name__ == "__main__":
    main()
