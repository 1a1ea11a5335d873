"""Writes the ONNX graphs that let fewatoms prepare its usual encoders without PyTorch.

Run it after any change to encoders/pretrained/build/ or to a pinned revision. It needs the extra
`torch`, and downloads the weights of every network, or of those that it is given by name.
Choosing the layers that stay in float takes some minutes.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import onnx
import torch
from safetensors.numpy import load_file

from fewatoms.encoders._to_onnx import to_onnx
from fewatoms.encoders.pretrained import EncoderSpec
from fewatoms.encoders.pretrained._backbone_graph import POSITIONS
from fewatoms.encoders.pretrained._compose import compose, open_backbone, shipped_path
from fewatoms.encoders.pretrained._download import find_weights
from fewatoms.encoders.pretrained._quantise import choose_float_layers
from fewatoms.encoders.pretrained._spec import GRAPHS
from fewatoms.encoders.pretrained.build._backbone import Backbone
from fewatoms.encoders.pretrained.build._network import STEPS

NETWORKS = ("dinov2-small", "dinov2-base", "dinov2-large", "mobilenet")
# The shape of each input of each step. A name stands for a length that may vary.
INPUTS = {
    "sides": [("height", "width", 3)],
    "view": [("height", "width", 3), (2,), (8,), (1, "grid", "grid"), ("size",)],
    "colour": [(1, 3, "size", "size")],
    "positions": [("grid", "grid", "length"), ("size",)],
}
EXAMPLE = {"height": 97, "width": 131, "grid": 16, "size": 56, "length": 11}


class Step(torch.nn.Module):
    def __init__(self, function: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.function(*inputs)


class AnySize(torch.nn.Module):
    """A backbone that is given its position embeddings, if it has any, with the image."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        if backbone.attends:
            backbone.network.patch_embed.img_size = None  # It would refuse other sizes.

    def forward(self, image: torch.Tensor, pos_embed: torch.Tensor | None = None) -> Any:
        given = {} if pos_embed is None else {f"network.{POSITIONS}": pos_embed}
        return torch.func.functional_call(self.backbone, given, (image,))


def step_graph(name: str) -> onnx.ModelProto:
    shapes: list[Any] = INPUTS[name]
    examples = [torch.ones([EXAMPLE.get(axis, axis) for axis in shape]) for shape in shapes]
    free = [[i for i, axis in enumerate(shape) if axis in EXAMPLE] for shape in shapes]
    return to_onnx(Step(STEPS[name]).eval(), examples, free)


def renamed(model: onnx.ModelProto, names: dict[str, str]) -> onnx.ModelProto:
    """With other names for its inputs."""
    for each in model.graph.input:
        each.name = names.get(each.name, each.name)
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    return model


def write_backbone(spec: EncoderSpec) -> None:
    """Without the weights that the download holds. Its other facts are JSON in its doc string."""
    backbone = Backbone(spec)
    module, published = AnySize(backbone).eval(), load_file(find_weights(spec.repository)[0])
    examples = [torch.zeros(1, 3, backbone.size, backbone.size)]
    examples += [backbone.network.pos_embed.clone()] if backbone.attends else []
    keys = {f"backbone.network.{key}": key for key in published}
    model = renamed(to_onnx(module, examples, [[2, 3], [1]], left_out=keys), keys)
    names = ("patch", "parts", "licence", "repository", "revision")
    facts = {name: getattr(backbone, name) for name in names}

    def save() -> None:
        model.doc_string = json.dumps(facts)
        onnx.save(model, shipped_path(spec))

    save()
    facts["float_layers"] = choose_float_layers(compose(open_backbone(spec)))
    save()


def main() -> None:
    for name in INPUTS:
        onnx.save(step_graph(name), GRAPHS / f"{name}.onnx")
    for name in sys.argv[1:] or NETWORKS:
        write_backbone(EncoderSpec(name))


if __name__ == "__main__":
    main()
