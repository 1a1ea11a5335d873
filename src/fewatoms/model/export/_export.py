"""Putting an exported graph together."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx

from fewatoms._runtime.atomic import atomic_write, check_writable
from fewatoms._runtime.device import require_torch
from fewatoms._version import __version__
from fewatoms.data import VectorFormat
from fewatoms.encoders import Encoder, NetworkEncoder
from fewatoms.encoders._graph import Graph
from fewatoms.encoders.pretrained import SHORT_NAMES
from fewatoms.errors import InputError
from fewatoms.model._calibration import familiarity
from fewatoms.model._methods import METHODS
from fewatoms.model._reader import PhotoReader
from fewatoms.model.export._input import conformed, declared_input
from fewatoms.model.export._trace import Traced

if TYPE_CHECKING:
    from fewatoms.model._model import Model

_MAX_BYTES = 2**31 - 2**20


def export(model: "Model", path: Path, precision: str | None, notify: Callable[[str], None]) -> str:
    METHODS[model.method].require_export()
    if precision not in (None, "int8", "float"):
        raise InputError(f"The precision is int8 or float, not {precision!r}.")
    check_writable(path)
    graph, facts = Graph(), _facts(model)
    form = model.format
    if not isinstance(form, VectorFormat) and not model.record.is_wide:
        form = replace(form, intensity=None)
    declared = declared_input(form, model.record.is_grey)
    source = (
        declared.name
        if isinstance(form, VectorFormat)
        else conformed(graph, form, model.record.is_grey)
    )
    samples = _samples(graph, model, source, precision, facts)
    if precision == "int8" and "int8" not in facts["precision"]:
        notify("This model stays in float32: only a pretrained transformer gains from int8.")
    scores = model.head.scores(_encoded(graph, model.encoder, samples))
    results: dict[str, Any] = {
        "probabilities": model.calibration.probabilities(scores)[0],
        "familiarity": familiarity(scores)[0],
    }
    if sum(constant.ByteSize() for constant in graph.constants.values()) > _MAX_BYTES:
        raise InputError(
            "This model is over ONNX's 2 GB. Train with a smaller --image-size, or dpl."
        )
    whole = graph.model(declared, {name: (each.name, each.shape) for name, each in results.items()})
    whole.producer_name, whole.producer_version = "fewatoms", __version__
    onnx.helper.set_model_props(whole, facts)
    with atomic_write(path) as stream:
        stream.write(whole.SerializeToString())
    if "encoder_licence" in facts:
        notify(f"The encoder's licence, which the file names, is {facts['encoder_licence']}.")
    if model.holds_training_images:
        notify("The file holds its training samples: sharing it shares them.")
    tensor = declared.type.tensor_type
    sides = " x ".join(axis.dim_param or str(axis.dim_value) for axis in tensor.shape.dim)
    return f"'{declared.name}', {sides}, {onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)}"


def _facts(model: "Model") -> dict[str, str]:
    return {
        "classes": json.dumps(model.classes),
        "min_familiarity": json.dumps(model.calibration.min_familiarity),
        "min_probabilities": json.dumps(model.calibration.min_probabilities),
        "coverage": json.dumps(model.calibration.coverage),
        "method": model.method,
        "precision": "float32",
    }


def _samples(
    graph: Graph, model: "Model", source: str, precision: str | None, facts: dict[str, str]
) -> Any:
    """The reader's part. It adds what there is to say of a pretrained encoder to ``facts``."""
    reader = model.reader
    if not isinstance(reader, PhotoReader):
        samples: Any = Traced(graph, source, _example(reader.format.shape))[None]
        return _encoded(graph, reader.learned, samples) if reader.learned else samples
    pretrained, name = reader.pretrained, reader.pretrained.spec.name
    facts |= {"encoder": SHORT_NAMES.get(name, name), "encoder_licence": pretrained.licence}
    network = pretrained.graph
    if precision == "float" and pretrained.precision != "float32":
        try:
            network = pretrained.float_graph()
        except InputError as error:
            raise InputError(f"{error} Leave out --precision.") from error
    else:
        facts["precision"] = pretrained.precision
    [output] = graph.include("pretrained", onnx.load_from_string(network), source)
    row: Any = Traced(graph, output, _example((pretrained.n_features,)))
    return (row if reader.keeps_views else pretrained.mean_of_views(row))[None]


def _encoded(graph: Graph, encoder: Encoder, samples: Any) -> Any:
    if not isinstance(encoder, NetworkEncoder):
        return encoder.encode(samples)
    require_torch("Exporting a trained network")
    import torch

    from fewatoms.encoders._network import Network
    from fewatoms.encoders._to_onnx import to_onnx
    from fewatoms.encoders._warp import Averaged

    inputs: Any = encoder.input.planes(samples)
    network = Averaged(Network.thaw(encoder.weights, torch.Generator()), encoder.warps)
    network.eval().requires_grad_(False)
    example = torch.tensor(inputs.example, dtype=torch.float32).contiguous()
    [output] = graph.include(f"network_{len(graph.nodes)}", to_onnx(network, [example]), inputs)
    embeddings: Any = Traced(graph, output, network(example).numpy())
    return encoder.finish(embeddings, samples)


def _example(shape: tuple[int, ...]) -> Any:
    return np.random.default_rng(0).random(shape, np.float32)
