"""Parallel work on Python threads, with BLAS held to one thread in each.

Numba's own pools abort when entered from several threads or after a fork, and BLAS's idle
threads spin against any other pool. Serial kernels that release the GIL have neither fault.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy  # noqa: F401 - loads the BLAS that is controlled here
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class ForkSafeLock:
    """For a module's own use. A child finds it free, even if another thread held it at the fork."""

    def __init__(self) -> None:
        self._renew()
        after_fork(self._renew)

    def _renew(self) -> None:
        self.lock = threading.Lock()

    def __enter__(self) -> None:
        self.lock.acquire()

    def __exit__(self, *_: object) -> None:
        self.lock.release()


def after_fork(repair: Callable[[], object]) -> None:
    """A child has none of its parent's threads."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=repair)


_limiting = ForkSafeLock()
_allowed_threads = 1


@contextmanager
def serial_blas() -> Iterator[int]:
    """Holds BLAS to one thread, and yields the number of threads that the user allows.

    The count is global, and threadpoolctl lets only the thread that lowered it restore it. So
    the first caller does both, and nested or simultaneous callers leave it alone.
    """
    global _allowed_threads
    if not (lock := _limiting.lock).acquire(blocking=False):
        yield _allowed_threads
        return
    try:
        counts = [library.num_threads for library in _blas().lib_controllers]
        # Apple's Accelerate reports no count.
        _allowed_threads = max(counts or [int(os.getenv("OMP_NUM_THREADS") or os.cpu_count() or 1)])
        with _blas().limit(limits=1):
            yield _allowed_threads
    finally:
        lock.release()


@cache
def _pool() -> ThreadPoolExecutor:
    """Kept between calls: starting a thread takes as long as solving a small problem."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="fewatoms")


after_fork(_pool.cache_clear)


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``work`` on every item, on as many threads as BLAS is allowed, in order.

    The caller works too, so it never waits for a busy pool, and calls can nest.
    """
    if len(items) == 1 and _limiting.lock.locked():
        return [work(items[0])]
    results: list[Any] = [None] * len(items)
    waiting = deque(enumerate(items))

    def drain() -> None:
        try:
            while job := _take(waiting):
                results[job[0]] = work(job[1])
        finally:
            waiting.clear()  # After an error, the other threads stop too.

    with serial_blas() as n_threads:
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
