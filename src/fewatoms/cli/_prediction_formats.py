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


_CSV_COLUMNS = ("input", "label", "confidence", "plausible", "familiarity", "unfamiliar", "error")


def write_predictions(results: Sequence["Prediction"], form: OutputFormat, stream: TextIO) -> None:
    if form is OutputFormat.JSONL:
        stream.writelines(json.dumps(result.to_dict()) + "\n" for result in results)
    elif form is OutputFormat.CSV:
        stream.write(as_csv([_CSV_COLUMNS, *map(_csv_row, results)]))
    else:
        rows = [("input", "label", "confidence", "notes"), *map(_table_row, results)]
        colours = [None, *map(_colour, results)]
        is_coloured = stream.isatty() and not os.getenv("NO_COLOR")
        for line, colour in zip(table(rows), colours, strict=True):
            stream.write((typer.style(line, fg=colour) if colour and is_coloured else line) + "\n")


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
