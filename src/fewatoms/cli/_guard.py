"""Refusing, before any long work, an output that is unwritable or would replace the wrong file."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import typer

from fewatoms._atomic import check_writable
from fewatoms.errors import InputError

_SMALLEST_PNG = 67
Kind = Literal["model", "table", "page", "export", "picture"]
_KINDS = {
    ".fewatoms": "model",
    ".csv": "table",
    ".tsv": "table",
    ".html": "page",
    ".onnx": "export",
}


def check_output(path: Path, inputs: Iterable[Path | None], kind: Kind) -> None:
    if kind == "picture" and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise typer.BadParameter(f"Name a .png, .svg or .pdf file for the picture, not {path}.")
    check_writable(path)
    if not path.exists():
        return
    if any(other and other.exists() and other.samefile(path) for other in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Choose another output.")
    if (found := _kind_of(path)) not in (kind, None):
        what = "data" if found == "data" else f"{found}, not this command's {kind}"
        raise InputError(
            f"{path} looks like your {what}, and would be lost. Choose another output."
        )


def _kind_of(path: Path) -> str | None:
    """As after "-o *.jpg", or with two arguments swapped."""
    from fewatoms.data import ARRAY_SUFFIXES, IMAGE_SUFFIXES

    suffix = path.suffix.lower()
    if suffix == ".png":
        with path.open("rb") as file:
            if b"Software\0fewatoms" in file.read(200) or file.tell() < _SMALLEST_PNG:
                return "picture"
    if suffix in (*IMAGE_SUFFIXES, *ARRAY_SUFFIXES):
        return "data"
    return "model" if zipfile.is_zipfile(path) else _KINDS.get(suffix)
