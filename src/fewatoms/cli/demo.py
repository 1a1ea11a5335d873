"""fewatoms demo"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from fewatoms._runtime.device import INSTALL_TORCH, has_torch
from fewatoms.cli import _options as options
from fewatoms.cli._output import notice
from fewatoms.cli._prediction_formats import OutputFormat, PredictionWriter
from fewatoms.cli.evaluate import headline

_PER_CLASS = 30
_SHOWN = 8


def demo(
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            callback=options.known_method,
            help="By default dsrc, or src without the extra 'torch'.",
        ),
    ] = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Train, evaluate and predict on scikit-learn's digits. Downloads nothing."""
    import numpy as np
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    from fewatoms.model import load, train

    if method is None and not has_torch():
        notice(f"The papers' deep methods, dsrc and dsdl, need the extra 'torch'. {INSTALL_TORCH}")
    method = method or ("dsrc" if has_torch() else "src")
    digits = load_digits()
    images = np.rint(digits.images * 255 / 16).astype(np.uint8)
    known, new, known_labels, new_labels = train_test_split(
        images, digits.target, train_size=10 * _PER_CLASS, stratify=digits.target, random_state=0
    )
    notice(f"Training {method} on {len(known)} handwritten digits, about {_PER_CLASS} of each.")
    with TemporaryDirectory() as folder:
        path = Path(folder, "digits.fewatoms")
        train(known, known_labels, method=method, device=device, progress=True).save(path)
        model = load(path)

    print(headline(model, model.evaluate(new, new_labels, device=device)), end="\n\n")
    shown = zip(model.predict(new[:_SHOWN], device=device), new_labels, strict=False)
    named = [replace(result, input=f"a new {digit}") for result, digit in shown]
    PredictionWriter(OutputFormat.TABLE, sys.stdout).write(named)
    print("\nNow with your own images: fewatoms train FOLDER -o my.fewatoms")
