import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from fewatoms._runtime.cache import Cache

CACHE = Cache("test", max_bytes=1000, n_folders=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWATOMS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_it_is_bounded_and_keeps_what_is_in_use(folder):
    for number in range(30):
        CACHE.put(b"%d" % number, bytes(100))
        for path in folder.glob("*/*/*"):  # A minute passes, however coarse the disk's clock.
            os.utime(path, (path.stat().st_mtime - 60,) * 2)
        assert CACHE.get(b"0") == bytes(100)
    assert 800 < sum(path.stat().st_size for path in folder.glob("*/*/*")) <= 1000
    assert CACHE.get(b"29")
    assert CACHE.get(b"1") is None


def test_a_damaged_entry_is_a_miss(folder):
    CACHE.put(b"key", b"value")
    next(folder.glob("*/*/*")).write_bytes(b"1234valu")
    assert CACHE.get(b"key") is None


def test_it_works_where_nothing_can_be_written(folder):
    folder.write_text("a file in the way")
    CACHE.put(b"key", b"value")
    assert CACHE.get(b"key") is None


def test_two_processes_and_deletion_never_give_a_wrong_value(folder):
    keys = [b"%d" % (number % 20) for number in range(600)]
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        writes = pool.map(CACHE.put, keys, [key * 40 for key in keys])
        for key, _ in zip(keys, writes, strict=True):
            assert CACHE.get(key) in (None, key * 40)
            if key == b"0":
                shutil.rmtree(folder, ignore_errors=True)
        # What another process writes is found here, also after the deletions.
        pool.submit(CACHE.put, b"last", b"value").result()
    assert CACHE.get(b"last") == b"value"
