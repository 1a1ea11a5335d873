"""fewatoms reproduce"""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fewatoms._runtime.atomic import write_text
from fewatoms._text import plain
from fewatoms.cli import _options as options
from fewatoms.cli._guard import claimed_output
from fewatoms.cli._output import notice
from fewatoms.cli._tables import as_markdown, as_text


class Paper(StrEnum):
    DSRC = "dsrc"
    DSDL = "dsdl"


def reproduce(
    paper: Annotated[Paper, typer.Argument(metavar="dsrc|dsdl")],
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...", readable=False, help="The paper's data sets, or a folder of them."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For the tables and pictures.")
    ] = Path("reproduced"),
    only: Annotated[
        str, typer.Option(metavar="PARTS", help="For dsrc: which parts to run.")
    ] = "table2,table3,curves,shares",
    settings: options.MethodSettings = None,
    repeats: options.Repeats = None,
    train_share: options.TrainShare = 0.8,
    display_step: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="For dsrc: joint epochs between accuracies."),
    ] = None,
    fine_tune: Annotated[
        str, typer.Option(metavar="A,B", help="For dsrc: the networks to fine-tune.")
    ] = "resnet50",
    encoder: options.EncoderName = "auto",
    image_size: options.ImageSize = None,
    seed: options.Seed = 0,
    fresh: options.Fresh = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Run a paper's experiments.

    Our figures are printed beside the published ones.
    """
    from fewatoms import experiments, reports

    output.mkdir(parents=True, exist_ok=True)
    # This file is never written. Its lock stands for the tables, whose names come as they do.
    with claimed_output(output / f".{paper}.md", [], "paper's table"):
        for result in experiments.reproduce(
            paper.value,
            data,
            parts=options.parse_list(only),
            params=options.parse_settings(settings),
            repeats=repeats,
            train_share=train_share,
            display_step=display_step,
            fine_tuned=options.parse_list(fine_tune),
            encoder=encoder,
            image_size=options.parse_image_size(image_size),
            seed=seed,
            resume=not fresh,
            device=device,
            notify=notice,
        ):
            if isinstance(result, experiments.Picture):
                path = output / f"{result.name}.png"
                with claimed_output(path, data, "picture"):
                    reports.save_plot(result.axes, path)
            else:
                title, notes = (
                    plain(result.title),
                    "".join(f"- {plain(note)}\n" for note in result.notes),
                )
                print(f"{title}\n{as_text(result.cells)}{notes}", flush=True)
                name = "-".join(re.findall(r"\w+", title.partition(" (runs")[0].lower()))
                path = output / f"{name}.md"
                with claimed_output(path, data, "paper's table"):
                    write_text(path, f"## {title}\n\n{as_markdown(result.cells)}\n{notes}")
    notice(f"The tables and pictures are in {output}.")
