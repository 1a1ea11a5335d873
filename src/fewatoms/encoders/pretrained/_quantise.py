"""A float graph in int8, as far as that is harmless."""

from collections.abc import Collection
from copy import deepcopy

import numpy as np
import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

from fewatoms._arrays import Floats
from fewatoms._runtime.threads import parallel_map
from fewatoms.encoders.pretrained._looks import NO_GUIDE, look_inputs
from fewatoms.encoders.pretrained._probes import (
    MAX_INT8_ERROR,
    probes,
    relative_error,
)
from fewatoms.encoders.pretrained._runtime import start_session
from fewatoms.encoders.pretrained._views import WHOLE

# The shares of the layers to try keeping in float, those with the most outlying inputs first.
_FLOAT_SHARES = (0, 0.04, 0.08, 0.16, 0.32)
_STEPS = 64  # on each side of zero. With 127, sums overflow on processors that lack VNNI.


def choose_float_layers(exact: onnx.ModelProto) -> list[str]:
    """The fewest layers to keep in float for int8's error to be within its limit.

    ``exact`` is a composed graph. The layers go by the names that they have in its backbone.
    """
    if not _layers(exact):
        return []
    expected, ranked = _probe_vectors(exact.SerializeToString()), _by_outliers(exact)
    for count in sorted({round(share * len(ranked)) for share in _FLOAT_SHARES}):
        found = _probe_vectors(quantised(exact, ranked[:count])[0].SerializeToString())
        if relative_error(found, expected) <= MAX_INT8_ERROR:
            ranked = ranked[:count]
            break
    return [name.removeprefix("backbone/") for name in ranked]


def quantised(exact: onnx.ModelProto, float_layers: Collection[str]) -> tuple[onnx.ModelProto, str]:
    """The graph with its other layers in int8, and its precision in words.

    Each column of weights has its own scale, and a layer's input is scaled as it arrives.
    """
    layers = _layers(exact)
    chosen = set(layers) - set(float_layers)
    # Not a copy of the whole, whose float weights may take gigabytes.
    model = onnx.ModelProto(ir_version=exact.ir_version, opset_import=exact.opset_import)
    graph = model.graph
    graph.name = exact.graph.name
    graph.input.extend(exact.graph.input)
    graph.output.extend(exact.graph.output)
    for node in exact.graph.node:
        is_chosen = node.op_type == "MatMul" and node.input[1] in chosen
        graph.node.extend(_int8_product(*node.input, *node.output) if is_chosen else [node])
    still_read = {name for node in graph.node for name in node.input}
    for constant in exact.graph.initializer:
        if constant.name in chosen:
            graph.initializer.extend(_int8_weights(constant))
        if constant.name not in chosen or constant.name in still_read:
            graph.initializer.append(constant)
    kept = f" with {len(float_layers)} of {len(layers)} layers in float32" if float_layers else ""
    return model, f"int8{kept}" if chosen else "float32"


def _probe_vectors(graph: bytes) -> Floats:
    session = start_session(graph)

    def vector(image: Floats) -> Floats:
        return np.asarray(session.run(["vector"], look_inputs(image, WHOLE, NO_GUIDE))[0])

    return np.concatenate(parallel_map(vector, probes()))


def _int8_weights(matrix: onnx.TensorProto) -> list[onnx.TensorProto]:
    values = to_array(matrix)
    scales = np.maximum(np.abs(values).max(axis=0) / _STEPS, np.finfo(np.float32).tiny)
    steps = np.rint(values / scales).astype(np.int8)
    parts = {"steps": steps, "scale": scales, "zero": np.zeros(len(scales), np.int8)}
    return [from_array(part, f"{matrix.name}.{name}") for name, part in parts.items()]


def _int8_product(source: str, weights: str, output: str) -> list[onnx.NodeProto]:
    """The pattern that ONNX Runtime fuses into one kernel."""
    steps, scale, zero, scales, sums, floats = (f"{output}.{index}" for index in range(6))
    return [
        make_node("DynamicQuantizeLinear", [source], [steps, scale, zero]),
        make_node("Mul", [scale, f"{weights}.scale"], [scales]),
        make_node("MatMulInteger", [steps, f"{weights}.steps", zero, f"{weights}.zero"], [sums]),
        make_node("Cast", [sums], [floats], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [floats, scales], [output]),
    ]


def _layers(model: onnx.ModelProto) -> dict[str, str]:
    """Each product's first input, by its weights. Small ones and convolutions gain nothing."""
    matrices = (each for each in model.graph.initializer if len(each.dims) == 2)
    weights = {each.name for each in matrices if min(each.dims) >= 64}
    products = (node.input for node in reversed(model.graph.node) if node.op_type == "MatMul")
    return {matrix: source for source, matrix in products if matrix in weights}


def _by_outliers(model: onnx.ModelProto) -> list[str]:
    """One scale covers a layer's whole input, so a few huge values leave no steps for the rest."""
    layers, opened = _layers(model), deepcopy(model)
    opened.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, set(layers.values())))
    session = start_session(opened.SerializeToString())
    inputs = session.run(list(layers.values()), look_inputs(probes()[0], WHOLE, NO_GUIDE))
    reach = [np.ptp(values) / (np.median(values.std(axis=-1)) + 1e-12) for values in inputs]
    return [name for _, name in sorted(zip(reach, layers, strict=True), reverse=True)]
