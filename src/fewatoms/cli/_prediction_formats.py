"""Predictions as a table, CSV or JSON lines."""

import json
import os
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, TextIO

import typer

from fewatoms.cli._output import table
from fewatoms.cli._tables import as_csv

if TYPE_CHECKING:
    from fewatoms.model import Prediction


class OutputFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"


CSV_COLUMNS: tuple[str, ...] = (
    "input",
    "label",
    "confidence",
    "plausible",
    "familiarity",
    "unfamiliar",
    "error",
)


class PredictionWriter:
    """Writes batch after batch. A table's columns widen as they must."""

    def __init__(self, form: OutputFormat, stream: TextIO, has_header: bool = False) -> None:
        self._form, self._stream, self._has_header = form, stream, has_header
        self._widths: list[int] = []

    def write(self, results: Sequence["Prediction"]) -> None:
        if self._form is OutputFormat.JSONL:
            text = "".join(json.dumps(result.to_dict()) + "\n" for result in results)
        elif self._form is OutputFormat.CSV:
            text = as_csv([CSV_COLUMNS] * (not self._has_header) + list(map(_csv_row, results)))
        else:
            text = self._as_table(results)
        self._has_header = True
        self._stream.write(text)
        self._stream.flush()

    def _as_table(self, results: Sequence["Prediction"]) -> str:
        rows = [("input", "label", "confidence", "notes"), *map(_table_row, results)]
        is_coloured = self._stream.isatty() and not os.getenv("NO_COLOR")
        lines = zip(table(rows, self._widths), [None, *map(_colour, results)], strict=True)
        return "".join(
            (typer.style(line, fg=colour) if colour and is_coloured else line) + "\n"
            for line, colour in list(lines)[self._has_header :]
        )


def _table_row(result: "Prediction") -> tuple[str, ...]:
    if result.label is None:
        return result.input, "-", "-", f"error: {result.error}"
    notes = ["UNFAMILIAR"] * result.unfamiliar
    if rivals := result.plausible[1:]:
        more = f" and {len(rivals) - 3} more" if len(rivals) > 3 else ""
        notes.append(f"unsure: or {', '.join(rivals[:3])}{more}")
    elif result.is_unsure:
        notes.append("unsure")
    label = f"{result.label} ?" if notes else result.label
    return result.input, label, f"{result.confidence:.0%}", "; ".join(notes)


def _colour(result: "Prediction") -> str | None:
    if result.unfamiliar or result.error:
        return "red"
    return "yellow" if result.is_unsure else None


def _csv_row(result: "Prediction") -> tuple[str, ...]:
    if result.label is None:
        return result.input, "", "", "", "", "", str(result.error)
    return (
        result.input,
        result.label,
        f"{result.confidence:.4f}",
        "|".join(result.plausible),
        f"{result.familiarity:.4f}",
        str(result.unfamiliar).lower(),
        "",
    )
