"""The memory that all uploads together may hold.

Bytes count as they arrive, so a stalled upload holds only what it has sent. When the budget is
full, an unfinished upload is dropped to make room: waiting for one would let it block the rest.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import anyio
from starlette.exceptions import HTTPException

_MAX_UPLOADS = 1024
_BRISK_SECONDS = 10  # for a whole upload
_PATIENCE_SECONDS = 1.0  # the longest that unfinished uploads can delay another
_BUSY_SHARE = 0.1  # of the budget: if so much arrives within that time, uploads are pouring in
_POLL_SECONDS = 0.02


@dataclass(eq=False)
class Upload:
    """One request's file, from its headers until its answer."""

    declared: int  # bytes
    arrived: int = 0
    start: float | None = None  # when reading began
    is_finished: bool = False
    reading: anyio.CancelScope = field(default_factory=anyio.CancelScope)  # cancelled to drop it

    def is_expected(self, now: float) -> bool:
        """Whether others should leave room for all of it: it is here, or is coming briskly."""
        if self.start is None:
            return False
        due = self.declared * (now - self.start - _PATIENCE_SECONDS) / _BRISK_SECONDS
        return self.is_finished or self.arrived > due


class UploadBudget:
    """For the event loop's thread alone. No upload may be more than half of ``total`` bytes."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._uploads: set[Upload] = set()
        self._first_in_line = anyio.Lock()
        self._last_busy = -math.inf
        self._arrived_since_busy = 0

    @contextmanager
    def holding(self, declared: int) -> Iterator[Upload]:
        if len(self._uploads) >= _MAX_UPLOADS:
            raise busy()
        self._uploads.add(upload := Upload(declared))
        try:
            yield upload
        finally:
            self._uploads.discard(upload)

    async def wait_to_start(self, upload: Upload) -> None:
        """Makes a burst of uploads take turns, unread, so that none has to be dropped.

        It waits while the server is busy, with finished uploads or with bytes that pour in. For
        uploads that stall or trickle, it waits only a moment.
        """
        asked = anyio.current_time()
        async with self._first_in_line:
            while self._expected() + upload.declared > self._total:
                now = anyio.current_time()
                if 2 * sum(u.arrived for u in self._uploads if u.is_finished) > self._total:
                    self._last_busy = now
                if now > max(asked, self._last_busy) + _PATIENCE_SECONDS:
                    break
                await anyio.sleep(_POLL_SECONDS)
        upload.start = anyio.current_time()

    def count(self, upload: Upload, n_bytes: int) -> None:
        """Past the budget, it drops the uploads that have held the most for the longest."""
        upload.arrived += n_bytes
        now = anyio.current_time()
        self._arrived_since_busy += n_bytes
        if self._arrived_since_busy > _BUSY_SHARE * self._total:
            self._last_busy, self._arrived_since_busy = now, 0
        while sum(each.arrived for each in self._uploads) > self._total:
            burdens = {
                each: each.arrived * (now - each.start)
                for each in self._uploads
                if each.start is not None and not each.is_finished
            }
            dropped = max(burdens, key=burdens.__getitem__)
            dropped.reading.cancel()
            self._uploads.remove(dropped)

    def _expected(self) -> int:
        now = anyio.current_time()
        return sum(each.declared for each in self._uploads if each.is_expected(now))


def busy() -> HTTPException:
    headers = {"Retry-After": "1", "Connection": "close"}
    return HTTPException(503, "The server has too many uploads at once. Try again.", headers)
