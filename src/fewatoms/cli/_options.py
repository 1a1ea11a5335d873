"""Arguments and options that several commands share."""

import ast
import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer


def _limit_threads(count: int | None) -> None:
    # Each library reads these when it loads, and none has loaded yet.
    for library in ("OMP", "OPENBLAS", "MKL") if count else ():
        os.environ[f"{library}_NUM_THREADS"] = str(count)


def parse_sides(text: str | None, option: str, counts: tuple[int, ...]) -> tuple[int, ...] | None:
    """``48x42`` as (48, 42), where ``counts`` says how many numbers there may be."""
    if text is None:
        return None
    sides = re.split("[x×,]", text.lower().replace(" ", ""))
    if len(sides) not in counts or not all(side.isdecimal() and int(side) for side in sides):
        raise typer.BadParameter(f"{text!r} is not a size such as 48x42.", param_hint=option)
    return tuple(map(int, sides))


def parse_image_size(text: str | None) -> Any:
    sides = parse_sides(text, "--image-size", counts=(1, 2))
    return sides[0] if sides and len(sides) == 1 else sides


def data_keywords(
    split: str | None, image_shape: str | None, images: Path | None, columns: list[str] | None
) -> dict[str, Any]:
    """The options that say how to read data, as the library takes them."""
    return {
        "split": split,
        "image_shape": parse_sides(image_shape, "--image-shape", counts=(2, 3)),
        "images": images,
        "columns": parse_columns(columns),
    }


def encoder_keywords(
    encoder: str,
    image_size: str | None,
    views: str | None,
    no_mirror: bool,
    contrast: bool,
    grey: bool,
    channels: str | None,
) -> dict[str, Any]:
    """The options that say how images become vectors, as the library takes them."""
    return {
        "encoder": encoder, "image_size": parse_image_size(image_size), "views": views,
        "mirror": not no_mirror, "contrast": contrast, "grey": grey, "channels": channels,
    }  # fmt: skip


def parse_columns(texts: list[str] | None) -> dict[str, str]:
    return dict(map(_parse_column, texts or []))


def _parse_column(text: str) -> tuple[str, str]:
    role, equals, name = text.partition("=")
    if not equals:
        raise typer.BadParameter(
            f"{text!r} is not ROLE=NAME, such as label=species.", param_hint="--column"
        )
    return role.strip().lower(), name.strip()


def parse_list(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def parse_settings(texts: list[str] | None) -> dict[str, Any]:
    return dict(map(_parse_setting, texts or []))


def _parse_setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise typer.BadParameter(f"{text!r} is not NAME=VALUE.", param_hint="--set")
    method, dot, name = name.rpartition(".")
    name = method + dot + name.replace("-", "_")
    words = {"true": True, "false": False, "none": None}
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, words.get(value.lower(), value)


def _require_share(share: float | None) -> float | None:
    if share is not None and not 0 < share < 1:
        raise typer.BadParameter(f"{share:g} is not above 0 and below 1. For 5%, give 0.05.")
    return share


def known_method(name: str | None) -> str | None:
    from fewatoms._methods import METHODS

    if name not in (None, "auto", *METHODS):
        raise typer.BadParameter(f"{name!r} is not one of: auto, {', '.join(METHODS)}.")
    return name


ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", readable=False, help="A file written by train.")
]
ModelOutput = Annotated[
    Path, typer.Option("--output", "-o", metavar="MODEL", readable=False, help="The file to write.")
]
DataPath = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        readable=False,
        help="A folder or .zip with one subfolder for each class; a .csv, .tsv or .jsonl of paths "
        "and labels; an .npz or a .mat.",
    ),
]
MethodName = Annotated[
    str, typer.Option(metavar="NAME", callback=known_method, help="See 'fewatoms methods'.")
]
Split = Annotated[
    str | None,
    typer.Option(metavar="PART", help="Of data with its own split: train, val, test or all."),
]
ImageShape = Annotated[
    str | None,
    typer.Option(metavar="HxW[xC]", help="Read a file's flat rows as images of this shape."),
]
Images = Annotated[
    Path | None,
    typer.Option(metavar="DIR", readable=False, help="The folder that holds a table's images."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="The column, .npz key or .mat variable for path, label, group or split; repeatable.",
    ),
]
Transductive = Annotated[
    bool,
    typer.Option(
        "--transductive",
        help="Also learn from these images, unlabelled, as a batch, if the method can.",
    ),
]
MaxError = Annotated[
    float | None,
    typer.Option(
        metavar="SHARE",
        callback=_require_share,
        help="Be sure only where at most this share of the sure results is wrong, such as 0.05.",
    ),
]
Device = Annotated[
    str, typer.Option(metavar="NAME", help="For networks and large lassos: cpu, cuda, mps or auto.")
]
Threads = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, callback=_limit_threads, is_eager=True, help="Use at most N threads."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
EncoderName = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="auto, pixels, edges, autoencoder, stacked-autoencoder, dinov2-small, dinov2-base, "
        "dinov2-large, mobilenet, a timm name or a folder.",
    ),
]
GroupBy = Annotated[
    str,
    typer.Option(
        metavar="HOW",
        help="Which images show one specimen: auto, none, subfolder, or a regular expression "
        "that picks its name out of a file's name.",
    ),
]
ImageSize = Annotated[
    str | None,
    typer.Option(metavar="N|HxW", help="The working size. N keeps the images' proportions."),
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seeds every random choice.")]
Grey = Annotated[bool, typer.Option("--grey", help="Ignore colour.")]
Views = Annotated[
    str | None,
    typer.Option(
        metavar="N|tiles", help="Fixed crops of every photo: 1 to 4, tiles, tiles3 or tiles4."
    ),
]
NoMirror = Annotated[
    bool, typer.Option("--no-mirror", help="Mirror no view, where left and right matter.")
]
Contrast = Annotated[bool, typer.Option("--contrast", help="Normalise the pixels' local contrast.")]
Channels = Annotated[
    str | None,
    typer.Option(
        metavar="1,3,max",
        help="Up to three channels, from 1. For a stack: max, mean, middle or plane=N.",
    ),
]
MethodSettings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="METHOD.NAME=VALUE", help="Fix one method's parameter; repeatable."
    ),
]
Repeats = Annotated[int | None, typer.Option(metavar="N", min=1, help="How many splits to draw.")]
TrainShare = Annotated[
    float, typer.Option(metavar="SHARE", help="Of each class, where the data has no split.")
]
SkipUnreadable = Annotated[
    bool, typer.Option("--skip-unreadable", help="Name any unreadable files, and go on without.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler's workers.")
]
Report = Annotated[
    Path | None,
    typer.Option(metavar="FILE.html", readable=False, help="Also write one page to look at."),
]
Photos = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", readable=False, help="Where the training images are, if they have moved."
    ),
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Reuse no result of an earlier run.")]
