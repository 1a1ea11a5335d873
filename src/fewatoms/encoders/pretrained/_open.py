"""Getting a pretrained encoder: converted once, and from the cache ever after."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewatoms._runtime.cache import Cache
from fewatoms.data import content_hash
from fewatoms.encoders.pretrained._download import PINS, cached_weights
from fewatoms.encoders.pretrained._network import PretrainedNetwork
from fewatoms.encoders.pretrained._spec import GRAPHS, EncoderSpec

if TYPE_CHECKING:
    from fewatoms.encoders.pretrained._backbone_graph import BackboneGraph
    from fewatoms.encoders.pretrained.build._backbone import Backbone

_CONVERTED = Cache("encoders", max_bytes=2 * 2**30, n_folders=1)
# Raise this with any change to what the graph computes, or to which weights it may hold.
_RECIPE = 3


def open_pretrained(spec: EncoderSpec, notify: Callable[[str], None]) -> PretrainedNetwork:
    """The network that ``spec`` names, downloaded and prepared if this is its first use."""
    folder = spec.folder
    weights = _hash_of_files(folder) if folder else PINS.get(spec.repository)
    name = folder.resolve().name if folder else spec.name
    key = repr((_RECIPE, _hash_of_files(GRAPHS), weights, name, str(spec.size))).encode()
    if not (entry := _CONVERTED.get(key)):
        from fewatoms.encoders.pretrained._compose import open_backbone, require_preparable

        require_preparable(spec)
        notify(f"Preparing {name} for the CPU. This is done once.")
        facts, graph = _prepared(open_backbone(spec))
        entry = json.dumps(facts).encode() + b"\n" + graph
        if not folder or _hash_of_files(folder) == weights:  # It may have changed meanwhile.
            _CONVERTED.put(key, entry)
    header, _, graph = entry.partition(b"\n")
    facts = json.loads(header)
    spec, parts = replace(spec, name=name, size=facts.pop("size")), tuple(facts.pop("parts"))
    # Tiles give one vector, of the largest values and the smallest.
    width = sum(parts) * (2 if spec.tiles_a_side else 1)
    return PretrainedNetwork(
        spec, folder is not None, width=width, graph=graph, parts=parts, **facts
    )


def is_downloaded(spec: EncoderSpec) -> bool:
    return spec.folder is not None or cached_weights(spec.repository) is not None


def with_weights_of(
    backbone: "Backbone", network: PretrainedNetwork, spec: EncoderSpec
) -> PretrainedNetwork:
    """The ``network`` that ``spec`` names, after ``backbone`` has been adapted from it."""
    from fewatoms.encoders.pretrained._compose import graph_of

    facts, graph = _prepared(graph_of(backbone, spec))
    return replace(network, graph=graph, precision=facts["precision"], is_adapted=True)


def _prepared(backbone: "BackboneGraph") -> tuple[dict[str, Any], bytes]:
    """What there is to say of a network, and its graph for the CPU."""
    from fewatoms.encoders.pretrained._compose import compose
    from fewatoms.encoders.pretrained._quantise import choose_float_layers, quantised

    float_layers = backbone.float_layers
    if float_layers is None:
        float_layers = choose_float_layers(compose(backbone))
    model, precision = quantised(backbone.model, float_layers)
    graph = compose(backbone._replace(model=model)).SerializeToString()
    names = ("size", "parts", "licence", "repository", "revision")
    return {name: getattr(backbone, name) for name in names} | {"precision": precision}, graph


def _hash_of_files(folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    return hashlib.sha256(b"".join(map(content_hash, files))).hexdigest()
