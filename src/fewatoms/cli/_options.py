"""Arguments and options that several commands share."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from fewatoms._atomic import check_writable
from fewatoms.errors import InputError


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


def parse_image_shape(text: str | None) -> tuple[int, ...] | None:
    return parse_sides(text, "--image-shape", counts=(2, 3))


def check_output(path: Path, inputs: list[Path]) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace data."""
    from fewatoms.data import IMAGE_SUFFIXES, holds_many

    check_writable(path)
    if not path.exists():
        return
    if any(other.exists() and other.samefile(path) for other in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Choose another output.")
    if path.suffix.lower() in IMAGE_SUFFIXES or holds_many(path):  # As after "-o *.jpg".
        raise InputError(f"{path} looks like your data, and would be lost. Choose another output.")


def known_method(name: str) -> str:
    from fewatoms.model import METHODS

    if name != "auto" and name not in METHODS:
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
        help="A folder with one subfolder for each class, an .npz or a .mat.",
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
Transductive = Annotated[
    bool,
    typer.Option(
        "--transductive",
        help="Also learn from these images, unlabelled, as a batch (kcrc and dsrc).",
    ),
]
Device = Annotated[str, typer.Option(metavar="NAME", help="For networks: cpu, cuda, mps or auto.")]
Threads = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, callback=_limit_threads, is_eager=True, help="Use at most N threads."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
