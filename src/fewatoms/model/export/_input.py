"""An exported graph's first part: from a decoded image of any size to what the reader gives."""

from typing import Any

import numpy as np
import onnx

from fewatoms.data import ImageFormat, PhotoFormat, VectorFormat, luminance
from fewatoms.encoders.pretrained import INPUT
from fewatoms.model._reader import Format
from fewatoms.model.export._trace import Graph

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
        sides, channels, wants_grey = [form.height, form.width], form.channels, form.channels == 1
    else:
        sides, channels, wants_grey = _reduced_sides(graph, form.min_side), 3, form.grey
    sizes = graph.node("Concat", [1, 1 if is_grey else 3], sides, axis=0)
    planes = graph.node("Unsqueeze", graph.node("Transpose", image, perm=[2, 0, 1]), [0])
    planes = graph.node("Resize", planes, "", "", sizes, **_RESIZE)
    image = graph.node("Transpose", graph.node("Squeeze", planes, [0]), perm=[1, 2, 0])
    black, white = (form.intensity.black, form.intensity.white) if form.intensity else (0, 255)
    image = graph.node("Div", graph.node("Sub", image, black), white - black)
    if wants_grey and not is_grey:
        image = graph.node("MatMul", image, luminance(np.eye(3)))
    return graph.node("Expand", image, [1, 1, channels])


def _reduced_sides(graph: Graph, min_side: int) -> Any:
    """By a whole factor, as ``PhotoFormat`` has it."""
    sides = graph.node("Shape", INPUT, end=2)
    factor = graph.node("Max", graph.node("Div", graph.node("ReduceMin", sides), [min_side]), [1])
    return graph.node("Div", graph.node("Add", sides, graph.node("Sub", factor, [1])), factor)
