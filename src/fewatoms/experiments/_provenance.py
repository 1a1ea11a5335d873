"""What decides a run besides its samples and settings: the code, and any weights that it loads."""

import hashlib
import os
from functools import lru_cache
from importlib.metadata import distributions
from pathlib import Path

import psutil

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("numba", "numpy", "scikit-learn", "scipy", "timm", "torch")
_CLOCK_SLACK = 1.0  # A process's start is known only to the second.

_Stamps = tuple[tuple[Path, int, float], ...]


def source_digest() -> str:
    """Equal for processes that run the same source of fewatoms.

    After an edit, a running process may hold the old code or the new. It then equals no other.
    """
    stamps, started = file_stamps(_PACKAGE, "*.py"), psutil.Process().create_time()
    is_edited = any(changed > started + _CLOCK_SLACK for _, _, changed in stamps)
    return _digest(stamps) + (f" in process {os.getpid()} of {started}" if is_edited else "")


def library_versions() -> list[tuple[str, str]]:
    """Of those that are installed, without importing any."""
    return [(name, found.version) for name in _LIBRARIES for found in distributions(name=name)]


def file_stamps(folder: Path, pattern: str = "*") -> _Stamps:
    """Each file under ``folder``, with its size and the time of its last change."""
    files = sorted(path for path in folder.rglob(pattern) if path.is_file())
    return tuple((path, path.stat().st_size, path.stat().st_mtime) for path in files)


@lru_cache(maxsize=1)
def _digest(stamps: _Stamps) -> str:
    # Neither the kind of line ending nor the order of paths is the same on every system.
    texts = sorted(path.read_bytes().replace(b"\r\n", b"\n") for path, _, _ in stamps)
    return hashlib.sha256(b"\0".join(texts)).hexdigest()
