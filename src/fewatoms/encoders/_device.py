"""Where PyTorch runs."""

import torch

from fewatoms.errors import InputError


def find_device(name: str) -> torch.device:
    """ "auto" is CUDA if there is one, and otherwise the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    present = ["cpu"]
    if name != "cpu":
        present += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        present += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.mps.is_available()
    if name not in present:
        raise InputError(f"PyTorch finds no device {name!r} here. Use: {', '.join(present)}.")
    return torch.device(name)
