"""Claiming an output before any long work, so that writing it loses nothing."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from fewatoms._runtime.atomic import check_closed, locked
from fewatoms.cli._output import notice
from fewatoms.cli._output_kinds import KINDS, OTHER_SUFFIXES, Kind
from fewatoms.errors import InputError


@contextmanager
def claimed_output(
    path: Path | None, inputs: Iterable[Path | None], kind: Kind, *, wait: bool = False
) -> Iterator[None]:
    """Refuses an output that cannot be written or would replace the wrong file, and locks it.

    A run that builds on what the file holds can ``wait`` for another that is writing it. Any
    other would replace that one's result, so it is refused.
    """

    def before_waiting() -> None:
        if not wait:
            raise InputError(
                f"Another run is writing {path}. Wait until it ends, or choose another output."
            )
        notice(f"Waiting for another run that is writing {path}.")

    if path is None:
        yield
        return
    if kind == "picture" and path.suffix.lower() not in KINDS[kind].suffixes:
        raise typer.BadParameter(f"Name a .png, .svg or .pdf file for the picture, not {path}.")
    with locked(path, before_waiting):
        if path.exists():
            check_closed(path)
            _check_replaceable(path, inputs, kind)
        _check_suffix(path, kind)
        yield


def is_same_file(first: Path, second: Path | None) -> bool:
    return second is not None and first.exists() and second.exists() and first.samefile(second)


def _check_replaceable(path: Path, inputs: Iterable[Path | None], kind: Kind) -> None:
    """As after "-o *.jpg", or with two arguments swapped."""
    if any(is_same_file(path, other) for other in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Choose another output.")
    if path.stat().st_size and not KINDS[kind].recognises(path):
        raise InputError(
            f"{path} looks like your data or your own work, not this command's {kind}, and would "
            "be lost. Choose another output, or delete it first."
        )


def _check_suffix(path: Path, kind: Kind) -> None:
    from fewatoms.data import ARRAY_SUFFIXES, IMAGE_SUFFIXES

    named = {*ARRAY_SUFFIXES, *IMAGE_SUFFIXES, *OTHER_SUFFIXES}
    named |= {suffix for other in KINDS.values() for suffix in other.suffixes}
    own = KINDS[kind].suffixes
    if path.suffix.lower() in named - set(own):
        raise InputError(
            f"{path} is the name of another kind of file. End the name of the {kind} in {own[0]}."
        )
