"""The lasso against SPAMS: same type, same threads, Gram matrix included, runs interleaved."""

import os
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import spams
from numpy.typing import NDArray
from protocols import parser, print_machine, print_table, race, verdict
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from fewatoms.solvers import lasso

Matrix = NDArray[Any]

TARGET_MEAN, TARGET_WORST = 3.0, 1.5


def problems(folder: Path) -> Iterator[tuple[str, Matrix, Matrix, tuple[float, ...]]]:
    rng = np.random.default_rng(0)
    usps, yale = (
        rng.permutation(np.load(folder / f"{name}.npz")["images"]) for name in ("usps", "yaleb")
    )
    for n_atoms, n_queries in ((300, 200), (1600, 400), (7291, 2007)):
        yield "USPS", usps[:n_atoms], usps[-n_queries:], (0.01, 0.05, 0.1)
    for n_atoms, n_queries in ((304, 200), (1216, 1198)):
        yield "Yale B", yale[:n_atoms], yale[-n_queries:], (0.001, 0.01, 0.05)
    for n_atoms, n_features, n_queries in ((200, 50, 500), (512, 128, 2000), (4000, 400, 1000)):
        atoms, queries = (rng.normal(size=(n, n_features)) for n in (n_atoms, n_queries))
        yield "Gaussian", atoms, queries, tuple(round(z / n_features**0.5, 3) for z in (1, 2))


def objectives(X: Matrix, D: Matrix, codes: Any, alpha: float) -> Matrix:
    codes = csr_array(codes, dtype=np.float64)
    return 0.5 * np.square(X - codes @ D).sum(axis=1) + alpha * abs(codes).sum(axis=1)


def measure(
    name: str, D: Matrix, X: Matrix, alpha: float, repeats: int
) -> tuple[list[object], float, float]:
    theirs = partial(spams.lasso, X.T, D=D.T, lambda1=alpha, numThreads=os.cpu_count())
    (our_time, their_time), (ours, their_codes) = race(
        [partial(lasso, X, D, alpha), theirs], repeats
    )
    excess = objectives(X, D, ours.codes, alpha) / objectives(X, D, their_codes.T, alpha) - 1
    ratio = their_time / our_time
    row = [name, f"{len(D)} × {D.shape[1]}", len(X), alpha, round(ours.codes.nnz / len(X))]
    row += [f"{1000 * our_time:.1f}", f"{1000 * their_time:.1f}", f"{ratio:.1f}×"]
    return row, ratio, float(excess.max())


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    arguments.add_argument("--repeats", type=int, default=5)
    options = arguments.parse_args()
    lasso(*np.ones((2, 2, 2), options.dtype))  # Loads or compiles the kernel.

    results = []
    for name, *matrices, alphas in problems(options.data):
        D, X = (normalize(m.reshape(len(m), -1)).astype(options.dtype) for m in matrices)
        results += [measure(name, D, X, alpha, options.repeats) for alpha in alphas]
    rows, ratios, excesses = zip(*results, strict=True)

    print_machine()
    header = [
        "Data",
        "Atoms",
        "Queries",
        "alpha",
        "Non-zeros",
        "fewatoms, ms",
        "SPAMS, ms",
        "Ratio",
    ]
    print_table(header, rows)
    mean, worst = statistics.geometric_mean(ratios), min(ratios)
    print(f"\nGeometric mean {mean:.2f}× (target {TARGET_MEAN}: {verdict(mean >= TARGET_MEAN)})")
    print(f"Worst case {worst:.2f}× (target {TARGET_WORST}: {verdict(worst >= TARGET_WORST)})")
    print(f"Largest relative excess of any query's objective over SPAMS's: {max(excesses):.1e}")


if __name__ == "__main__":
    main()
