"""The cells of a table, as spreadsheets and programs save it."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fewatoms.data._image_files import IMAGE_SUFFIXES
from fewatoms.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")
_DELIMITERS = ",;\t"
_MAX_TITLE_ROWS = 50
# In the CSV that we write, an apostrophe keeps a spreadsheet from running such a cell.
_GUARDED_FORMULA = re.compile(r"'\s*[=+\-@]")

Row = tuple[int, list[str]]  # with its line's number
# How much a row looks like the header, given the next row. With 0, it cannot be the header.
HeaderScore = Callable[[list[str], list[str]], int]


class Cells(NamedTuple):
    header: list[str]
    rows: list[Row]


def read_cells(path: Path, score: HeaderScore, may_be_empty: bool = False) -> Cells:
    text = _text(path)
    is_json = path.suffix.lower() == ".jsonl"
    cells = _json_cells(text, path) if is_json else _delimited_cells(text, path, score)
    if not (cells.rows or may_be_empty):
        raise InputError(f"{path} has no row{'' if is_json else ' below its header'}.")
    return cells


def _delimited_cells(text: str, path: Path, score: HeaderScore) -> Cells:
    """The header is the row with the best score, or the first of those."""
    found = []
    for delimiter in _DELIMITERS:
        top = list(islice(_rows(text, delimiter, path), _MAX_TITLE_ROWS + 2))
        following = [cells for _, cells in top[1:]] + [[]]
        for (line, cells), after in zip(top[: _MAX_TITLE_ROWS + 1], following, strict=False):
            if points := score(cells, after):
                found.append((-points, sum(map(bool, cells)) == 1, line, delimiter))
    if not found:
        raise InputError(
            f"{path} has no header with a column called path, file or image. Start it with a row "
            "such as path,label, or name the column with --column path=HEADING."
        )
    *_, first, delimiter = min(found)
    (_, header), *rows = (row for row in _rows(text, delimiter, path) if row[0] >= first)
    for line, cells in rows:
        if any(map(_swallows_rows, cells)):
            raise open_quote(path, line)
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: there are more cells than the header has. Put quotes "
                f"around a name that holds {delimiter!r}."
            )
        cells[:] = [cell[1:] if _GUARDED_FORMULA.match(cell) else cell for cell in cells]
        cells += [""] * (len(header) - len(cells))
    return Cells(header, [row for row in rows if row[1] != header])


def open_quote(path: Path, line: int) -> InputError:
    return InputError(f"{path}, line {line}: a cell runs over lines. Is a quote left open?")


def _swallows_rows(cell: str) -> bool:
    """A note may have several lines, but not ones that name images."""
    rest = cell.replace("\r", "\n").partition("\n")[2]
    return bool(rest) and any(suffix in rest.lower() for suffix in IMAGE_SUFFIXES)


def _json_cells(text: str, path: Path) -> Cells:
    """Each line is an object, whose keys are the headings. Numbers keep their spelling."""
    objects = {}
    for line, content in enumerate(io.StringIO(text, newline=None), start=1):
        if not content.strip():
            continue
        try:
            objects[line] = dict.copy(json.loads(content, parse_float=str, parse_int=str))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path}, line {line}: each line must be one JSON object, such as "
                '{"path": "a.jpg", "label": "morel"}.'
            ) from error
    header = list(dict.fromkeys(key for each in objects.values() for key in each))
    rows = [(line, [_json_cell(each.get(key)) for key in header]) for line, each in objects.items()]
    return Cells(header, rows)


def _json_cell(value: Any) -> str:
    if isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else None
    if value is None or value != value:  # NaN
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _text(path: Path) -> str:
    content = path.read_bytes()
    try:
        return content.decode(json.detect_encoding(content))  # UTF-8, or what its mark says
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: the text is not UTF-8, so its letters are ambiguous. In the "
            "spreadsheet, save it as 'CSV UTF-8'."
        ) from error


def _rows(text: str, delimiter: str, path: Path) -> Iterator[Row]:
    """Those that are not blank, with the spaces around their cells removed."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield start, stripped
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {start}: {error}. Is a quote left open?") from error
