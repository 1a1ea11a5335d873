"""A ``Backbone``, as it was loaded or after training, as an ONNX graph."""

import torch

from fewatoms._arrays import Array
from fewatoms.encoders._to_onnx import to_onnx
from fewatoms.encoders.pretrained._backbone_graph import BackboneGraph
from fewatoms.encoders.pretrained.build._backbone import Backbone
from fewatoms.errors import InputError

_MAX_PARAMETERS = 400_000_000  # ONNX holds 2 GB.


def export_backbone(backbone: Backbone) -> BackboneGraph:
    """The graph for one image, yet to be filled with its weights."""
    if sum(weight.numel() for weight in backbone.parameters()) > _MAX_PARAMETERS:
        raise InputError(
            f"This encoder has over {_MAX_PARAMETERS // 10**6} million parameters, which a model "
            "file cannot hold. Choose a smaller one."
        )
    image = torch.zeros(1, 3, backbone.size, backbone.size)
    model = to_onnx(backbone.eval(), [image], left_out=weights_of(backbone))
    return BackboneGraph(
        model,
        backbone.size,
        backbone.parts,
        backbone.licence,
        backbone.repository,
        backbone.revision,
    )


def weights_of(backbone: Backbone) -> dict[str, Array]:
    """By their names in the graph."""
    return {name: value.numpy() for name, value in backbone.state_dict().items()}
