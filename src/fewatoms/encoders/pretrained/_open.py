"""Getting a pretrained encoder: converted once, and from the cache ever after."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from fewatoms._cache import Cache
from fewatoms.data import content_hash
from fewatoms.encoders.pretrained._download import PINS
from fewatoms.encoders.pretrained._encoder import PretrainedEncoder
from fewatoms.encoders.pretrained._spec import COLOUR_FEATURES, EncoderSpec

_CONVERTED = Cache("encoders", max_bytes=2 * 2**30, n_folders=1)
# Raise this with any change to what the graph computes, or to which weights it may hold.
_RECIPE = 2


def open_pretrained(spec: EncoderSpec, notify: Callable[[str], None]) -> PretrainedEncoder:
    folder = spec.folder
    weights = _hash_of_files(folder) if folder else PINS.get(spec.repository)
    name = folder.resolve().name if folder else spec.name
    key = repr((_RECIPE, weights, *map(str, astuple(replace(spec, name=name))))).encode()
    if not (entry := _CONVERTED.get(key)):
        notify(f"Preparing {name} for the CPU. This is done once.")
        entry = _convert(spec)
        if not folder or _hash_of_files(folder) == weights:  # It may have changed meanwhile.
            _CONVERTED.put(key, entry)
    header, _, graph = entry.partition(b"\n")
    facts = json.loads(header)
    spec = replace(spec, name=name, size=facts.pop("size"))
    return PretrainedEncoder(spec, is_local=folder is not None, graph=graph, **facts)


def _convert(spec: EncoderSpec) -> bytes:
    import torch

    from fewatoms.encoders.pretrained._backbone import Backbone
    from fewatoms.encoders.pretrained._convert import convert
    from fewatoms.encoders.pretrained._network import PhotoNetwork

    network = PhotoNetwork(Backbone(spec), spec)
    length = len(network(torch.zeros(8, 8, 3)))
    graph, precision = convert(network)
    facts: dict[str, Any] = {
        "size": network.backbone.size,
        "licence": network.backbone.licence,
        "repository": network.backbone.repository,
        "revision": network.backbone.revision,
        "precision": precision,
        "width": (length - COLOUR_FEATURES) // spec.n_vectors,
    }
    return json.dumps(facts).encode() + b"\n" + graph


def _hash_of_files(folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    return hashlib.sha256(b"".join(map(content_hash, files))).hexdigest()
