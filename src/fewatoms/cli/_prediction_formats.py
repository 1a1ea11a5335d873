"""Predictions as a table, CSV or JSON lines."""

import csv
import json
import os
import re
from collections.abc import Sequence
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import typer

from fewatoms._runtime.csv_files import as_csv
from fewatoms._text import percent
from fewatoms.cli._output import table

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
    "unsure",  # A new column goes last, since programs may read the others by position.
)
_CSV_HEADERS = (CSV_COLUMNS, CSV_COLUMNS[:7])  # The second is that of version 0.1.
_TABLE_COLUMNS = ("input", "label", "confidence", "notes")


class PredictionWriter:
    """Writes batch after batch. A table's columns widen as they must."""

    def __init__(self, form: OutputFormat, stream: TextIO, has_header: bool = False) -> None:
        self._form, self._stream, self._has_header = form, stream, has_header
        self._widths: list[int] = []

    def write(self, results: Sequence["Prediction"]) -> None:
        if self._form is OutputFormat.JSONL:
            text = "".join(json.dumps(result.to_dict()) + "\n" for result in results)
        elif self._form is OutputFormat.CSV:
            text = as_csv([*([] if self._has_header else [CSV_COLUMNS]), *map(_csv_row, results)])
        else:
            text = self._as_table(results)
        self._has_header = True
        self._stream.write(text)
        self._stream.flush()

    def _as_table(self, results: Sequence["Prediction"]) -> str:
        rows = [_TABLE_COLUMNS, *map(_table_row, results)]
        is_coloured = self._stream.isatty() and not os.getenv("NO_COLOR")
        lines = zip(table(rows, self._widths), [None, *map(_colour, results)], strict=True)
        return "".join(
            (typer.style(line, fg=colour) if colour and is_coloured else line) + "\n"
            for line, colour in list(lines)[self._has_header :]
        )


def _table_row(result: "Prediction") -> tuple[str, ...]:
    if result.label is None:
        return result.input, "-", "-", f"error: {result.error}"
    if not result.unsure:
        return result.input, result.label, percent(result.confidence), ""
    notes = ["UNFAMILIAR"] if result.unfamiliar else []
    if rivals := result.plausible[1:]:
        more = f" and {len(rivals) - 3} more" if len(rivals) > 3 else ""
        notes.append(f"unsure: or {', '.join(rivals[:3])}{more}")
    elif result.is_unsure:
        notes.append("unsure")
    return result.input, f"{result.label} ?", percent(result.confidence), "; ".join(notes)


def _colour(result: "Prediction") -> str | None:
    if result.unfamiliar or result.error:
        return "red"
    return "yellow" if result.unsure else None


def _csv_row(result: "Prediction") -> tuple[str, ...]:
    if result.label is None:
        return result.input, "", "", "", "", "", str(result.error), ""
    return (
        result.input,
        result.label,
        f"{min(result.confidence, 0.9999):.4f}",  # No model can promise 1.0000.
        "|".join(result.plausible),
        f"{result.familiarity:.4f}",
        str(result.unfamiliar).lower(),
        "",
        str(result.unsure).lower(),
    )


def holds_untouched_predictions(path: Path) -> bool:
    """Whether ``PredictionWriter`` wrote this, and nobody has corrected or annotated it since.

    The label always leads the plausible classes, so a corrected one shows. An aligned table has
    nothing that would show it.
    """
    try:
        with path.open(encoding="utf-8-sig") as file:
            first = file.readline(2**24)
            for header in _CSV_HEADERS:
                if first == as_csv([header]):
                    return all(_is_untouched_csv(row, header) for row in csv.reader(file))
            if tuple(first.split()) == _TABLE_COLUMNS:
                return True
            return all(map(_is_untouched_json, chain([first], file)))
    except (ValueError, LookupError, TypeError, csv.Error):
        return False


def _is_untouched_csv(row: list[str], header: tuple[str, ...]) -> bool:
    cells = {name: cell.lstrip("'") for name, cell in zip(header, row, strict=True)}
    label, confidence = cells["label"], cells["confidence"]
    if cells["error"]:
        return not (label or confidence or cells.get("unsure"))
    is_number = re.fullmatch(r"[01]\.\d{4}", confidence) is not None
    are_flags = {cells["unfamiliar"], cells.get("unsure", "true")} <= {"true", "false"}
    return is_number and are_flags and f"{cells['plausible']}|".startswith(f"{label}|")


def _is_untouched_json(line: str) -> bool:
    from fewatoms.model import Prediction

    result = Prediction(**(row := json.loads(line)))
    if result.error is not None:
        return len(row) == 2
    return "familiarity" in row and result.label == result.plausible[0]
