"""Published weights, from huggingface.co or from its cache on this machine."""

import hashlib
import os
from pathlib import Path

from fewatoms.errors import InputError

WEIGHTS_FILE = "model.safetensors"
# By repository: the revision to use, and the SHA-256 of its weights.
PINS = {
    "timm/vit_small_patch14_dinov2.lvd142m": (
        "4610ca143709d58a633b6397a74412c2c3842454",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
    "timm/vit_base_patch14_dinov2.lvd142m": (
        "4685c99dabffe5affac90bd99dbffd25801ae58d",
        "55cbb5d887b336d430e649c277b85a1429e724871f9d02ac16203235886d8c7b",
    ),
    "timm/vit_large_patch14_dinov2.lvd142m": (
        "4741e1cafbf45415e77074bb0cb42dba76c8684a",
        "0424a5d1b515278cba3c6640ccbeaacc41de59d3a93df0dd5e494285eea2b355",
    ),
    "timm/mobilenetv4_conv_small.e2400_r224_in1k": (
        "331fb803779522b685cf942e15f914fb6741c1eb",
        "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
    ),
    "timm/inception_v3.tv_in1k": (
        "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
        "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
    ),
    "timm/resnet50.a1_in1k": (
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
}


def find_weights(
    repository: str, revision: str = "", may_download: bool = True
) -> tuple[Path, str]:
    """The weights' file and its revision, which by default is the pinned one, or the newest."""
    pinned, checksum = PINS.get(repository, ("main", ""))
    revision = revision or pinned
    if not (found := cached_weights(repository, revision)):
        from huggingface_hub import hf_hub_download

        if not may_download:
            raise InputError(f"The weights of {repository} are not on this machine.")
        try:
            found = hf_hub_download(repository, WEIGHTS_FILE, revision=revision)
        except Exception as error:  # From the hub's client, its HTTP library or the disk.
            raise InputError(
                f"Cannot download {repository} ({first_line(error)}).\nThe first use gets it from "
                "huggingface.co. Connect once, or copy its config.json and model.safetensors into "
                "a folder and give that as --encoder. --encoder pixels works without any download."
            ) from error
    path = Path(found)
    if checksum and revision == pinned:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != checksum:
                raise InputError(
                    f"The download of {repository} is damaged, or is not the published file. "
                    f"Delete {path.resolve()} and try again."
                )
    return path, path.parent.name  # The hub's cache has a folder for each revision.


def cached_weights(repository: str, revision: str = "") -> str | None:
    """The weights' file, if it is on this machine."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # It is read on import.
    from huggingface_hub import try_to_load_from_cache

    revision = revision or PINS.get(repository, ("main",))[0]
    found = try_to_load_from_cache(repository, WEIGHTS_FILE, revision=revision)
    return found if isinstance(found, str) else None


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
