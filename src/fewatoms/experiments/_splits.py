"""Seeded, stratified splits that keep each group on one side, and their file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Array, Ints
from fewatoms.data import group_members, hold_out
from fewatoms.errors import InputError

_SIDES = ("train", "validation", "test")


class Split(NamedTuple):
    train: Ints
    validation: Ints  # only for tuning; if there is none, a part of the training rows serves
    test: Ints
    repeat: int
    shots: int | None  # training samples a class, where that was asked for


class SplitRule(NamedTuple):
    train_share: float = 0.8  # with any validation rows
    validation_share: float = 0.0  # of those
    most_a_class: int | None = None  # divided between the sides by ``train_share``


def draw_splits(
    labels: Ints,
    groups: Ints,
    parts: Array | None,
    rule: SplitRule,
    shots: Sequence[int],
    repeats: int,
    seed: int,
) -> list[Split]:
    """``parts``, if they have a test part, stand in for the random division."""

    def divide(rows: Ints, share: float, rng: np.random.Generator) -> tuple[Ints, Ints]:
        held = hold_out(labels[rows], groups[rows], share, rng)
        return rows[~held], rows[held]

    def at_most(rows: Ints, count: int | None) -> Ints:
        return np.sort(np.concatenate([rows[own[:count]] for own in group_members(labels[rows])]))

    splits = []
    for repeat in range(repeats):
        rng, validation = np.random.default_rng([seed, repeat]), np.empty(0, int)
        if parts is None:
            train, test = divide(np.arange(len(labels)), 1 - rule.train_share, rng)
        else:
            train, validation, test = (
                np.flatnonzero(parts == name) for name in ("train", "val", "test")
            )
        if not len(test):
            raise InputError(
                "Nothing is left to test on: a class needs two separate samples, or give --test "
                "with samples that are not in the training data."
            )
        if rule.validation_share and not len(validation):
            train, validation = divide(train, rule.validation_share, rng)
        if shots:  # Labels beyond the shots must not reach tuning either.
            validation = validation[:0]
        most = rule.most_a_class and max(round(rule.most_a_class * rule.train_share), 1)
        test = at_most(
            rng.permutation(test), rule.most_a_class and max(rule.most_a_class - (most or 0), 1)
        )
        order = rng.permutation(train)  # One order, so that more shots hold the fewer.
        if max(shots, default=0) > (largest := np.bincount(labels[train]).max()):
            raise InputError(
                f"--shots asks for {max(shots)}, but no class has over {largest} to train on."
            )
        counts: Sequence[int | None] = shots or [None]
        for count in counts:
            splits.append(Split(at_most(order, count or most), validation, test, repeat, count))
    return splits


def splits_as_json(splits: Sequence[Split], names: Array) -> str:
    return json.dumps(
        [
            {
                **{side: names[getattr(s, side)].tolist() for side in _SIDES},
                "repeat": s.repeat,
                "shots": s.shots,
            }
            for s in splits
        ]
    )


def read_splits(path: Path, names: Array) -> list[Split]:
    """A JSON list of objects, each with the samples' names or numbers under "train" and "test"."""
    rows = {name: row for row, name in enumerate(names.tolist())} | {
        row: row for row in range(len(names))
    }
    try:
        splits = []
        for number, each in enumerate(json.loads(path.read_bytes())):
            train, validation, test = (
                np.array([rows[name] for name in each.get(side, [])], int) for side in _SIDES
            )
            shots = each.get("shots") and int(each["shots"])
            splits.append(Split(train, validation, test, int(each.get("repeat", number)), shots))
    except KeyError as error:
        raise InputError(
            f"{path} names {error}, which is not in the data, such as {names[0]} is."
        ) from error
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"Cannot read the splits {path} ({error}). --save-splits writes one."
        ) from error
    for split in splits:
        together = np.concatenate(split[:3])
        if not (len(split.train) and len(split.test)) or len(set(together)) < len(together):
            raise InputError(f"Each split in {path} needs train and test samples, and none twice.")
    if not splits:
        raise InputError(f"{path} holds no split.")
    return splits
