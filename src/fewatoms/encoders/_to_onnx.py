"""A PyTorch module as an ONNX graph."""

import logging
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import onnx
import torch

from fewatoms.encoders._graph import OPSET, messages
from fewatoms.errors import InputError

_NOTES = {"metadata_props", "doc_string", "value_info"}


def to_onnx(
    module: torch.nn.Module,
    examples: Sequence[torch.Tensor],
    free_axes: Sequence[Sequence[int]] = (),
    left_out: Collection[str] = (),
) -> onnx.ModelProto:
    """``free_axes`` may vary in length, for each input. Weights ``left_out`` become inputs."""
    shapes = torch.export.ShapesCollection()
    for example, axes in zip(examples, free_axes, strict=False):
        shapes[example] = dict.fromkeys(axes, torch.export.Dim.DYNAMIC)
    with _quiet():
        try:
            program = torch.onnx.export(
                module,
                tuple(examples),
                dynamic_shapes=shapes.dynamic_shapes(module, tuple(examples)),
                opset_version=OPSET,
                optimize=False,  # It would fold weights together before they are left out.
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise InputError("This encoder cannot be converted to ONNX. Choose another.") from error
        assert program is not None
        inner = program.model.graph
        for name in [name for name in inner.initializers if name in left_out]:
            inner.inputs.append(inner.initializers.pop(name))
            inner.inputs[-1].const_value = None
        program.optimize()
    graph: onnx.ModelProto = program.model_proto
    for part in messages(graph):  # The exporter's notes hold this machine's paths.
        for field in _NOTES & set(part.DESCRIPTOR.fields_by_name):
            part.ClearField(field)
    return graph


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter gives advice that a user can do nothing with."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
