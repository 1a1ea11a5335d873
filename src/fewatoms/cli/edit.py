"""fewatoms edit"""

from collections.abc import Collection
from typing import Annotated

import typer

from fewatoms.cli import _options as options
from fewatoms.cli._guard import claimed_output, is_same_file
from fewatoms.cli._output import notice
from fewatoms.cli.train import save_and_report


def edit(
    model_path: options.ModelPath,
    output: options.ModelOutput,
    rename: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD=NEW", help="Rename a class. If NEW is a class, merge them. Repeatable."
        ),
    ] = None,
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS", help="Remove a class and its samples. Repeatable."),
    ] = None,
    threads: options.Threads = None,
) -> None:
    """Rename, merge or remove a model's classes.

    It does not need the images.
    """
    from fewatoms.model import load

    if not (rename or remove):
        raise typer.BadParameter("Give --rename OLD=NEW or --remove CLASS.")
    with claimed_output(output, [], "model", wait=is_same_file(output, model_path)):
        old = load(model_path)
        names = _parse_renames(rename or [], old.classes)
        save_and_report(old.edit(rename=names, remove=remove or [], notify=notice), output)


def _parse_renames(texts: list[str], classes: Collection[str]) -> dict[str, str]:
    """A name may itself hold "=", so OLD is the longest start that is a class."""
    names: dict[str, str] = {}
    for text in texts:
        splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        if not splits:
            raise typer.BadParameter(f"{text!r} is not OLD=NEW.", param_hint="--rename")
        old, new = next((each for each in reversed(splits) if each[0] in classes), splits[0])
        if names.setdefault(old, new) != new:
            raise typer.BadParameter(f"{old!r} is given two new names.", param_hint="--rename")
    return names
