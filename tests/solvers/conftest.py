import numpy as np
import pytest

KINDS = ["plain", "duplicates", "near duplicates", "zeros", "unnormalised", "coherent"]


def awkward_dictionary(kind, rng):
    n_atoms, n_features = rng.integers(1, 250), rng.integers(1, 40)
    D = rng.normal(size=(n_atoms, n_features))
    return {
        "plain": lambda: D,
        "duplicates": lambda: np.vstack([D, D, -D])[rng.permutation(3 * n_atoms)],
        "near duplicates": lambda: np.vstack([D, D + 10.0 ** -rng.integers(3, 10) * D[::-1]]),
        "zeros": lambda: D * (rng.random((n_atoms, 1)) < 0.6),
        "unnormalised": lambda: D * 10 ** rng.uniform(-3, 3, (n_atoms, 1)),
        "coherent": lambda: 1 + 0.05 * D,
        "low rank": lambda: D[:, :3] @ rng.normal(size=(min(3, n_features), n_features)),
        "ties": lambda: np.rint(0.7 * D),
    }[kind]()


@pytest.fixture(params=[*KINDS, "low rank", "ties"])
def awkward_problems(request):
    """Makes seeded (generator, queries, atoms) of one degenerate kind."""

    def make(count, dtype=np.float64):
        for rng in map(np.random.default_rng, range(count)):
            D = awkward_dictionary(request.param, rng).astype(dtype)
            X = np.rint(rng.normal(size=(rng.choice([1, 30]), D.shape[1]))).astype(dtype)
            X[-1] += D[0]
            yield rng, X, D

    return make
