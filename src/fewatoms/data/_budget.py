"""The memory that all threads together may hold in decoded images."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fewatoms._runtime.memory import require_memory
from fewatoms._runtime.threads import after_fork

DECODING_BYTES = 10**9
# An image that needs no more than this is part of any thread's work, and never waits.
SMALL_BYTES = 5 * 10**7


class Budget:
    """Bytes that threads take in the order that they ask, so that a large request gets its turn."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._renew()
        after_fork(self._renew)

    def _renew(self) -> None:
        self._held = 0
        self._first_in_line = threading.Lock()
        self._freed = threading.Condition()

    @contextmanager
    def holding(self, n_bytes: int) -> Iterator[None]:
        """Waits for room. More than the whole budget is taken alone, if the machine has it."""
        require_memory(n_bytes, "decoding it", "Reduce it first")
        with self._first_in_line, self._freed:
            self._freed.wait_for(lambda: not self._held or self._held + n_bytes <= self._total)
            self._held += n_bytes
        try:
            yield
        finally:
            with self._freed:
                self._held -= n_bytes
                self._freed.notify()


DECODING = Budget(DECODING_BYTES)
