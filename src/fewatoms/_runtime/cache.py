"""Results kept for later, on disk or in memory. Losing any of them only costs time."""

import hashlib
import os
import secrets
import zlib
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

_SMALL_ENTRY = 0.005  # of a folder's room


class PicklesFields:
    """For a dataclass whose cached properties are large, or cannot be pickled."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True)
class Cache:
    """One file an entry, so processes need no lock. The least recently used go first."""

    name: str
    max_bytes: int
    n_folders: int  # each keeps its share of the limit, so a write scans only one

    def get(self, key: bytes) -> bytes | None:
        path = self._path(key)
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        value = stored[4:]
        return value if value and stored[:4] == _checksum(value) else None

    def put(self, key: bytes, value: bytes) -> None:
        path = self._path(key)
        scratch = path.with_name(secrets.token_hex(8))
        with suppress(OSError):  # A read-only, full or vanishing cache is no reason to stop.
            path.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            try:
                scratch.write_bytes(_checksum(value) + value)
                scratch.replace(path)
            finally:
                scratch.unlink(missing_ok=True)
            # Scanning takes longer than writing, and a few small entries too many do no harm.
            if len(value) > _SMALL_ENTRY * self.max_bytes / self.n_folders or path.name.endswith(
                "0"
            ):
                self._prune(path.parent)

    def _path(self, key: bytes) -> Path:
        from platformdirs import user_cache_dir

        digest = hashlib.sha256(key).digest()
        root = os.getenv("FEWATOMS_CACHE") or user_cache_dir("fewatoms", appauthor=False)
        return Path(root, self.name, f"{digest[0] % self.n_folders:02x}", digest.hex())

    def _prune(self, folder: Path) -> None:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: -entry.stat().st_mtime_ns)
        room = self.max_bytes // self.n_folders
        for entry in entries:
            room -= entry.stat().st_size
            if room < 0:
                Path(entry).unlink(missing_ok=True)


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(4)
