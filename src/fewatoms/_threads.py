"""Parallel work on Python threads, with BLAS held to one thread in each.

Numba's own pools abort when entered from several threads or after a fork, and BLAS's idle
threads spin against any other pool. Serial kernels that release the GIL have neither fault.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy  # noqa: F401 - loads the BLAS that is controlled here
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """BLAS's thread count is global: the first caller in lowers it, the last out restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._allowed = 1
        self._limit = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Yields the number of threads that the user allows."""
        with self._lock:
            if not self._callers:
                counts = [library.num_threads for library in _blas().lib_controllers]
                self._allowed = min(counts) if counts else _threads_without_blas()
                self._limit.enter_context(_blas().limit(limits=1))
            self._callers += 1
        try:
            yield self._allowed
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limit.close()


def _threads_without_blas() -> int:
    # Apple's Accelerate reports no thread count.
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


serial_blas = _SerialBlas()


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``work`` on every item, on as many threads as BLAS is allowed, in order."""
    with serial_blas() as n_threads:
        if min(n_threads, len(items)) <= 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(n_threads) as pool:
            return list(pool.map(work, items))


def blocks(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most ``size`` that cover ``range(length)``."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
