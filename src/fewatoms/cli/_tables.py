"""Tables as aligned text, Markdown or LaTeX, in which users' names stay text."""

import re

from fewatoms._runtime.csv_files import Cells
from fewatoms._text import plain
from fewatoms.cli._output import table

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def as_text(cells: Cells) -> str:
    return "".join(line + "\n" for line in table(cells))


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
