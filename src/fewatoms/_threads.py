"""Parallel work on Python threads, with BLAS held to one thread in each.

Numba's own pools abort when entered from several threads or after a fork, and BLAS's idle
threads spin against any other pool. Serial kernels that release the GIL have neither fault.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy  # noqa: F401 - loads the BLAS that is controlled here
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _SerialBlas:
    """BLAS's thread count is global: the first caller in lowers it, the last out restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._counts: list[int] = []

    def __enter__(self) -> int:
        """Returns the number of threads that the user allows."""
        with self._lock:
            if not self._callers:
                self._counts = [library.get_num_threads() for library in _blas_libraries()]
                self._set([1] * len(self._counts))
            self._callers += 1
            return min(self._counts) if self._counts else _threads_without_blas()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._set(self._counts)

    @staticmethod
    def _set(counts: list[int]) -> None:
        for library, count in zip(_blas_libraries(), counts, strict=True):
            library.set_num_threads(count)


def _threads_without_blas() -> int:
    # Apple's Accelerate reports no thread count.
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


serial_blas = _SerialBlas()


@cache
def _pool() -> ThreadPoolExecutor:
    """Kept between calls: starting a thread takes as long as solving a small problem."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="fewatoms")


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``work`` on every item, on as many threads as BLAS is allowed, in order.

    The caller works too, so it never waits for a busy pool, and calls can nest.
    """
    results: list[Any] = [None] * len(items)
    waiting = deque(enumerate(items))

    def drain() -> None:
        try:
            while job := _take(waiting):
                results[job[0]] = work(job[1])
        finally:
            waiting.clear()  # After an error, the other threads stop too.

    with serial_blas as n_threads:
        helpers = [_pool().submit(drain) for _ in range(min(n_threads, len(items)) - 1)]
        try:
            drain()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return results


def _take(waiting: deque[Item]) -> Item | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def blocks(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most ``size`` that cover ``range(length)``."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
