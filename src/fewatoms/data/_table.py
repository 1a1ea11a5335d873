"""Label tables, as spreadsheets save them: a row for each image."""

import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from fewatoms._arrays import Array
from fewatoms.data._dataset import Dataset, as_text, part_name, path_of, text_of
from fewatoms.data._image_files import IMAGE_SUFFIXES
from fewatoms.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv")
_DELIMITERS = ",;\t"
_MAX_TITLE_ROWS = 50
# Each column's headings, in lower case and without spaces or signs. Its own name outranks the rest.
_HEADINGS = {
    "path": re.compile("((image|img|photo|picture)(file)?|file)(path|name)?s?|paths?|input"),
    "label": re.compile("labels?|class(es|name|label)?|category|species|target"),
    "group": re.compile("groups?|groupid|specimen(id)?"),
    "split": re.compile("split|set|subset|part|partition"),
}

_Row = tuple[int, list[str]]  # with its line's number


def read_table(path: Path, needs_labels: bool) -> Dataset:
    """Paths are relative to the table's own folder."""
    header, rows = _header_and_rows(path)
    if not rows:
        raise InputError(f"{path} has no row below its header.")

    def column(role: str) -> Array | None:
        place = _place_of(role, header, path)
        return None if place is None else np.array([cells[place] for _, cells in rows])

    files, labels = column("path"), column("label") if needs_labels else None
    assert files is not None
    if labels is not None and not _places("label", header) and len(set(labels)) == len(labels):
        labels = None  # The only other column numbers or describes the rows.
    if (files == "").any():
        raise InputError(f"{path}, line {rows[(files == '').argmax()][0]}: there is no file name.")
    paths = [_find(path.parent, name) for name in files.tolist()]
    groups, split = column("group") if needs_labels else None, column("split")
    parts = None if split is None else np.array([part_name(name) or name for name in split])
    if parts is not None and not any(map(part_name, set(parts))):
        parts = None  # "Part" or "set" of something else.
    if needs_labels and parts is not None and (parts == "").any():
        line = rows[(parts == "").argmax()][0]
        raise InputError(f"{path}, line {line}: the split is empty. Write train, val or test.")
    return Dataset(
        source=str(path),
        samples=np.array(paths, dtype=object),
        names=np.array(list(map(text_of, paths))),
        labels=None if labels is None else _names(labels),
        groups=None if groups is None else _names(groups),
        parts=parts,
        root=path.parent,
    )


def _header_and_rows(path: Path) -> tuple[list[str], list[_Row]]:
    """The header is the first row that names a path column, beside others if there is such."""
    text = _text(path)
    found = []
    for delimiter in _DELIMITERS:
        for line, cells in islice(_rows(text, delimiter, path), _MAX_TITLE_ROWS):
            if _places("path", cells):
                n_known = sum(bool(_places(role, cells)) for role in _HEADINGS)
                found.append((-n_known, sum(map(bool, cells)) == 1, line, delimiter))
    if not found:
        raise InputError(
            f"{path} has no header with a column called path, file or image. Start it with a row "
            "such as: path,label"
        )
    *_, first, delimiter = min(found)
    (_, header), *rows = (row for row in _rows(text, delimiter, path) if row[0] >= first)
    while rows and all(_places(role, rows[0][1]) for role in ("path", "label")):
        (_, header), *rows = rows  # That was a title, in a header's words.
    in_use = [place for role in _HEADINGS for place in _places(role, header)]
    for line, cells in rows:
        if any(_swallows_rows(cell, place in in_use) for place, cell in enumerate(cells)):
            raise InputError(f"{path}, line {line}: a cell runs over lines. Is a quote left open?")
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: there are more cells than the header has. Put quotes "
                f"around a name that holds {delimiter!r}."
            )
        cells += [""] * (len(header) - len(cells))
    return header, [row for row in rows if row[1] != header]


def _swallows_rows(cell: str, is_in_use: bool) -> bool:
    """A note may have several lines, but not ones that name images."""
    _, newline, rest = cell.lower().replace("\r", "\n").partition("\n")
    return bool(newline) and (is_in_use or any(suffix in rest for suffix in IMAGE_SUFFIXES))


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


def _rows(text: str, delimiter: str, path: Path) -> Iterator[_Row]:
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


def _places(role: str, header: list[str]) -> list[int]:
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    places = [i for i, name in enumerate(names) if name and _HEADINGS[role].fullmatch(name)]
    return [i for i in places if role in names[i]] or places


def _place_of(role: str, header: list[str], path: Path) -> int | None:
    places = _places(role, header)
    if role == "label" and not places:
        known = {place for other in _HEADINGS for place in _places(other, header)}
        places = [place for place, name in enumerate(header) if name and place not in known]
    if len(places) > 1:
        raise InputError(
            f"{path}: the {role} could be in any of the columns "
            f"{', '.join(repr(header[place]) for place in places)}. Call only one '{role}'."
        )
    return places[0] if places else None


def _names(cells: Array) -> Array:
    """A cell pasted from a web page has no-break spaces, which look like the plain ones."""
    return as_text(np.strings.replace(cells, "\xa0", " "))


def _find(folder: Path, name: str) -> Path:
    """Windows writes backslashes, and a Mac stores accents apart from their letters."""
    slashed = name.replace("\\", "/")
    forms = (name, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD")))
    paths = (folder / path_of(form) for form in forms)
    return next(filter(os.path.lexists, paths), folder / path_of(slashed))
