"""A PyTorch module as an ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import torch

from fewatoms.encoders.pretrained._runtime import OPSET, messages
from fewatoms.errors import InputError


def to_onnx(
    module: torch.nn.Module, example: torch.Tensor, name: str, free_axes: Any = None
) -> onnx.ModelProto:
    """From the input ``name`` to the output "vector"."""
    try:
        with quiet():
            program = torch.onnx.export(
                module,
                (example,),
                input_names=[name],
                output_names=["vector"],
                dynamic_shapes=free_axes and (free_axes,),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError("This encoder cannot be converted to ONNX. Choose another.") from error
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    for part in messages(graph):  # The exporter's notes hold this machine's paths.
        for field in {"metadata_props", "doc_string"} & set(part.DESCRIPTOR.fields_by_name):
            part.ClearField(field)
    return graph


@contextmanager
def quiet() -> Iterator[None]:
    """The exporter and the quantiser give advice that a user can do nothing with."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
