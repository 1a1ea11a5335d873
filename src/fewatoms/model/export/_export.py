"""Putting an exported graph together."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx

from fewatoms._methods import not_exportable
from fewatoms._runtime.atomic import atomic_write, check_writable
from fewatoms._version import __version__
from fewatoms.encoders._graph import Graph
from fewatoms.errors import InputError
from fewatoms.model._calibration import familiarity
from fewatoms.model._fitted import FittedModel
from fewatoms.model.export._input import conformed, declared_input, input_notes

_MAX_BYTES = 2**31 - 2**20


def export(
    model: FittedModel, path: Path, precision: str | None, notify: Callable[[str], None]
) -> str:
    """Writes the model as one ONNX graph, and returns its input, in words."""
    if not model.head.exports:
        raise not_exportable(model.method)
    if precision not in (None, "int8", "float"):
        raise InputError(f"The precision is int8 or float, not {precision!r}.")
    check_writable(path)
    graph, facts = Graph(), _facts(model)
    form, is_grey = model.format, model.record.is_grey
    if form.takes_images is False:
        source = declared_input(form, is_grey).name
    else:
        if not model.record.has_high_bit_depth:  # A graph takes one type: that of most images.
            form = replace(form, intensity=None)
        source = conformed(graph, form, is_grey)
    declared = declared_input(form, is_grey)
    samples, of_encoder = model.encoder.traced(graph, source, in_float=precision == "float")
    facts |= of_encoder
    if notes := input_notes(form):
        facts["input_notes"] = " ".join(notes)
        notify(facts["input_notes"])
    if precision == "int8" and "int8" not in facts["precision"]:
        notify("This model stays in float32: only a pretrained transformer gains from int8.")
    scores = model.head.scores(model.embedding.traced(samples) if model.embedding else samples)
    results: dict[str, Any] = {
        "probabilities": model.calibration.probabilities(scores)[0],
        "familiarity": familiarity(scores)[0],
    }
    if sum(constant.ByteSize() for constant in graph.constants.values()) > _MAX_BYTES:
        raise InputError(
            "This model is over ONNX's 2 GB. Train with a smaller --image-size, or dpl."
        )
    whole = graph.model(
        [declared], {name: (each.name, each.shape) for name, each in results.items()}
    )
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


def _facts(model: FittedModel) -> dict[str, str]:
    return {
        "classes": json.dumps(model.classes),
        "min_familiarity": json.dumps(model.calibration.min_familiarity),
        "min_probabilities": json.dumps(model.calibration.min_probabilities),
        "min_confidence": json.dumps(model.calibration.min_confidence),
        "max_error": json.dumps(model.calibration.max_error),
        "coverage": json.dumps(model.calibration.coverage),
        "method": model.method,
        "precision": "float32",
    }
