"""What a user may say about how to read a data set."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from fewatoms.errors import InputError

ROLES = ("path", "label", "group", "split")


@dataclass(frozen=True)
class DataOptions:
    """How to read a data set, where its files do not say.

    ``images`` is the folder that holds a table's images. ``columns`` gives the name of the column,
    ``.npz`` key or ``.mat`` variable for each role: ``path``, ``label``, ``group`` or ``split``. In
    an ``.npz`` or a ``.mat``, ``path`` names the samples. An empty name means that there is none.
    """

    split: str | None = None
    vectors: bool = False
    image_shape: tuple[int, ...] | None = None
    images: str | os.PathLike[str] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for role, name in self.columns.items():
            if role not in ROLES:
                raise InputError(
                    f"'{role}' is not a column's role. The roles are {', '.join(ROLES)}, as in "
                    "--column label=species."
                )
            if not isinstance(name, str):
                raise InputError(f"The {role} column must be given by its name, not as {name!r}.")
        if self.columns.get("path") == "":
            raise InputError("--column path= needs a name after it, as in --column path=photo.")
