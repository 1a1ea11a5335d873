"""Tables as aligned text, CSV, Markdown or LaTeX, in which users' names stay text."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from fewatoms._runtime.atomic import write_text
from fewatoms._text import plain
from fewatoms.cli._output import table

Cells = Sequence[Sequence[object]]

_FORMULA = re.compile(r"\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def as_text(cells: Cells) -> str:
    return "".join(line + "\n" for line in table(cells))


def as_csv(cells: Cells) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        map(csv_cell, row) for row in cells
    )
    return text.getvalue()


def write_csv(path: Path, text: str) -> None:
    """Excel reads accents only after a byte order mark. A file with none needs no mark."""
    write_text(path, text if text.isascii() else "\N{BYTE ORDER MARK}" + text)


def as_markdown(cells: Cells) -> str:
    header, *rows = (
        [re.sub(r"[\\|<>*_`\[\]]", r"\\\g<0>", plain(cell)) for cell in row] for row in cells
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def as_latex(cells: Cells) -> str:
    def escaped(cell: object) -> str:
        return re.sub(r"[\\~^&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), plain(cell))

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in cells)
    start = rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}"
    return "\n".join([start, header, r"\hline", *rows, r"\end{tabular}", ""])


def csv_cell(cell: object) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    text = plain(cell)
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
