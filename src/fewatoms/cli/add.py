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
    skip_unreadable: options.SkipUnreadable = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Teach a model more images or new classes.

    It does not need the old images.
    """
    from fewatoms.model import load

    is_in_place = is_same_file(output, model_path)
    with claimed_output(output, [data], "model", wait=is_in_place):
        old = load(model_path)
        model = old.add(
            data,
            sync=sync,
            split=split,
            image_shape=options.parse_image_shape(image_shape),
            skip_unreadable=skip_unreadable,
            device=device,
            progress=True,
            notify=notice,
        )
        if sync and is_in_place and (refusal := old.refusal_to_replace_by(model)):
            raise InputError(refusal)
        save_and_report(model, output)
