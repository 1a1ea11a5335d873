"""fewatoms predict"""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from fewatoms._atomic import write_text
from fewatoms.cli import _options as options
from fewatoms.cli._output import notice
from fewatoms.cli._prediction_formats import OutputFormat, write_predictions

_BY_SUFFIX = {".csv": OutputFormat.CSV, ".jsonl": OutputFormat.JSONL}


def predict(
    model_path: options.ModelPath,
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="Images, folders, tables, .npz or .mat files."),
    ],
    form: Annotated[
        OutputFormat | None,
        typer.Option("--format", help="By default a table, or what the output's name implies."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", readable=False, help="Write here."),
    ] = None,
    transductive: options.Transductive = False,
    sort_into: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also copy each image into its class's folder here."),
    ] = None,
    split: options.Split = None,
    image_shape: options.ImageShape = None,
    device: options.Device = "cpu",
    threads: options.Threads = None,
) -> None:
    """Classify images with a saved model."""
    from fewatoms.model import load

    if output:
        options.check_output(output, inputs=[model_path, *map(Path, inputs)])
    model = load(model_path)
    results = model.predict(
        inputs,
        transductive=transductive,
        sort_into=sort_into,
        split=split,
        image_shape=options.parse_image_shape(image_shape),
        device=device,
        progress=True,
        notify=notice,
    )
    failed = [result for result in results if result.error is not None]
    for result in failed:
        named = str(result.error) if result.input in str(result.error) else None
        notice(f"Error: {named or f'Cannot read {result.input}: {result.error}'}")
    if not output:
        write_predictions(results, form or OutputFormat.TABLE, sys.stdout)
    elif len(failed) < len(results):  # Nothing but errors is no reason to lose an earlier result.
        text = io.StringIO()
        form = form or _BY_SUFFIX.get(output.suffix.lower(), OutputFormat.TABLE)
        write_predictions(results, form, text)
        write_text(output, text.getvalue())
    n_classified = len(results) - len(failed)
    notice(f"Classified {n_classified} of {len(results)} with {model.title(transductive)}.")
    if not model.is_calibrated(transductive):
        notice("These confidences are not calibrated, and no class is ruled out.")
    elif caveat := model.calibration.caveat:
        notice(caveat)
    if failed:
        raise typer.Exit(1)
