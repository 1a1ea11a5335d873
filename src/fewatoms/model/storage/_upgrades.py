"""Bringing the plain tree of an older file up to the current format, one version at a time.

A step knows the two formats and none of our classes, so it keeps working as those change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fewatoms.data import hashed_groups, number_bursts

Tree = dict[str, Any]


_TAGS_OF_1 = {
    "Roster": "TrainingSamples",
    "TransductionKit": "TransductionState",
    "PlainReader": "PlainEncoder",
    "PhotoReader": "PretrainedEncoder",
    "PretrainedEncoder": "PretrainedNetwork",
    "PixelEncoder": "PixelFeatures",
    "EdgeEncoder": "EdgeFeatures",
    "NetworkEncoder": "NetworkFeatures",
}
_FIELDS_OF_1 = {
    "Model": {"reader": "encoder", "encoder": "embedding", "kit": "transduction"},
    "TrainingRecord": {"roster": "samples", "is_wide": "has_high_bit_depth"},
    "Estimate": {"single_sittings": "single_sessions"},
    "PlainReader": {"learned": "features"},
    "PhotoReader": {"pretrained": "network"},
    "CodedHead": {"front": "first_layers"},
    "SupportedPairHead": {"machine": "svm"},
    "KernelLassoHead": {"training_rows": "samples"},
}


def _from_1(model: Tree) -> None:
    _rename(model, _TAGS_OF_1, _FIELDS_OF_1)
    # Flattening was a step after every encoder. It is now the features of the one for images.
    if model["embedding"]["kind"] == "PixelFeatures":
        pixels, encoder, model["embedding"] = model["embedding"], model["encoder"], None
        if encoder["format"]["kind"] == "ImageFormat" and not encoder.get("features"):
            encoder["features"] = pixels
    if state := model["transduction"]:
        preset = model["params"].get("preset")
        state["variant"] = f"preset {preset}" if preset else "the paper's network"
        state["starts_again"] = preset != "fast"
    samples = model["record"]["samples"]
    samples["stated_groups"] = hashed_groups(samples["stated_groups"])
    samples["bursts"] = number_bursts(samples.pop("times"), samples["labels"])
    samples["is_picked"] = samples["is_answer"] = np.zeros(len(samples["labels"]), bool)
    samples["batches"] = np.full(len(samples["labels"]), -1)  # Unknown.
    samples["signatures"] = {
        "kind": "Signatures",
        "fingerprints": samples.pop("fingerprints"),
        "sketches": samples.pop("sketches"),
    }


def _rename(part: Any, tags: dict[str, str], fields: dict[str, dict[str, str]]) -> None:
    """Gives this part and those inside it their new tags and field names."""
    if not (isinstance(part, dict) and "kind" in part):
        return
    new_names, old = fields.get(part["kind"], {}), dict(part)
    part.clear()
    for name, value in old.items():
        _rename(value, tags, fields)
        part[new_names.get(name, name)] = value
    part["kind"] = tags.get(old["kind"], old["kind"])


# By the version that each step starts from. A step changes the tree in place.
UPGRADES: dict[int, Callable[[Tree], None]] = {1: _from_1}
