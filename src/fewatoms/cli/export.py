"""fewatoms export"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fewatoms._text import plain
from fewatoms.cli import _options as options
from fewatoms.cli._guard import claimed_output
from fewatoms.cli._output import notice


class Precision(StrEnum):
    INT8 = "int8"
    FLOAT = "float"


def export(
    model_path: options.ModelPath,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE.onnx", readable=False, help="The file to write."
        ),
    ],
    precision: Annotated[
        Precision | None, typer.Option(help="Of a pretrained encoder. By default, the model's own.")
    ] = None,
    max_error: options.MaxError = None,
) -> None:
    """Write the model as one ONNX file.

    It goes from a decoded image to calibrated probabilities.
    """
    from fewatoms.model import load

    with claimed_output(output, [model_path], "export"):
        model = load(model_path)
        takes = model.export(output, precision=precision, max_error=max_error, notify=notice)
    print(plain(f"Saved {output}: {output.stat().st_size / 1e6:.1f} MB. Its input is {takes}."))
