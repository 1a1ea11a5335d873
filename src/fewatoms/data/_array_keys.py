"""Which variables of a NumPy or MATLAB file hold the samples, and which go with them."""

import re
from pathlib import Path
from typing import NamedTuple

from fewatoms.data._array_formats import LOGICAL, NUMBERS, Variable
from fewatoms.data._columns import find_heading
from fewatoms.data._options import DataOptions
from fewatoms.data._parts import part_name
from fewatoms.data._phrases import column_option, listed
from fewatoms.errors import InputError

# In lower case, and in order of rank.
_USUAL_NAMES = {
    "path": ("images", "features", "fea", "x", "data", "image", "imgs", "img", "samples"),
    "label": ("labels", "label", "gnd", "y", "targets", "target"),
    "group": ("groups",),
    "split": ("split",),
}
_PART = "training|train|validation|valid|val|testing|test"
_OF_A_PART = re.compile(
    rf"(?P<part>(?i:{_PART}))(?:_|(?=[A-Z]|[xy]$|$))(?P<name>.*)"
    rf"|(?P<name2>.+?)(?:_|(?=[A-Z])|(?<=^[xyXY]))(?P<part2>(?i:{_PART}))"
)


class Keys(NamedTuple):
    """The variables of one part, or of a file that has no parts."""

    part: str | None
    roles: dict[str, str]  # those that the user or a usual name settles. "path" is always there.
    others: list[str]


def choose_keys(path: Path, variables: dict[str, Variable], options: DataOptions) -> list[Keys]:
    """One set of keys, or one for each part of a file with names such as ``x_train``."""
    by_part: dict[str | None, dict[str, str]] = {}  # each key, by its name without the part
    for key in variables:
        part, name = _part_and_name(key)
        by_part.setdefault(part, {})[key if name in by_part.get(part, ()) else name] = key
    given = options.columns.get("path")
    if given in variables:  # That very array is wanted, so it is no part of anything.
        part = _part_and_name(given)[0]
        names = {key: key for key in variables} | by_part[part]
        return [_keys(path, None, names, variables, options, is_alone=True)]
    plain = by_part.pop(None, {})
    parts = {
        part: names
        for part, names in by_part.items()
        if any(_is_matrix(variables[key]) for key in names.values())
    }
    has_own_samples = _usual("path", plain) is not None
    if not parts or (has_own_samples and ("train" in parts or "split" in plain)):
        whole = {key: key for key in variables}
        return [_keys(path, None, whole, variables, options, is_alone=True)]
    if has_own_samples:  # X and y, beside X_test and y_test
        parts = {"train": plain} | parts
    return [_keys(path, part, names, variables, options) for part, names in parts.items()]


def _keys(
    path: Path,
    part: str | None,
    names: dict[str, str],
    variables: dict[str, Variable],
    options: DataOptions,
    is_alone: bool = False,
) -> Keys:
    roles = {}
    for role, given in options.columns.items():
        if not given:
            continue
        name = given if is_alone else _part_and_name(given)[1]
        if is_alone or role == "path" or name in names or part == "train":
            roles[role] = list(names.values())[find_heading(path, name, list(names), role)]
    for role in _USUAL_NAMES.keys() - options.columns.keys():
        free = {name: key for name, key in names.items() if key not in roles.values()}
        if key := _usual(role, free):
            roles[role] = key
    others = [key for key in dict.fromkeys(names.values()) if key not in roles.values()]
    if "path" not in roles:
        roles["path"] = _only_matrix(path, others, variables, names)
        others.remove(roles["path"])
    return Keys(part, {role: roles[role] for role in _USUAL_NAMES if role in roles}, others)


def _usual(role: str, names: dict[str, str]) -> str | None:
    for usual in _USUAL_NAMES[role]:
        for name, key in names.items():
            if name.lower() == usual:
                return key
    return None


def _only_matrix(
    path: Path, keys: list[str], variables: dict[str, Variable], names: dict[str, str]
) -> str:
    matrices = [key for key in keys if _is_matrix(variables[key])]
    if len(matrices) == 1:
        return matrices[0]
    if not matrices:
        held = ", ".join(f"'{key}' ({_about(each)})" for key, each in list(variables.items())[:12])
        raise InputError(
            f"{path} has no array of images or features, only: {held or 'nothing'}. Save the "
            "samples as one array of numbers, with an axis that counts them."
        )
    to_type = {key: name for name, key in reversed(names.items())}
    options = " or ".join(column_option("path", to_type[key]) for key in matrices[:6])
    raise InputError(f"{path}: the samples could be any of {listed(matrices)}. Give {options}.")


def _about(variable: Variable) -> str:
    if variable.kind in (NUMBERS, LOGICAL):
        return "x".join(map(str, variable.shape)) or "a number"
    return variable.kind


def _is_matrix(variable: Variable) -> bool:
    return variable.kind in (NUMBERS, LOGICAL) and sum(n > 1 for n in variable.shape) > 1


def _part_and_name(key: str) -> tuple[str | None, str]:
    """("train", "x") for ``x_train``, ``train_x`` or ``xTrain``."""
    match = _OF_A_PART.fullmatch(key)
    if not match:
        return None, key
    return part_name(match["part"] or match["part2"]), match["name"] or match["name2"] or "images"
