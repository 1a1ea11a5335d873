"""A model's tree of dataclasses as JSON, each tagged with its ``kind``, and back.

Only the listed kinds are ever constructed, so a file can name no code.
"""

import math
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from fewatoms._arrays import Array, Floats, Ints
from fewatoms._runtime.memory import require_memory
from fewatoms.model.storage._kinds import KINDS

GRAPH = "encoder.onnx"
Stored = dict[str, Any]  # arrays by their place in the manifest, and the graph

_TAGS = {kind: tag for tag, kind in KINDS.items()}
_ARRAY_KINDS: dict[Any, str] = {Floats: "f", Ints: "iu", Array: "biufU"}


@cache
def saved_fields(kind: type) -> dict[str, Any]:
    """The names and types of the fields that a file holds of this part."""
    hints = get_type_hints(kind)
    return {
        each.name: hints[each.name] for each in fields(kind) if each.metadata.get("saved", True)
    }


def flatten(value: Any, place: str, arrays: Stored) -> Any:
    """A part as JSON. Its arrays and graph are put into ``arrays``."""
    if isinstance(value, bytes):
        arrays[GRAPH] = value
        return {"kind": "graph"}
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        return {"kind": "text", "values": value.tolist()}
    if isinstance(value, np.ndarray):
        arrays[place] = np.ascontiguousarray(value)  # safetensors scrambles any other order.
        return {"kind": "array", "name": place}
    if is_dataclass(value):
        tag = next(_TAGS[kind] for kind in type(value).__mro__ if kind in _TAGS)
        parts = {name: getattr(value, name) for name in saved_fields(KINDS[tag])}
        return {"kind": tag, **flatten(parts, place, arrays)}
    if isinstance(value, dict):
        return {key: flatten(item, f"{place}/{key}", arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [flatten(item, f"{place}/{index}", arrays) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def plain_tree(value: Any, place: str, arrays: Stored) -> Any:
    """The manifest with its arrays put in: dictionaries, tuples, arrays, bytes and scalars."""
    if isinstance(value, list):
        return tuple(plain_tree(item, f"{place}/{i}", arrays) for i, item in enumerate(value))
    if not isinstance(value, dict):
        return value
    if value.get("kind") == "graph":
        return arrays[GRAPH]
    if value.get("kind") == "text":
        longest = max(map(len, value["values"]), default=0)  # Every entry takes its room.
        require_memory(4 * longest * len(value["values"]), place, "Use a larger machine.")
        return np.array(value["values"], dtype=str).reshape(len(value["values"]))
    if value.get("kind") == "array":
        if value["name"] != place or not np.isfinite(arrays[place]).all():
            raise ValueError(f"{place} is another array, or is not finite")
        return arrays[place]
    return {key: plain_tree(item, f"{place}/{key}", arrays) for key, item in value.items()}


def construct(value: Any, place: str) -> Any:
    """A plain tree of the current format as the parts that it describes."""
    if isinstance(value, tuple):
        return tuple(construct(item, f"{place}/{index}") for index, item in enumerate(value))
    if not isinstance(value, dict):
        return value
    parts = {key: construct(item, f"{place}/{key}") for key, item in value.items() if key != "kind"}
    if "kind" not in value:
        return parts
    kind = KINDS[value["kind"]]
    hints = saved_fields(kind)
    for name, part in parts.items():
        if not _is_of_type(part, hints[name]):
            raise ValueError(f"{place}/{name} is of the wrong type")
    return kind(**parts)


def _is_of_type(value: Any, hint: Any) -> bool:
    origin, inner = get_origin(hint), get_args(hint)
    if hint in _ARRAY_KINDS:
        return isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS[hint]
    if origin in (Union, UnionType):
        return any(_is_of_type(value, option) for option in inner)
    if origin is Literal:
        return isinstance(value, str) and value in inner
    if origin is dict:
        return isinstance(value, dict) and all(_is_of_type(v, inner[1]) for v in value.values())
    if origin is tuple and isinstance(value, tuple):
        inner = inner[:1] * len(value) if inner[-1] is ... else inner
        return len(inner) == len(value) and all(map(_is_of_type, value, inner))
    if hint is float:
        return isinstance(value, int | float) and math.isfinite(value)
    return hint is Any or isinstance(value, origin or hint)
