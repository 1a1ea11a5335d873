"""An exported graph's first part: from a decoded image of any size to what the reader gives."""

from typing import Any

import numpy as np
import onnx

from fewatoms.data import ImageFormat, PhotoFormat, VectorFormat, luminance
from fewatoms.encoders._graph import Graph
from fewatoms.encoders.pretrained import INPUT
from fewatoms.model._reader import Format

# Pillow's bilinear rule.
_RESIZE: dict[str, Any] = {"mode": "linear", "antialias": 1, "exclude_outside": 1}


def declared_input(form: Format, is_grey: bool) -> onnx.ValueInfoProto:
    if isinstance(form, VectorFormat):
        return onnx.helper.make_tensor_value_info("vector", onnx.TensorProto.FLOAT, form.shape)
    kind = onnx.TensorProto.UINT8
    if wide := form.intensity:
        fits_16_bits = wide.black >= 0 and wide.white < 2**16
        kind = onnx.TensorProto.UINT16 if fits_16_bits else onnx.TensorProto.INT32
        kind = onnx.TensorProto.FLOAT if wide.is_float else kind
    return onnx.helper.make_tensor_value_info(INPUT, kind, ["height", "width", 1 if is_grey else 3])


def conformed(graph: Graph, form: ImageFormat | PhotoFormat, is_grey: bool) -> str:
    """What ``form`` makes of the input: (height, width, channels) in 0-1."""
    image = graph.node("Cast", INPUT, to=onnx.TensorProto.FLOAT)
    if isinstance(form, ImageFormat):
        channels, wants_grey = form.channels, form.channels == 1
        image = _resized(graph, image, [1, 1 if is_grey else 3, form.height, form.width])
    else:
        channels, wants_grey = 3, form.grey
        image = _reduced(graph, image, form.min_side)
        if not form.intensity:  # Pillow rounds 8-bit images, and int8 amplifies any difference.
            image = graph.node("Floor", graph.node("Add", image, 0.5))
    black, white = (form.intensity.black, form.intensity.white) if form.intensity else (0, 255)
    image = graph.node("Div", graph.node("Sub", image, black), white - black)
    if wants_grey and not is_grey:
        image = graph.node("MatMul", image, luminance(np.eye(3)))
    return graph.node("Expand", image, [1, 1, channels])


def _resized(graph: Graph, image: str, sizes: list[int]) -> str:
    planes = graph.node("Unsqueeze", graph.node("Transpose", image, perm=[2, 0, 1]), [0])
    planes = graph.node("Resize", planes, "", "", sizes, **_RESIZE)
    return graph.node("Transpose", graph.node("Squeeze", planes, [0]), perm=[1, 2, 0])


def _reduced(graph: Graph, image: str, min_side: int) -> str:
    """By a whole factor, to the mean of each square, as ``PhotoFormat`` does."""
    node = graph.node
    height, width = (node("Shape", image, start=axis, end=axis + 1) for axis in (0, 1))
    factor = node("Max", node("Div", node("Min", height, width), [min_side]), [1])
    below, beside = (node("Mod", node("Neg", side), factor) for side in (height, width))
    padded = node("Pad", image, node("Concat", [0, 0, 0], below, beside, [0], axis=0), mode="edge")
    rows, columns = (
        node("Div", node("Add", *pair), factor) for pair in ((height, below), (width, beside))
    )
    squares = node("Reshape", padded, node("Concat", rows, factor, columns, factor, [-1], axis=0))
    return node("ReduceMean", node("ReduceMean", squares, [1], keepdims=0), [2], keepdims=0)
