"""fewatoms add"""

from typing import Annotated

import typer

from fewatoms.cli import _options as options
from fewatoms.cli._guard import claimed_output, is_same_file
from fewatoms.cli._output import notice
from fewatoms.cli.train import save_and_report
from fewatoms.errors import InputError


def add(
    model_path: options.ModelPath,
    data: options.DataPath,
    output: options.ModelOutput,
    sync: Annotated[
        bool,
        typer.Option("--sync", help="DATA is the whole training set: also remove what it lacks."),
    ] = False,
    split: options.Split = None,
    image_shape: options.ImageShape = None,
    images: options.Images = None,
    columns: options.Columns = None,
    skip_unreadable: options.SkipUnreadable = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Teach a model more images or new classes.

    It does not need the old images.
    """
    from fewatoms.model import load
    from fewatoms.model.training import refusal_to_replace

    is_in_place = is_same_file(output, model_path)
    with claimed_output(output, [data], "model", wait=is_in_place):
        old = load(model_path)
        model = old.add(
            data,
            sync=sync,
            skip_unreadable=skip_unreadable,
            device=device,
            progress=True,
            notify=notice,
            **options.data_keywords(split, image_shape, images, columns),
        )
        if sync and is_in_place and (refusal := refusal_to_replace(old, model)):
            raise InputError(refusal)
        save_and_report(model, output)
