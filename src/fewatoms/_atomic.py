"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fewatoms.errors import InputError


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes replace ``path`` only if the block ends without an error."""
    with _scratch_beside(path) as (scratch, target):
        with scratch.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, scratch)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        scratch.replace(target)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as stream:
        stream.write(text.encode(errors="backslashreplace"))


def check_writable(path: Path) -> None:
    """Raises what ``atomic_write`` would on starting, and writes nothing."""
    with _scratch_beside(path) as (scratch, _):
        scratch.touch(exist_ok=False)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))  # Write through a link, not over it.
    scratch = target.parent / f".fewatoms-{secrets.token_hex(6)}.tmp"
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a device. Give the name of a file.")
        try:
            yield scratch, target
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check that its folder exists, is "
            "writable and has room."
        ) from error
