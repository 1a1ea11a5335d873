"""Getting a pretrained encoder: converted once, and from the cache ever after."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path

from fewatoms._runtime.cache import Cache
from fewatoms.data import content_hash
from fewatoms.encoders.pretrained._download import PINS
from fewatoms.encoders.pretrained._network import PretrainedNetwork
from fewatoms.encoders.pretrained._spec import GRAPHS, EncoderSpec

_CONVERTED = Cache("encoders", max_bytes=2 * 2**30, n_folders=1)
# Raise this with any change to what the graph computes, or to which weights it may hold.
_RECIPE = 2


def open_pretrained(spec: EncoderSpec, notify: Callable[[str], None]) -> PretrainedNetwork:
    folder = spec.folder
    weights = _hash_of_files(folder) if folder else PINS.get(spec.repository)
    name = folder.resolve().name if folder else spec.name
    settings = map(str, astuple(replace(spec, name=name)))
    key = repr((_RECIPE, _hash_of_files(GRAPHS), weights, *settings)).encode()
    if not (entry := _CONVERTED.get(key)):
        from fewatoms.encoders.pretrained._compose import require_preparable

        require_preparable(spec)
        notify(f"Preparing {name} for the CPU. This is done once.")
        entry = _convert(spec)
        if not folder or _hash_of_files(folder) == weights:  # It may have changed meanwhile.
            _CONVERTED.put(key, entry)
    header, _, graph = entry.partition(b"\n")
    facts = json.loads(header)
    spec = replace(spec, name=name, size=facts.pop("size"))
    return PretrainedNetwork(spec, is_local=folder is not None, graph=graph, **facts)


def _convert(spec: EncoderSpec) -> bytes:
    from fewatoms.encoders.pretrained._compose import compose, open_backbone
    from fewatoms.encoders.pretrained._quantise import choose_float_layers, quantised

    backbone = open_backbone(spec)
    exact, float_layers = compose(backbone, spec), backbone.float_layers.get(str(len(spec.layout)))
    if float_layers is None:
        float_layers = choose_float_layers(exact)
    graph, precision = quantised(exact, float_layers)
    facts = {
        name: getattr(backbone, name) for name in ("size", "licence", "repository", "revision")
    }
    # Tiles give one vector, of the largest values and then the smallest.
    facts |= {"precision": precision, "width": backbone.width * (2 if spec.tiles_a_side else 1)}
    return json.dumps(facts).encode() + b"\n" + graph


def _hash_of_files(folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    return hashlib.sha256(b"".join(map(content_hash, files))).hexdigest()
