"""fewatoms serve"""

from typing import Annotated

import typer

from fewatoms.cli import _options as options
from fewatoms.cli._output import notice


def serve(
    model_path: options.ModelPath,
    photos: options.Photos = None,
    max_error: options.MaxError = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")
    ] = 7860,
    max_upload_mb: Annotated[
        float, typer.Option(metavar="MB", min=0, help="Refuse larger files.")
    ] = 30,
    threads: options.Threads = None,
) -> None:
    """Classify in a browser, and over HTTP."""
    from fewatoms.model import load
    from fewatoms.web import serve as serve_model

    model = load(model_path).with_max_error(max_error, notice)
    serve_model(model, photos, host, port, max_upload_mb, notice)
