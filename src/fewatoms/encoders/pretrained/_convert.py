"""A ``PhotoNetwork`` as an ONNX graph, in int8 as far as that is harmless."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch

from fewatoms._arrays import Floats
from fewatoms._threads import parallel_map
from fewatoms.encoders._to_onnx import quiet, to_onnx
from fewatoms.encoders.pretrained._network import PhotoNetwork
from fewatoms.encoders.pretrained._probes import MAX_INT8_ERROR, probes, relative_error
from fewatoms.encoders.pretrained._runtime import INPUT, runner
from fewatoms.errors import InputError

# The shares of the layers to try keeping in float, those with the most outlying inputs first.
_FLOAT_SHARES = (0, 0.04, 0.08, 0.16, 0.32)
_MAX_PARAMETERS = 400_000_000  # ONNX holds 2 GB.


def convert(network: PhotoNetwork) -> tuple[bytes, str]:
    """The graph, and its precision in words."""
    if sum(weight.numel() for weight in network.parameters()) > _MAX_PARAMETERS:
        raise InputError(
            f"This encoder has over {_MAX_PARAMETERS // 10**6} million parameters, which a model "
            "file cannot hold. Choose a smaller one."
        )
    images = probes()
    with quiet():
        exact = export(network)
        expected = _vectors(exact, images)
        layers = _weighted_products(exact)
        ranked = _by_outliers(exact, layers, images[0]) if layers else []
        for count in sorted({round(share * len(ranked)) for share in _FLOAT_SHARES if ranked}):
            graph = _quantised(
                exact, [node.name for name in ranked[count:] for node in layers[name]]
            )
            if relative_error(_vectors(graph, images), expected) <= MAX_INT8_ERROR:
                kept = f" with {count} of {len(ranked)} layers in float32" if count else ""
                return graph.SerializeToString(), f"int8{kept}"
    return exact.SerializeToString(), "float32"


def export(network: PhotoNetwork) -> onnx.ModelProto:
    """In float32."""
    any_size = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    graph = to_onnx(network, torch.zeros(97, 131, 3), INPUT, any_size)
    _fold_transposed_weights(graph.graph)
    return graph


def _fold_transposed_weights(graph: onnx.GraphProto) -> None:
    """The exporter leaves this undone for weights that are used twice, and int8 then skips them."""
    weights = {each.name: each for each in graph.initializer if len(each.dims) == 2}
    turns = [n for n in graph.node if n.op_type == "Transpose" and n.input[0] in weights]
    turned = {node.output[0]: node.input[0] for node in turns}
    for node in turns:
        graph.node.remove(node)
    for node in graph.node:
        node.input[:] = [f"{turned[name]}.T" if name in turned else name for name in node.input]
    in_use = {name for node in graph.node for name in node.input}
    for name in sorted(set(turned.values())):
        values = onnx.numpy_helper.to_array(weights[name])
        place = graph.initializer.add() if name in in_use else weights[name]
        place.CopyFrom(onnx.numpy_helper.from_array(values.T, f"{name}.T"))


def _vectors(graph: onnx.ModelProto, images: list[Floats]) -> Floats:
    return np.stack(parallel_map(runner(graph.SerializeToString()), images))


def _weighted_products(graph: onnx.ModelProto) -> dict[str, list[onnx.NodeProto]]:
    """Matrix products by the name of their weights. Small ones and convolutions gain nothing."""
    matrices = (each for each in graph.graph.initializer if len(each.dims) == 2)
    weights = {each.name for each in matrices if min(each.dims) >= 64}
    layers: dict[str, list[onnx.NodeProto]] = {}
    for node in graph.graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            layers.setdefault(node.input[1], []).append(node)
    return layers


def _by_outliers(
    graph: onnx.ModelProto, layers: dict[str, list[onnx.NodeProto]], probe: Floats
) -> list[str]:
    """One scale covers a layer's whole input, so a few huge values leave no steps for the rest."""
    from onnx.reference import ReferenceEvaluator

    inputs: Any = ReferenceEvaluator(graph).run(
        [n[0].input[0] for n in layers.values()], {INPUT: probe}
    )
    reach = [np.ptp(values) / (np.median(values.std(axis=-1)) + 1e-12) for values in inputs]
    return [name for _, name in sorted(zip(reach, layers, strict=True), reverse=True)]


def _quantised(graph: onnx.ModelProto, nodes: list[str]) -> onnx.ModelProto:
    from onnxruntime.quantization import quantize_dynamic

    with TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(graph, source)
        # Without the reduced range, sums overflow on processors that lack VNNI.
        quantize_dynamic(
            source, target, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_quantize=nodes
        )
        return onnx.load(target)
