"""The model file: a zip of a JSON manifest, its arrays as safetensors, and any encoder as ONNX.

The manifest is the model's tree of dataclasses, each tagged with its ``kind``. Reading builds
only the kinds that the caller lists, so a file can name no code.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from fewatoms._atomic import atomic_write
from fewatoms._version import __version__
from fewatoms.errors import InputError

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2**32
_MANIFEST, _ARRAYS, _GRAPH = "manifest.json", "arrays.safetensors", "encoder.onnx"
_Stored = dict[str, Any]  # arrays by their place in the manifest, and the graph


def write_model(model: object, path: Path) -> None:
    arrays: _Stored = {}
    manifest = {"format": "fewatoms", "format_version": FORMAT_VERSION}
    manifest |= {"library_version": __version__, "model": _flatten(model, "model", arrays)}
    graph = {_GRAPH: arrays.pop(_GRAPH)} if _GRAPH in arrays else {}
    members = {
        _MANIFEST: json.dumps(manifest, indent=1, allow_nan=False).encode(),
        _ARRAYS: safetensors.numpy.save(arrays),
        **graph,
    }
    if (size := sum(map(len, members.values()))) > MAX_UNPACKED_BYTES:
        raise InputError(_too_large(path, size) + " Train with a smaller --image-size, or dpl.")
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so equal models make equal files.
            archive.writestr(zipfile.ZipInfo(name), content)


def read_model(path: Path, kinds: Mapping[str, type]) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(info.file_size for info in archive.infolist())) > MAX_UNPACKED_BYTES:
                raise InputError(_too_large(path, size))
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format {manifest['format_version']}, and fewatoms {__version__} "
                    f"reads up to format {FORMAT_VERSION}. Upgrade fewatoms."
                )
            arrays: _Stored = safetensors.numpy.load(archive.read(_ARRAYS))
            if _GRAPH in archive.namelist():
                arrays[_GRAPH] = archive.read(_GRAPH)
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
    except Exception as error:  # Three parsers, each with several types of its own.
        raise _damaged(path, error) from error
    try:
        return _rebuild(manifest["model"], arrays, kinds)
    except Exception as error:  # The parts check themselves, and may be given any JSON at all.
        raise _damaged(path, error) from error


def _too_large(path: Path, size: int) -> str:
    return f"{path} is {size / 2**30:.1f} GiB unpacked; the limit is {MAX_UNPACKED_BYTES >> 30}."


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path} is not a fewatoms model, or is damaged ({error}). Give a file written by "
        "'fewatoms train', or copy it again."
    )


def _flatten(value: Any, place: str, arrays: _Stored) -> Any:
    if isinstance(value, bytes):
        arrays[_GRAPH] = value
        return {"kind": "graph"}
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        return {"kind": "text", "values": value.tolist()}
    if isinstance(value, np.ndarray):
        arrays[place] = np.ascontiguousarray(value)  # safetensors scrambles any other order.
        return {"kind": "array", "name": place}
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"kind": type(value).__name__, **_flatten(parts, place, arrays)}
    if isinstance(value, dict):
        return {key: _flatten(item, f"{place}/{key}", arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_flatten(item, f"{place}/{index}", arrays) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(value: Any, arrays: _Stored, kinds: Mapping[str, type]) -> Any:
    if isinstance(value, list):
        return tuple(_rebuild(item, arrays, kinds) for item in value)
    if not isinstance(value, dict):
        return value
    if value.get("kind") == "graph":
        return arrays[_GRAPH]
    if value.get("kind") == "text":
        return np.array(value["values"], dtype=str)
    if value.get("kind") == "array":
        if not np.isfinite(array := arrays[value["name"]]).all():
            raise ValueError(f"{value['name']} is not finite")
        return array
    parts = {key: _rebuild(item, arrays, kinds) for key, item in value.items() if key != "kind"}
    return kinds[value["kind"]](**parts) if "kind" in value else parts
