"""fewatoms train"""

import ast
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fewatoms.cli import _options as options
from fewatoms.cli._output import notice, plain

if TYPE_CHECKING:
    from fewatoms.model import Model


def train(
    data: options.DataPath,
    output: options.ModelOutput,
    method: options.MethodName = "auto",
    encoder: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto, pixels, dinov2-small, dinov2-base, mobilenet, a timm name or a folder.",
        ),
    ] = "auto",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A parameter of the method; repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds every random choice.")] = 0,
    group_by: Annotated[
        str,
        typer.Option(
            metavar="HOW",
            help="Which images show one specimen: auto, none, subfolder, or a regular expression "
            "that picks its name out of a file's name.",
        ),
    ] = "auto",
    coverage: Annotated[
        float, typer.Option(metavar="SHARE", help="How often 'plausible' holds the true class.")
    ] = 0.9,
    image_size: Annotated[
        str | None,
        typer.Option(metavar="N|HxW", help="The working size. N keeps the images' proportions."),
    ] = None,
    views: Annotated[
        str | None,
        typer.Option(
            metavar="N|tiles", help="Crops of a photo: 1 to 4 (default 2); tiles, tiles3 or tiles4."
        ),
    ] = None,
    no_mirror: Annotated[
        bool, typer.Option("--no-mirror", help="Mirror no view, where left and right matter.")
    ] = False,
    contrast: Annotated[
        bool,
        typer.Option("--contrast", help="Normalise the pixels' local contrast."),
    ] = False,
    grey: Annotated[bool, typer.Option("--grey", help="Ignore colour.")] = False,
    split: options.Split = None,
    vectors: Annotated[
        bool, typer.Option("--vectors", help="Read a file's samples as vectors, not images.")
    ] = False,
    image_shape: options.ImageShape = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Learn from labelled images, and save the model."""
    from fewatoms.model import train as train_model

    sides: Any = options.parse_sides(image_size, "--image-size", counts=(1, 2))
    options.check_output(output, inputs=[data])
    model = train_model(
        data,
        method=method,
        encoder=encoder,
        params=dict(map(_parse_setting, settings or [])),
        seed=seed,
        group_by=group_by,
        coverage=coverage,
        split=split,
        vectors=vectors,
        image_shape=options.parse_image_shape(image_shape),
        image_size=sides[0] if sides and len(sides) == 1 else sides,
        views=views,
        mirror=not no_mirror,
        contrast=contrast,
        grey=grey,
        device=device,
        progress=True,
        notify=notice,
    )
    save_and_report(model, output)


def _parse_setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise typer.BadParameter(f"{text!r} is not NAME=VALUE.", param_hint="--set")
    words = {"true": True, "false": False, "none": None}
    try:
        return name.replace("-", "_"), ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name.replace("-", "_"), words.get(value.lower(), value)


def save_and_report(model: "Model", output: Path) -> None:
    from fewatoms.model import assessment

    model.save(output)
    if chosen := model.record.chosen:
        listed = ", ".join(f"{name}={value}" for name, value in chosen.items())
        notice(f"Chosen on held-out samples: {listed}.")
    if model.holds_training_images:
        notice("This method keeps its training samples in the model: sharing it shares them.")
    saved = f"Saved {output}: {model.title()}, {len(model.classes)} classes, {model.format}."
    print(*map(plain, [saved, *assessment(model)]), sep="\n")
