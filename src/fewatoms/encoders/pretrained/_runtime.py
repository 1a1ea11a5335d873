"""Running an ONNX graph on the CPU."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

from fewatoms._arrays import Floats
from fewatoms.errors import InputError

# Read when the libraries load. Each would otherwise report to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

INPUT, OPSET = "image", 20
Run = Callable[[Floats], Floats]


def runner(graph: bytes) -> Run:
    """One photo a call, on the caller's thread.

    That is faster than sharing a photo between cores. And int8 takes its scale from all that a
    call is given, so in a batch a photo's vector would depend on its neighbours.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every size of photo.
    options.log_severity_level = 3
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its types share no other base.
        raise InputError(f"the model's encoder is damaged ({error})") from error
    return lambda image: session.run(None, {INPUT: image})[0]


def check_self_contained(graph: bytes) -> None:
    """A graph can name files to read, as external data or through a vendor's operators."""
    for part in messages(_onnx_schema().ModelProto.FromString(graph)):
        kind = part.DESCRIPTOR.name
        if kind == "TensorProto" and (part.external_data or part.data_location):
            raise ValueError("its encoder refers to another file")
        if kind == "NodeProto" and part.domain:
            raise ValueError("its encoder uses operators outside the ONNX standard")
        if kind == "NodeProto" and part.op_type in ("Loop", "Scan"):
            raise ValueError("its encoder has a loop")


@cache
def _onnx_schema() -> Any:
    """Just this module of onnx: importing the package takes as long as all of a prediction."""
    package: Any = find_spec("onnx")
    spec: Any = PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def messages(message: Any) -> Iterator[Any]:
    """A protocol buffer and all those inside it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from messages(inner)
