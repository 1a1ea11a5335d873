"""Where PyTorch runs."""

import ctypes
import sys
import warnings
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fewatoms.errors import InputError

if TYPE_CHECKING:
    import torch

INSTALL_TORCH = "Install it with pip install '.[torch]' in your clone of fewatoms."


def has_torch() -> bool:
    """Whether the extra ``torch`` is installed. It imports nothing."""
    return all(map(find_spec, ("torch", "timm", "onnxscript")))


def require_torch(what: str) -> None:
    """``what`` is the subject of the message, such as "The method dsrc"."""
    if not has_torch():
        raise InputError(f"{what} needs the extra 'torch', with PyTorch and timm. {INSTALL_TORCH}")


def find_device(name: str) -> "torch.device":
    """ "auto" is CUDA if there is one that works, and otherwise the CPU."""
    import torch

    if name == "auto":
        try:
            return find_device("cuda" if torch.cuda.is_available() else "cpu")
        except InputError as error:
            warnings.warn(f"{error} This runs on the CPU.", stacklevel=1)
            return torch.device("cpu")
    present = ["cpu"]
    if name != "cpu":
        present += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        present += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.mps.is_available()
    if name not in present:
        raise InputError(f"PyTorch finds no device {name!r} here. Use: {', '.join(present)}.")
    if name != "cpu" and (fault := _fault_of(name)):
        raise InputError(
            f"The installed PyTorch cannot run on {name} ({fault}). pytorch.org has builds for "
            "older GPUs."
        )
    return torch.device(name)


def find_accelerator(name: str) -> "torch.device | None":
    """None for the CPU. Importing PyTorch takes longer than a small job, so it is avoided."""
    if name == "cpu" or (name == "auto" and not (_has_nvidia_driver() and has_torch())):
        return None
    require_torch(f"--device {name}")
    device = find_device(name)
    return None if device.type == "cpu" else device


def _fault_of(device: str) -> str | None:
    """PyTorch lists a GPU even if it was built without kernels for it, so one is tried."""
    import torch

    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:  # A build for the CPU asserts.
        return str(error).partition("\n")[0]
    return None


@cache
def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
