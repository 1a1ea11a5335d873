"""Writing CSV that a spreadsheet opens as it was meant, and in which users' names stay text."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from fewatoms._runtime.atomic import write_text
from fewatoms._text import plain

Cells = Sequence[Sequence[object]]

_FORMULA = re.compile(r"\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def as_csv(cells: Cells) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        map(csv_cell, row) for row in cells
    )
    return text.getvalue()


def write_csv(path: Path, text: str) -> None:
    """Excel reads accents only after a byte order mark. A file with none needs no mark."""
    write_text(path, text if text.isascii() else "\N{BYTE ORDER MARK}" + text)


def csv_cell(cell: object) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    text = plain(cell)
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
