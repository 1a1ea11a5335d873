"""Writing a file so that it is either whole or untouched, and by one run at a time."""

import os
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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


@contextmanager
def locked(path: Path, before_waiting: Callable[[], None]) -> Iterator[None]:
    """Keeps other runs from writing ``path``. The system frees the lock of a run that is killed.

    If another run holds it, ``before_waiting`` may say so, or raise.
    """
    from filelock import FileLock, Timeout

    with _scratch_beside(path) as (_, target):
        lock_file = target.with_name(f"{_prefix(target)}.lock")
        was_there = lock_file.exists()
        lock_file.touch()  # This fails where the file could not be written either.
    lock = FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        before_waiting()
        lock.acquire()
    try:
        if was_there:  # A killed run may have left more.
            for scratch in target.parent.glob(f"{_prefix(target)}-*.tmp"):
                scratch.unlink(missing_ok=True)
        yield
    finally:
        # A run that waits on the removed file notices, and makes another. Windows refuses this,
        # and there the release removes it.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()


def check_writable(path: Path) -> None:
    """Raises what ``atomic_write`` would on starting, and writes nothing."""
    with _scratch_beside(path) as (scratch, _):
        scratch.touch(exist_ok=False)


def check_closed(path: Path) -> None:
    """Windows cannot replace a file that Excel has open. Elsewhere, saving it would undo ours."""
    for marker in (f"~${path.name}", f".~lock.{path.name}#"):  # Excel's and LibreOffice's
        if os.path.lexists(path.with_name(marker)):
            raise InputError(
                f"{path} is open in a spreadsheet. Close it there, or if it is not open, "
                f"delete {marker}."
            )
    try:
        path.open("r+b").close()
    except PermissionError as error:
        raise InputError(
            f"Cannot write {path}: it is open in another program, such as Excel, or is read-only. "
            "Close it, or choose another output."
        ) from error


@contextmanager
def _scratch_beside(path: Path) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))  # Write through a link, not over it.
    scratch = target.parent / f"{_prefix(target)}-{secrets.token_hex(6)}.tmp"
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


def _prefix(target: Path) -> str:
    """The start of the names of a file's lock and scratch files. Its own may be too long."""
    return f".fewatoms-{zlib.crc32(os.fsencode(target.name.lower())):08x}"
