"""SRC and DPL beside their fastest peers, then every command as a whole process."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import spams
from protocols import Split, draw, parser, print_machine, print_table, race
from sklearn.preprocessing import normalize

from fewatoms import SRC

COMMAND_METHODS = ("src", "dpl", "dsrc", "dsrc-supervised", "dsdl")


def src_on_spams(split: Split, alpha: float) -> Any:
    """No peer has lasso SRC, so this is the residual rule on the fastest peer's codes."""
    D, X = split.train, split.test
    codes = spams.lasso(X.T, D=D.T, lambda1=alpha, numThreads=os.cpu_count()).T.tocsc()
    classes = np.unique(split.labels)
    members = [np.flatnonzero(split.labels == label) for label in classes]
    residuals = [np.square(X - codes[:, rows] @ D[rows]).sum(axis=1) for rows in members]
    return classes[np.argmin(residuals, axis=0)]


def fit_predict(estimator: Any, split: Split) -> Any:
    return estimator.fit(split.train, split.labels).predict(split.test)


def src_row(name: str, split: Split, alpha: float) -> list[str]:
    train, test = (
        normalize(part.reshape(len(part), -1).astype("f4")) for part in (split.train, split.test)
    )
    split = split._replace(train=train, test=test)
    calls = [partial(fit_predict, SRC(alpha), split), partial(src_on_spams, split, alpha)]
    times, results = race(calls, repeats=3)
    cells = [
        f"{seconds:.3f} s, {100 * np.mean(predicted == split.truth):.1f}%"
        for seconds, predicted in zip(times, results, strict=True)
    ]
    size = f"{name}, {len(train)} + {len(test)}"
    return ["SRC / SPAMS", size, *cells, f"{times[1] / times[0]:.1f}×"]


def command_seconds(*arguments: object) -> str:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "fewatoms", *map(str, arguments)], check=True, capture_output=True
    )
    return f"{time.perf_counter() - start:.1f}"


def command_row(method: str, data: Path, photo: Path) -> list[str]:
    with TemporaryDirectory() as folder:
        model = Path(folder, "model")
        return [
            method,
            data.name,
            command_seconds("train", data, "-o", model, "--method", method, "--encoder", "pixels"),
            command_seconds("evaluate", model, data),
            command_seconds("predict", model, photo),
            f"{model.stat().st_size / 1e6:.1f}",
        ]


def main() -> None:
    data = parser(__doc__).parse_args().data
    usps = dict(np.load(data / "usps.npz"))
    known = usps["split"] == "train"
    images, labels = usps["images"], usps["labels"]
    whole_usps = Split(images[known], labels[known], None, images[~known], labels[~known])

    print_machine()
    print_table(
        ["Fit and predict", "Data", "fewatoms", "Peer", "Ratio"],
        [
            src_row("ORL", draw(data, "orl", 0), 0.01),
            src_row("Yale B", draw(data, "yaleb", 0), 0.001),
            src_row("USPS", whole_usps, 0.05),
        ],
    )
    photo = next((data / "mushrooms").glob("*/*.jpg"))
    print(f"\n--help: {command_seconds('--help')} s\n")
    print_table(
        ["Method", "Data", "train, s", "evaluate, s", "predict one image, s", "File, MB"],
        [
            command_row(m, data / name, photo)
            for name in ("mushrooms", "usps.npz")
            for m in COMMAND_METHODS
        ],
    )


if __name__ == "__main__":
    main()
