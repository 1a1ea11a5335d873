"""A GPU against the same machine's CPU: whether the results agree, and how long each takes."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from performance.shapes import vectors
from protocols import draw, parser, print_machine, print_table, race, timed

import fewatoms
from fewatoms.solvers import Dictionary, lasso

DEVICES = ("cpu", "cuda")
Row = tuple[str, float, float, str]


def solver_rows() -> Iterator[Row]:
    for n_atoms, n_queries in ((2000, 1000), (20_000, 1000), (100_000, 1000), (100_000, 10_000)):
        D, _, X, _ = vectors(n_atoms, n_queries, 384, 100)
        calls = [lambda d=d, D=D, X=X: lasso(X, Dictionary(D, d), 0.05).codes for d in DEVICES]
        times, codes = race(calls, 3 if n_queries < 5000 else 1)
        exact, batched = (np.square(X - a @ D).sum(1) / 2 + 0.05 * abs(a).sum(1) for a in codes)
        agreement = f"objectives within {np.abs(batched / exact - 1).max():.0e}"
        yield f"`lasso`, {n_atoms:,} atoms, {n_queries:,} queries", *times, agreement


def deep_rows(data: Path) -> Iterator[Row]:
    split = draw(data, "usps", 0)

    def accuracy(kind: Any, count: int | None, **params: Any) -> float:
        fitted = kind(**params).fit(split.train[:count], split.labels[:count])
        return np.mean(getattr(fitted, "transduce", fitted.predict)(split.test) == split.truth)

    kinds = {
        "`dsrc`, transductive": fewatoms.DSRC,
        "`dsrc-supervised`": fewatoms.SupervisedDSRC,
        "`dsdl`": fewatoms.DSDL,
        "`dsrc`, preset `paper`, 50 + 300 epochs": partial(
            fewatoms.DSRC, "paper", pretrain_epochs=50, joint_epochs=300
        ),
    }
    accuracy(partial(fewatoms.DSDL, joint_epochs=1), 200, device="cuda")  # Starts cuDNN.
    for name, kind in kinds.items():
        times, found = zip(
            *(timed(partial(accuracy, kind, None, device=d)) for d in DEVICES), strict=True
        )
        yield f"{name}, USPS", *times, "{:.2%} and {:.2%} right".format(*found)


def photo_rows(data: Path) -> Iterator[Row]:
    train = partial(fewatoms.train, data / "grocery")
    train(device="cpu")  # Converts the encoder.
    model, found = train(device="cuda"), []
    os.environ["FEWATOMS_CACHE"] = os.devnull
    photos = sorted((data / "grocery/test").glob("*/*"))
    for device in DEVICES:
        model.predict(photos[:64], device=device)
        found.append(timed(partial(model.predict, photos, device=device)))
    on_cpu, on_gpu = (np.array([each.label for each in results]) for _, results in found)
    truth = [path.parent.name for path in photos]
    agreement = (
        f"{np.mean(on_cpu == on_gpu):.1%} the same labels; "
        f"{np.mean(on_cpu == truth):.1%} and {np.mean(on_gpu == truth):.1%} right"
    )
    yield (
        f"`predict`, {len(photos)} photos, trained on the GPU",
        found[0][0],
        found[1][0],
        agreement,
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=["solver", "deep", "photos"])
    options = arguments.parse_args()
    print_machine()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    parts = {
        "solver": solver_rows(),
        "deep": deep_rows(options.data),
        "photos": photo_rows(options.data),
    }
    rows = (row for name in options.parts for row in parts[name])
    print_table(
        ("", "CPU, s", "GPU, s", "Faster", "CPU and GPU"),
        (
            (name, f"{cpu:.2f}", f"{gpu:.2f}", f"{cpu / gpu:.1f}×", note)
            for name, cpu, gpu, note in rows
        ),
    )


if __name__ == "__main__":
    main()
