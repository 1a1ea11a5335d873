"""Running an ONNX graph on the CPU."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any

from fewatoms.errors import InputError

INPUT = "image"
# The part of ONNX's schema that leads to a node or a tensor: each message's fields, by number.
_OUTLINE = {
    "Model": {7: "Graph", 20: "TrainingInfo", 25: "Function"},
    "TrainingInfo": {1: "Graph", 2: "Graph"},
    "Function": {7: "Node", 11: "Attribute"},
    "Graph": {1: "Node", 5: "Tensor", 15: "SparseTensor"},
    "Node": {4: "op_type", 5: "Attribute", 7: "domain"},
    "Attribute": {
        5: "Tensor", 6: "Graph", 10: "Tensor", 11: "Graph", 22: "SparseTensor", 23: "SparseTensor"
    },
    "SparseTensor": {1: "Tensor", 2: "Tensor"},
    "Tensor": {13: "external_data", 14: "data_location"},
}  # fmt: skip


def start_session(graph: bytes) -> Any:
    """An ONNX Runtime session that works on its caller's thread."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is read on import.
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # On Windows, or if it was imported earlier.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every size of photo.
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its types share no other base.
        raise InputError(f"the model's encoder is damaged ({error})") from error


def check_self_contained(graph: bytes) -> None:
    """A graph can name files to read, as external data or through a vendor's operators."""
    for name, value in _details(_outline_class().FromString(graph)):
        if name == "external_data" or (name == "data_location" and value):
            raise ValueError("its encoder refers to another file")
        if name == "domain" and value:
            raise ValueError("its encoder uses operators outside the ONNX standard")
        if name == "op_type" and value in (b"Loop", b"Scan"):
            raise ValueError("its encoder has a loop")


@cache
def _outline_class() -> Any:
    """A parser for ``_OUTLINE``. Importing onnx for its own takes as long as a prediction."""
    from google.protobuf import descriptor_pb2, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="outline.proto")
    for kind, fields in _OUTLINE.items():
        message = file.message_type.add(name=kind)
        for number, held in fields.items():
            # As a list, a field shows every value that the file gives it.
            field = message.field.add(name=held, number=number, label="LABEL_REPEATED")
            if held in _OUTLINE:
                field.name, field.type, field.type_name = f"at{number}", field.TYPE_MESSAGE, held
            else:
                field.type = field.TYPE_INT64 if held == "data_location" else field.TYPE_BYTES
    return message_factory.GetMessages([file])["Model"]


def _details(message: Any) -> Iterator[tuple[str, Any]]:
    """The names and values of the plain fields, at any depth."""
    for field, values in message.ListFields():
        for value in values:
            yield from _details(value) if field.message_type else [(field.name, value)]
