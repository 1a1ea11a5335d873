"""Printing users' text so that it stays text."""

import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from fewatoms._text import plain


def notice(message: str) -> None:
    print(*map(plain, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def table(rows: Sequence[Sequence[object]], widths: list[int] | None = None) -> Iterator[str]:
    """Aligned lines. Nothing is cut or wrapped, so the longest column should come last.

    ``widths`` carries the columns' widths from one part of a long table to the next.
    """
    from rich.cells import cell_len

    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [] if widths is None else widths
    needed = (max(map(cell_len, column)) for column in zip(*cells, strict=True))
    widths[:] = map(max, zip_longest(needed, widths, fillvalue=0))
    for row in cells:
        padded = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        yield "  ".join(padded).rstrip()


def print_table(rows: Sequence[Sequence[object]]) -> None:
    print(*table(rows), sep="\n")
