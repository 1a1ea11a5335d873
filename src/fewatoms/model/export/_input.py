"""An exported graph's first part: from a decoded image of any size to what the reader gives."""

from typing import Any

import numpy as np
import onnx

from fewatoms.data import Format, ImageFormat, PhotoFormat, VectorFormat, luminance
from fewatoms.data._bands import HUGE, NO_DATA
from fewatoms.data._channels import Choice, Layout, saved_choice
from fewatoms.data._intensity import limits
from fewatoms.data._strips import MAX_REDUCED_SIDE
from fewatoms.encoders._graph import Graph
from fewatoms.encoders.pretrained import INPUT

# Pillow's bilinear rule.
_RESIZE: dict[str, Any] = {"mode": "linear", "antialias": 1, "exclude_outside": 1}


def declared_input(form: Format, is_grey: bool) -> onnx.ValueInfoProto:
    if isinstance(form, VectorFormat):
        return onnx.helper.make_tensor_value_info("vector", onnx.TensorProto.FLOAT, form.shape)
    kind = onnx.TensorProto.UINT8
    if intensity := form.intensity:
        is_signed = intensity.black < 0 or intensity.has_negatives
        fits_16_bits = not is_signed and intensity.white < 2**16
        kind = onnx.TensorProto.UINT16 if fits_16_bits else onnx.TensorProto.INT32
        kind = onnx.TensorProto.FLOAT if intensity.is_float else kind
    channels = "channels" if _chosen_channels(form) else 1 if is_grey else 3
    return onnx.helper.make_tensor_value_info(INPUT, kind, ["height", "width", channels])


def input_notes(form: Format) -> list[str]:
    """What the caller must know of the input, beyond its shape and type."""
    if isinstance(form, VectorFormat):
        return []
    choice, notes = saved_choice(form.choice) or Choice(), []
    if choice.plane:
        [plane] = Choice(plane=choice.plane).in_words()
        notes.append(f"Give it {plane}, and not the stack.")
    if choice.numbers:
        [channels] = Choice(choice.numbers).in_words()
        notes.append(f"Give it all of an image's channels, on the last axis. It takes {channels}.")
    if form.intensity:
        values = form.intensity.in_words(len(choice.numbers) or 3)
        notes.append(f"Do not scale the image: the graph does, and expects {values}.")
    return notes


def conformed(graph: Graph, form: ImageFormat | PhotoFormat, is_grey: bool) -> str:
    """What ``form`` makes of the input: (height, width, channels) in 0-1."""
    image = graph.node("Cast", INPUT, to=onnx.TensorProto.FLOAT)
    if chosen := _chosen_channels(form):
        image, is_grey = graph.node("Gather", image, chosen, axis=2), len(chosen) == 1
    black, white = 0.0, 255.0
    if intensity := form.intensity:
        black, white = (intensity.black, intensity.white) if is_grey else intensity.colour_range
        if form.choice is not None:  # Format 1 left every value as it was.
            image = _within_limits(graph, image, black, white, intensity.typical)
    if isinstance(form, ImageFormat):
        channels, wants_grey = form.channels, form.channels == 1
        image = _resized(graph, image, [1, 1 if is_grey else 3, form.height, form.width])
    else:
        channels, wants_grey = 3, form.grey
        image = _reduced(graph, image, form.min_side)
        if not intensity:  # Pillow rounds 8-bit images, and int8 amplifies any difference.
            image = graph.node("Floor", graph.node("Add", image, 0.5))
    image = graph.node("Div", graph.node("Sub", image, black), white - black)
    if wants_grey and not is_grey:
        image = graph.node("MatMul", image, luminance(np.eye(3)))
    return graph.node("Expand", image, [1, 1, channels])


def _chosen_channels(form: ImageFormat | PhotoFormat) -> list[int]:
    """The input's channels that become grey, or red, green and blue. Empty if none was chosen."""
    choice = saved_choice(form.choice) or Choice()
    return Layout(max(choice.numbers)).channels(choice) if choice.numbers else []


def _within_limits(graph: Graph, image: str, black: Any, white: Any, typical: float) -> str:
    """No-data filled and other values clipped, as ``Levels`` does."""
    node = graph.node
    black, white = np.array([black, white], np.float32)
    bottom, top = limits(black, white)
    is_marker = node("Greater", node("Abs", image), HUGE)
    for value in NO_DATA:
        is_marker = node("Or", is_marker, node("Equal", image, float(value)))
    is_outside = node("Or", node("Less", image, black), node("Greater", image, white))
    is_void = node("And", node("Less", image, bottom), node("LessOrEqual", image, 0.0))
    is_no_data = node("Or", node("And", is_marker, is_outside), is_void)
    clipped = node("Min", node("Max", image, bottom), top)
    return node("Where", is_no_data, black + typical * (white - black), clipped)


def _resized(graph: Graph, image: str, sizes: list[int]) -> str:
    planes = graph.node("Unsqueeze", graph.node("Transpose", image, perm=[2, 0, 1]), [0])
    planes = graph.node("Resize", planes, "", "", sizes, **_RESIZE)
    return graph.node("Transpose", graph.node("Squeeze", planes, [0]), perm=[1, 2, 0])


def _reduced(graph: Graph, image: str, min_side: int) -> str:
    """By whole factors, to the mean of each block, as ``PhotoFormat`` does."""
    node = graph.node
    sides = node("Shape", image, end=2)
    factor = node("Max", node("Div", node("ReduceMin", sides), [min_side]), [1])
    to_fit = node("Div", node("Add", sides, [MAX_REDUCED_SIDE - 1]), [MAX_REDUCED_SIDE])
    factors = node("Max", factor, to_fit)
    missing = node("Mod", node("Neg", sides), factors)
    padded = node("Pad", image, node("Concat", [0, 0, 0], missing, [0], axis=0))
    shape, counts = [], []
    for axis in (0, 1):
        side, step = (node("Gather", each, [axis]) for each in (sides, factors))
        starts = node("Range", *(node("Squeeze", each) for each in ([0], side, step)))
        shape += [node("Shape", starts), step]
        counts.append(node("Min", node("Sub", side, starts), step))  # The last block may be short.
    blocks = node("Reshape", padded, node("Concat", *shape, [-1], axis=0))
    sums = node("ReduceSum", node("ReduceSum", blocks, [1], keepdims=0), [2], keepdims=0)
    count = node("Mul", node("Unsqueeze", counts[0], [1, 2]), node("Unsqueeze", counts[1], [1]))
    return node("Div", sums, node("Cast", count, to=onnx.TensorProto.FLOAT))
