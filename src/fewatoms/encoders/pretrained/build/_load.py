"""A timm network with every one of its weights, from a name or a folder."""

import inspect
import re
from pathlib import Path
from typing import Any, NamedTuple

import timm

from fewatoms.encoders.pretrained._download import WEIGHTS_FILE, find_weights, first_line
from fewatoms.encoders.pretrained._spec import SHORT_NAMES, EncoderSpec
from fewatoms.errors import InputError

# An encoder has no classifier, so these weights may be left over.
_CLASSIFIER = re.compile(r"(head|fc|classif|last_linear|aux)", re.IGNORECASE)


class TimmNetwork(NamedTuple):
    module: Any
    repository: str = ""  # on huggingface.co; a folder has none
    revision: str = ""


def load_network(spec: EncoderSpec, revision: str = "", may_download: bool = True) -> TimmNetwork:
    try:
        if spec.folder:
            return TimmNetwork(_from_folder(spec.folder))
        return _published(spec.name, revision, may_download)
    except InputError:
        raise
    except Exception as error:  # From the weights' readers or timm.
        raise InputError(
            f"Cannot load the encoder {spec.name} ({first_line(error)}).\nA folder needs a timm "
            f"model's config.json and {WEIGHTS_FILE}, and a name needs a connection the first "
            "time. --encoder pixels works without any download."
        ) from error


def _published(given: str, revision: str, may_download: bool) -> TimmNetwork:
    """The classifier stays, unused: without it, timm would not check that the weights fit."""
    name = SHORT_NAMES.get(given, given.removeprefix("timm/"))
    if not any(name in (known, known.partition(".")[0]) for known in timm.list_pretrained()):
        raise InputError(
            f"There is no encoder {given!r}. Use auto, pixels, {', '.join(SHORT_NAMES)}, "
            "the name of a pretrained timm model, or a folder that holds one."
        )
    config: Any = timm.get_pretrained_cfg(name)
    repository = config.hf_hub_id or ""
    if repository.startswith("timm/") and not config.hf_hub_filename:
        path, revision = find_weights(repository, revision, may_download)
        overlay = {"file": str(path), "custom_load": False}
        module = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
        return TimmNetwork(module, repository, revision)
    if not may_download:  # A few are published elsewhere, and only timm knows how to get them.
        raise InputError(f"The weights of {name} may need a download.")
    return TimmNetwork(timm.create_model(name, pretrained=True))


def _from_folder(folder: Path) -> Any:
    """timm's own loading would leave random whatever the file lacks."""
    module = timm.create_model(f"local-dir:{folder}", num_classes=0)
    older = folder / "pytorch_model.bin"
    path = (
        older if older.exists() and not (folder / WEIGHTS_FILE).exists() else folder / WEIGHTS_FILE
    )
    weights = timm.models.load_state_dict(str(path))
    # Wrappers such as DataParallel put their own name before every key.
    parts = next(iter(weights), "").split(".")[:-1]
    prefixes = ["".join(f"{part}." for part in parts[:count]) for count in range(len(parts) + 1)]
    wanted = set(module.state_dict())
    prefix = max(prefixes, key=lambda p: len(wanted & {key.removeprefix(p) for key in weights}))
    weights = {key.removeprefix(prefix): value for key, value in weights.items()}
    # Many of timm's families translate their authors' keys, and other image sizes.
    if translate := getattr(inspect.getmodule(module), "checkpoint_filter_fn", None):
        weights = translate(weights, module)
    missing, extra = module.load_state_dict(weights, strict=False)
    faults = {"Missing": missing, "Left over": [key for key in extra if not _CLASSIFIER.match(key)]}
    lines = [
        f"  {fault} ({len(keys)}): {', '.join(keys[:5])}" for fault, keys in faults.items() if keys
    ]
    if lines:
        heading = f"The weights in {path} do not fit the network that config.json describes."
        remedy = "Save the whole network's state_dict, with timm's names for its keys."
        raise InputError("\n".join([heading, *lines, remedy]))
    return module
