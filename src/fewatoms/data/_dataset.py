"""What every reader returns."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewatoms._arrays import Array, Bools
from fewatoms.errors import InputError

_PART_NAME = re.compile(
    r"(?:seg_)?(?:(?P<train>train(?:ing)?)|(?P<val>val(?:id|idation)?)|(?P<test>test(?:ing)?))"
    r"(?:[ _-]?(?:set|data|images))?"
)


@dataclass(frozen=True)
class Dataset:
    """Samples, not yet decoded, with what their source says about each."""

    source: str
    samples: Array  # paths (objects), images (n, h, w[, c]) or vectors (n, d)
    names: Array  # a path, or ``file.npz[3]``
    labels: Array | None = None  # text
    groups: Array | None = None
    subfolders: Array | None = None  # the folder just below a file's class, or ""
    parts: Array | None = None  # "train", "val" or "test"
    part: str | None = None  # the one that was selected
    left_out: tuple[str, ...] = ()  # other parts, and folders with no images
    notes: tuple[str, ...] = ()  # sentences on how it was read, which every command shows
    label_doubt: str | None = None  # why the labels cannot be relied on
    root: Path | None = None  # the folder that its files are named from
    # Of a folder that ``predict --sort-into`` filled. A picked photo came out of a pile that is
    # not all placed yet, so a model's verdict decided that it is here, and it is no fair test.
    is_picked: Bools | None = None
    is_guess: Bools | None = None  # picked, and still where the model put it

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def holds_vectors(self) -> bool:
        return self.samples.ndim == 2

    def select(self, part: str) -> "Dataset":
        """One part of a data set that carries its own split. ``"all"`` ignores the split."""
        if part == "all":
            return self
        if self.parts is None:
            raise InputError(f"{self.source} has no split, so it has no '{part}' part.")
        part = part_name(part) or part
        if not (chosen := self.parts == part).any():
            raise InputError(
                f"{self.source} has no '{part}' part, only: {', '.join(np.unique(self.parts))}. "
                "Name one of those, or 'all', with --split."
            )
        others = np.unique(self.parts[~chosen]).tolist()
        return replace(self.take(chosen), part=part, left_out=(*self.left_out, *others))

    def take(self, chosen: Bools | slice) -> "Dataset":
        columns = ("samples", "names", "labels", "groups", "subfolders", "parts")
        present = {name: getattr(self, name) for name in (*columns, "is_picked", "is_guess")}
        return replace(self, **{n: v[chosen] for n, v in present.items() if v is not None})

    def without(self, rows: Iterable[int]) -> "Dataset":
        return self.take(~np.isin(np.arange(len(self)), list(rows)))

    def short_names(self) -> Array:
        pairs = zip(self.samples, self.names, strict=True)
        return np.array(
            [
                self.short_name(text_of(s) if isinstance(s, str | os.PathLike) else n)
                for s, n in pairs
            ]
        )

    def short_name(self, name: str) -> str:
        """One that says nothing of the folders above the source."""
        path = path_of(name)
        if self.root and path.is_relative_to(self.root):
            inside = path.relative_to(self.root)
            if not inside.is_absolute() and ".." not in inside.parts:
                return text_of(inside.as_posix())
        return text_of(path.name)

    def require_labels(self) -> Array:
        if self.label_doubt:
            raise InputError(self.label_doubt)
        if self.labels is None:
            raise InputError(
                f"{self.source} has no labels. A folder needs one subfolder for each class, with "
                "every image inside one; a table needs a column called label; an .npz needs "
                "'labels'; a .mat needs 'Label' or 'gnd'."
            )
        return self.labels

    def describe(self) -> str:
        if self.holds_vectors:
            what = f"vectors of length {self.samples.shape[1]}"
        elif self.samples.ndim == 1:
            what = "images"
        else:
            what = f"images of {'x'.join(map(str, self.samples.shape[1:]))}"
        names = [] if self.labels is None else np.unique(self.labels).tolist()
        shown = ", ".join(names if len(names) < 5 else [*names[:3], "..."])
        classes = f" in {len(names)} classes ({shown})" if names else ""
        left_out = f", leaving out: {', '.join(self.left_out)}" if self.left_out else ""
        part = f" (its {self.part} part)" if self.part else ""
        return f"{len(self)} {what}{classes} from {self.source}{part}{left_out}"


def part_name(text: str) -> str | None:
    """The split part that a folder name or a cell stands for, if any."""
    match = _PART_NAME.fullmatch(text.strip().lower())
    return match.lastgroup if match else None


def text_of(path: str | os.PathLike[str]) -> str:
    """A file's name is UTF-8, whatever the locale."""
    return os.fsencode(path).decode(errors="surrogateescape")


def path_of(text: str) -> Path:
    return Path(os.fsdecode(text.encode(errors="surrogateescape")))


def as_text(values: Any) -> Array:
    """Labels as text, such that 3, 3.0 and "3" agree, as do both Unicode forms of an accent."""

    def one(value: Any) -> str:
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return unicodedata.normalize("NFC", str(value))

    return np.array([one(value) for value in np.asarray(values).tolist()], dtype=str)
