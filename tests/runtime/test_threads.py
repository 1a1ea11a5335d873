import threading

import pytest
from threadpoolctl import threadpool_info

from fewatoms._runtime import threads as _threads
from fewatoms._runtime.threads import blocks, parallel_map

PATIENCE = 60  # seconds, only so that a deadlock fails and does not hang


@pytest.fixture(autouse=True)
def countable_threads(two_threads):
    if blas_threads() != {2}:
        pytest.skip("needs a BLAS whose threads can be counted")


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_items_run_together_and_come_back_in_order():
    together = threading.Barrier(2, timeout=PATIENCE)

    def work(item):
        together.wait()
        return -item, {library.num_threads for library in _threads._blas().lib_controllers}

    assert parallel_map(work, range(6)) == [(-item, {1}) for item in range(6)]
    assert blas_threads() == {2}
    assert parallel_map(work, []) == []


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_in_any_thread_reaches_the_caller_and_leaves_nothing_running(in_caller):
    caller, together, finished = threading.get_ident(), threading.Barrier(2, timeout=PATIENCE), []

    def work(item):
        together.wait()
        if (threading.get_ident() == caller) == in_caller:
            raise KeyError(item)
        threading.Event().wait(0.05)
        finished.append(item)

    with pytest.raises(KeyError):
        parallel_map(work, range(2))
    assert len(finished) == 1
    assert blas_threads() == {2}
    assert parallel_map(abs, [-1, -2]) == [1, 2]


def test_an_error_leaves_the_waiting_items_undone():
    started = []

    def work(item):
        started.append(item)
        if item == 0:
            raise KeyError(item)
        threading.Event().wait(0.05)

    with pytest.raises(KeyError):
        parallel_map(work, range(200))
    assert len(started) < 200


def test_calls_nest_deeper_than_the_pool_is_wide():
    def count_leaves(depth):
        return sum(parallel_map(count_leaves, [depth - 1] * 3)) if depth else 1

    assert count_leaves(6) == 3**6
    assert blas_threads() == {2}


def test_an_error_in_a_nested_call_reaches_the_outermost():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda row: parallel_map(lambda x: 1 / x, row), [[1, 2], [3, 0], [4, 5]])
    assert blas_threads() == {2}


def test_blocks_cover_the_range():
    assert [list(range(7))[block] for block in blocks(7, 3)] == [[0, 1, 2], [3, 4, 5], [6]]
