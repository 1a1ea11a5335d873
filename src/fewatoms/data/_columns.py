"""Which column holds the paths, the labels, the groups and the split.

A column is taken if the user names it, if its heading says so, or if only its cells fit. Where two
would give different results, the message shows the option for each.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fewatoms.data._image_files import IMAGE_SUFFIXES
from fewatoms.data._options import DataOptions
from fewatoms.data._parts import part_mentioned, parts_among, with_usual_names, words
from fewatoms.data._phrases import argument, column_option, listed
from fewatoms.errors import InputError

# Headings, in lower case and without spaces or signs.
HEADINGS = {
    "path": re.compile("((image|img|photo|picture)(file)?|file)(path|name)?s?|paths?|input"),
    "label": re.compile("labels?|class(es|name|label)?|category|species|target"),
    "group": re.compile("groups?|groupid|specimen(id)?"),
    "split": re.compile("split|set|dataset|subset|part|partition"),
}
ID_HEADING = re.compile("(image|img|photo|picture|file)?id(code)?|name")
_SPLIT_HEADING = re.compile(r"(data(set)?)?split|partition|train(ing)?\w*(test|val)\w*")
_CODES = {"0", "1", "2", "3"}  # for the parts, as in MATLAB's image databases
_LABEL_WORDS = {"label", "labels", "class"}
_YES = re.compile(r"1(\.0+)?(e\+?0+)?|true|yes|y|t", re.IGNORECASE)
_YES_OR_NO = re.compile(rf"{_YES.pattern}|0(\.0+)?(e\+?0+)?|false|no|n|f|", re.IGNORECASE)
_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*")
_MAX_OPTIONS = 6


@dataclass(eq=False)
class Column:
    heading: str
    cells: list[str]

    @cached_property
    def values(self) -> set[str]:
        return set(self.cells) - {""}

    @cached_property
    def is_yes_or_no(self) -> bool:
        return bool(self.values) and all(map(_YES_OR_NO.fullmatch, self.values))

    @cached_property
    def marks(self) -> list[bool]:
        """Where it says yes."""
        yes = set(filter(_YES.fullmatch, self.values))
        return [cell in yes for cell in self.cells]

    def is_headed(self, role: str) -> bool:
        return bool(HEADINGS[role].fullmatch(simple(self.heading)))


class Choice(NamedTuple):
    """The cells for one role, and the columns that they come from."""

    cells: list[str]
    columns: list[Column]


class ColumnChooser:
    """Gives each column to one role at most. Ask for paths, labels, the split and then groups."""

    def __init__(self, source: object, columns: list[Column], options: DataOptions) -> None:
        self._source, self._options = source, options
        self._all = columns
        self._named = {
            role: find_heading(source, name, [column.heading for column in columns], role)
            for role, name in options.columns.items()
            if name
        }
        named = [columns[place] for place in self._named.values()]
        self._free = [c for c in columns if c.heading and c not in named]
        self.taken: dict[str, list[str]] = {}

    def paths(self) -> list[str]:
        cells = self._choose("path", self._find_paths)
        assert cells is not None
        return cells

    def labels(self, may_guess: bool = True) -> list[str] | None:
        """Without ``may_guess``, the headings have to say which they are."""
        return self._choose("label", lambda: self._find_labels(may_guess))

    def groups(self) -> list[str] | None:
        return self._choose("group", lambda: self._only("group", self._headed("group")))

    def parts(self, must_be_sure: bool) -> list[str] | None:
        """Doubt about the split matters only for labelled data, or if a part is asked for."""
        if "split" in self._named:
            column = self._all[self._named["split"]]
            self.taken["split"] = [column.heading]
            return parts_in(column)
        try:
            return self._choose("split", self._find_parts)
        except InputError:
            if must_be_sure or self._options.split:
                raise
            return None

    def left(self) -> list[str]:
        return [column.heading for column in self._free]

    def no_labels(self) -> str:
        """Why ``labels`` found none, and what to do."""
        others = [column.heading for column in self._free]
        if not others:
            return f"{self._source} has no labels. Add a column called label."
        return (
            f"{self._source} has no labels by a usual name. If they are in one of "
            f"{listed(others)}, name it, as in {column_option('label', others[-1])}."
        )

    def _choose(self, role: str, find: Callable[[], Choice | None]) -> list[str] | None:
        if role in self._named:
            choice: Choice | None = _whole(self._all[self._named[role]])
        else:
            choice = None if role in self._options.columns else find()
        if choice is None:
            return None
        self._free = [column for column in self._free if column not in choice.columns]
        self.taken[role] = [column.heading for column in choice.columns]
        return choice.cells

    def _headed(self, role: str) -> list[Column]:
        """Those whose heading is a usual one. An empty column counts only if no other does."""
        columns = [column for column in self._free if column.is_headed(role)]
        return [column for column in columns if column.values] or columns

    def _only(self, role: str, columns: list[Column]) -> Choice | None:
        """The one of these, or the one with the role's own name if the others group rows alike."""
        own = [column for column in columns if simple(column.heading) in (role, f"{role}s")]
        if len(own) == 1 and all(group_alike(own[0].cells, other.cells) for other in columns):
            return _whole(own[0])
        if any(other.cells != columns[0].cells for other in columns):
            raise self._question(role, columns)
        return _whole(columns[0]) if columns else None

    def _question(self, role: str, columns: list[Column]) -> InputError:
        headings = [column.heading for column in columns]
        if len(set(headings)) < len(headings):
            return _same_heading(self._source, max(headings, key=headings.count))
        options = " or ".join(column_option(role, name) for name in headings[:_MAX_OPTIONS])
        return InputError(
            f"{self._source}: the {role} could be in any of the columns {listed(headings)}. "
            f"Give {options}."
        )

    def _find_paths(self) -> Choice:
        headed = self._headed("path")
        files = [column for column in self._free if any(map(names_an_image, column.cells[:100]))]
        ids = [column for column in self._free if ID_HEADING.fullmatch(simple(column.heading))]
        columns = [column for column in headed if column in files] or files or headed or ids
        columns = [column for column in columns if "path" in simple(column.heading)] or columns
        if choice := self._only("path", columns):
            return choice
        raise InputError(
            f"{self._source} has no column called path, file or image. Name one of "
            f"{listed(self.left())} with --column path=HEADING."
        )

    def _find_labels(self, may_guess: bool) -> Choice | None:
        headed = self._headed("label")
        # A class of a one-hot table may be called "target".
        flagged = [column for column in self._free if column.is_yes_or_no]
        is_class = all(c in flagged and "label" not in simple(c.heading) for c in headed)
        is_class = is_class and _have_one_mark_each(flagged)
        if (not headed or is_class) and (one_hot := self._one_hot(flagged)):
            return one_hot
        others = [c for c in self._free if c not in headed and not _could_be_split(c)]
        worded = [  # such as "true label" or "class id"
            c for c in others if _LABEL_WORDS.intersection(words(c.heading)) and _repeats(c)
        ]
        if headed:
            rivals = [c for c in worded if not group_alike(c.cells, headed[0].cells)]
            return self._only("label", headed + rivals)
        if worded or not may_guess:
            return self._only("label", worded)
        others = [column for column in others if not column.is_headed("group")]
        if len(others) > 1:
            others = [
                c for c in others if len(c.values) > 1 and 2 * c.cells.count("") < len(c.cells)
            ]
        return self._only("label", list(filter(_repeats, others)))

    def _one_hot(self, flagged: list[Column]) -> Choice | None:
        """A column for each class, with a 1 in one of them."""
        classes = [column for column in flagged if not part_mentioned(column.heading)]
        if len(classes) == len(flagged) - 1 and _have_one_mark_each(flagged):
            classes = flagged  # "train" beside "bus"
        rows = _headings_set(classes)
        if len(classes) < 2 or not all(rows):
            self._refuse_stray_marks(classes)
        if len(classes) < 2 or 2 * sum(len(row) == 1 for row in rows) <= len(rows):
            return None
        if several := [at for at, row in enumerate(rows) if len(row) > 1]:
            raise InputError(
                f"{self._source} looks one-hot, with a column for each class, but row "
                f"{several[0] + 1} below the header is marked {listed(rows[several[0]])}. An image "
                f"has one class. Mend the {len(several)} such rows, or learn one column's yes and "
                f"no, as in {column_option('label', classes[0].heading)}."
            )
        return Choice([row[0] if row else "" for row in rows], classes)

    def _refuse_stray_marks(self, classes: list[Column]) -> None:
        """One cell such as #N/A would otherwise hide that its column is a class."""
        for column in (c for c in self._free if not c.is_yes_or_no and not c.is_headed("label")):
            strays = [cell for cell in column.cells if not _YES_OR_NO.fullmatch(cell)]
            if not classes or not 0 < 2 * len(strays) < len(column.cells):
                continue
            rows = zip(_headings_set([*classes, column]), column.cells, strict=True)
            if all(len(marked) == 1 for marked, cell in rows if _YES_OR_NO.fullmatch(cell)):
                raise InputError(
                    f"{self._source} looks one-hot, with a column for each class, but "
                    f"'{column.heading}' holds '{strays[0]}'. Write 1 or 0 there, or name the "
                    "labels' column with --column label=HEADING."
                )

    def _find_parts(self) -> Choice | None:
        columns = list(filter(_could_be_split, self._free))
        flagged = list(filter(_marks_a_part, columns))
        choices = [_named_parts(column) for column in columns if column not in flagged]
        if together := _flagged_parts(flagged):
            choices.append(together)
        elif len(flagged) > 1:
            raise self._question("split", columns)
        if any(choice.cells != choices[0].cells for choice in choices):
            raise self._question("split", columns)
        if not choices:
            return None
        if not parts_among(choices[0].cells) and not self._options.split:
            names = sorted(columns[0].values)
            raise InputError(
                f"{self._source}: the column '{columns[0].heading}' holds {listed(names)}, and not "
                f"train, val or test. Choose a part, as in --split {argument(names[0])}, or "
                "ignore the column with --column split= (and no name)."
            )
        return choices[0]


def simple(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def names_an_image(cell: str) -> bool:
    return "." + cell.rpartition(".")[2].lower() in IMAGE_SUFFIXES and "." in cell


def group_alike(first: Sequence[object], second: Sequence[object]) -> bool:
    """Whether two columns put the same rows together, as a class's number and its name do."""
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def find_heading(source: object, name: str, headings: list[str], role: str) -> int:
    """The place of the heading that the user named, in any case if none is exactly that."""
    places = [at for at, heading in enumerate(headings) if heading == name]
    places = places or [
        at for at, each in enumerate(headings) if simple(each) == simple(name) != ""
    ]
    if len(places) > 1:
        raise _same_heading(source, name)
    if not places:
        raise InputError(
            f"{source} has no '{name}', which {column_option(role, name)} names. It has "
            f"{listed(filter(None, headings), 20) or 'nothing'}."
        )
    return places[0]


def parts_in(column: Column) -> list[str]:
    """Each row's part, from a column that is known to hold the split."""
    return (_flagged_parts([column]) or _named_parts(column)).cells


def taken_note(source: object, taken: dict[str, list[str]], left: Iterable[str]) -> str:
    """The sentence that says which column was taken for what."""
    uses = ", ".join(f"the {role} from {listed(names, 4)}" for role, names in taken.items())
    unused = listed(left, 12)
    return f"In {source}, took {uses}{f'; left {unused}' if unused else ''}."


def _same_heading(source: object, heading: str) -> InputError:
    return InputError(f"{source} has more than one column called '{heading}'. Rename one.")


def _whole(column: Column) -> Choice:
    return Choice(column.cells, [column])


def _repeats(column: Column) -> bool:
    """Whether it could hold classes, unlike a column that numbers, measures or describes rows."""
    is_measured = any(map(_FRACTION.fullmatch, column.values))
    return bool(column.values) and len(set(column.cells)) < len(column.cells) and not is_measured


def _marks_a_part(column: Column) -> bool:
    """As ``is_valid`` does. A 1 under ``split`` does not say which part it means."""
    return column.is_yes_or_no and bool(part_mentioned(column.heading))


def _could_be_split(column: Column) -> bool:
    if _marks_a_part(column):
        return True
    heading = simple(column.heading)
    if _SPLIT_HEADING.fullmatch(heading):
        return bool(column.values)
    if heading in ("set", "subset") and len(column.values) in (2, 3) and column.values <= _CODES:
        return True
    if not 0 < len(column.values) <= 10:
        return False
    mentions = list(map(part_mentioned, column.values))
    n_parts = len(set(mentions) - {None})
    if column.is_headed("split"):
        return n_parts > 0  # Otherwise it is a "part" or a "set" of something else.
    return n_parts > 1 and mentions.count(None) <= 1


def _named_parts(column: Column) -> Choice:
    return Choice(with_usual_names(column.cells), [column])


def _flagged_parts(columns: list[Column]) -> Choice | None:
    """From columns such as ``is_valid`` and ``is_test``, if no row is in two parts."""
    if not columns or not all(map(_marks_a_part, columns)):
        return None
    parts = {column.heading: part_mentioned(column.heading) for column in columns}
    rows = _headings_set(columns)
    if len(set(parts.values())) < len(columns) or any(len(row) > 1 for row in rows):
        return None
    rest = next((part for part in ("train", "test", "val") if part not in parts.values()), "")
    return Choice([str(parts[row[0]]) if row else rest for row in rows], columns)


def _headings_set(columns: list[Column]) -> list[list[str]]:
    """For each row, the headings of these columns under which it says yes."""
    rows = zip(*(column.marks for column in columns), strict=True)
    return [[c.heading for c, is_set in zip(columns, row, strict=True) if is_set] for row in rows]


def _have_one_mark_each(columns: list[Column]) -> bool:
    return len(columns) > 1 and all(len(row) == 1 for row in _headings_set(columns))
