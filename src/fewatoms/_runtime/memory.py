"""Refusing work that cannot fit in memory, before the system kills the process for it."""

from contextlib import suppress
from pathlib import Path

from fewatoms.errors import InputError

_ALWAYS_FITS = 2**27
_USABLE_SHARE = 0.85
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    if n_bytes > _ALWAYS_FITS and n_bytes > (usable := usable_bytes()):
        raise InputError(
            f"{what} would need about {n_bytes / 1e9:,.1f} GB of memory, and {usable / 1e9:.1f} "
            f"can be used here. {remedy}"
        )


def usable_bytes() -> float:
    """Most of the machine's memory, or of a container's or the process's limit if that is less."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # "max" is no limit.
            limits.append(int(Path(path).read_bytes()))
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            limits.append(max(address_space - process.memory_info().vms, 0))
    return float(_USABLE_SHARE * min(limits))
