"""What reproducing a paper gives: tables with the published figures beside ours, and pictures."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fewatoms.experiments._results import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Table(NamedTuple):
    title: str
    cells: list[Sequence[object]]  # a header, then the rows
    notes: list[str]


class Picture(NamedTuple):
    name: str
    axes: "Axes"


def beside_published(
    title: str, rows: Sequence[Row], published: Mapping[str, float], notes: list[str]
) -> Table:
    def cells(row: Row) -> tuple[str, ...]:
        theirs = f"{published[row.method]:.2f}" if row.method in published else ""
        if row.accuracy is None:
            return row.method, "not run", "", theirs, ""
        low, high = (100 * end for end in row.interval)
        return (
            row.method,
            f"{100 * row.accuracy:.2f}",
            f"{low:.1f} to {high:.1f}",
            theirs,
            row.input,
        )

    failures = [f"{row.method}: {row.error.splitlines()[0]}" for row in rows if row.error]
    repeats = max(len(row.accuracies) for row in rows)
    header = ("Method", "Ours, %", "95% interval", "Published", "Input")
    return Table(f"{title} (runs: {repeats})", [header, *map(cells, rows)], notes + failures)
