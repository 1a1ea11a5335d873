import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fewatoms

SAVED = Path(__file__).parent / "saved/1"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["src", "kcrc", "dpl", "dsrc", "dsdl", "photos"])
def test_one_model_serves_several_threads_and_a_forked_child(name):
    model = fewatoms.load(SAVED / f"{name}.fewatoms")
    queries = np.load(SAVED / "queries.npz")[name].repeat(30, axis=0)

    def confidences(seed):
        noise = np.random.default_rng(seed).integers(0, 4, queries.shape, np.uint8)
        return [result.confidence for result in model.predict(queries ^ noise)]

    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(confidences, range(6)))
    assert_allclose(together, list(map(confidences, range(6))), atol=1e-4)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(target=lambda: results.put(confidences(7)), daemon=True).start()
    assert_allclose(results.get(timeout=60), confidences(7), atol=1e-4)
