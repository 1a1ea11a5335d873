"""Comparing methods on a user's data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fewatoms.data import Dataset, read_labelled, reading_past, sample_array
from fewatoms.errors import InputError
from fewatoms.experiments._arena import Arena
from fewatoms.experiments._protocols import PROTOCOLS, Protocol
from fewatoms.experiments._results import Comparison
from fewatoms.experiments._splits import SplitRule, read_splits
from fewatoms.experiments._trial import Entry
from fewatoms.experiments._yardsticks import YARDSTICKS
from fewatoms.model import BUILT_IN_ENCODERS, METHODS, Notify, Request

_REPEATS = 5


def compare(
    data: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    test: str | os.PathLike[str] | None = None,
    methods: Sequence[str] | None = None,
    yardsticks: bool = True,
    params: Mapping[str, Any] | None = None,
    encoder: str | os.PathLike[str] = "auto",
    shots: Sequence[int] = (),
    repeats: int | None = None,
    train_share: float = 0.8,
    transductive: bool = False,
    protocol: str | None = None,
    splits: str | os.PathLike[str] | None = None,
    seed: int = 0,
    group_by: str = "auto",
    image_size: int | tuple[int, int] | None = None,
    image_shape: tuple[int, ...] | None = None,
    grey: bool = False,
    resume: bool = True,
    skip_unreadable: bool = False,
    device: str = "auto",
    scheduler: str | None = None,
    progress: bool | None = None,
    notify: Notify = lambda message: None,
) -> Comparison:
    """Run methods on the same splits. The options are those of ``fewatoms compare``.

    ``params`` is for ``--set``, with keys such as ``"src.alpha"``.
    """
    if protocol not in (None, *PROTOCOLS):
        raise InputError(f"There is no protocol {protocol!r}. Use one of: {', '.join(PROTOCOLS)}.")
    if not 0 < train_share < 1 or min([*shots, repeats or 1]) < 1 or repeats == 0 or seed < 0:
        raise InputError(
            "The training share must be between 0 and 1, shots and repeats 1 or more, and the "
            "seed 0 or more."
        )
    if splits and (shots or repeats):
        raise InputError("--splits decides the training sets: leave out --shots and --repeats.")
    paper = PROTOCOLS[protocol] if protocol else None
    if paper and not methods:
        entries = paper.entries()
    else:
        names = methods or [name for name in METHODS if transductive or name != "dsc-src"]
        entries = [_entry(name, transductive, paper) for name in names]
    entries += [Entry(name, method) for name, method in YARDSTICKS.items() if yardsticks]
    entries = with_params(list({entry.name: entry for entry in entries}.values()), params or {})

    if transductive and not any(entry.method.can_transduce for entry in entries):
        notify("None of these methods can be transductive: only kcrc, dsrc and dsc-src can.")
    dataset = read_whole(data, labels, groups, test, image_shape, group_by, notify)
    request = Request(
        dataset, os.fspath(encoder), seed=seed, image_shape=image_shape, image_size=image_size,
        grey=grey, device=device, scheduler=scheduler, progress=progress, notify=notify,
    )  # fmt: skip
    request = paper.adapt(request) if paper else request
    arena = reading_past(
        dataset, lambda part: Arena(request.of(part), group_by, resume), skip_unreadable, notify
    )
    if splits:
        return arena.run(entries, read_splits(Path(splits), arena.names))
    if paper:
        rule, repeats = paper.rule(arena.labels, train_share), repeats or paper.repeats
    else:
        rule, repeats = (
            SplitRule(train_share),
            repeats or (1 if arena.has_own_split and not shots else _REPEATS),
        )
    return arena.run(entries, arena.draw(rule, repeats, list(dict.fromkeys(shots))))


def _entry(name: str, transductive: bool, paper: Protocol | None) -> Entry:
    """``src``, or with an encoder of its own ``src:autoencoder``."""
    method, _, encoder = name.partition(":")
    if method not in METHODS | YARDSTICKS:
        raise InputError(f"There is no method {method!r}. Use: {', '.join(METHODS | YARDSTICKS)}.")
    options: dict[str, Any] = {"encoder": encoder} if encoder else {}
    if paper and encoder and encoder not in BUILT_IN_ENCODERS:
        options |= paper.pretrained
    transductive |= bool(paper and paper.transductive)
    return Entry(name, (METHODS | YARDSTICKS)[method], {}, options, transductive)


def with_params(entries: list[Entry], params: Mapping[str, Any]) -> list[Entry]:
    for key, value in params.items():
        method, _, name = key.rpartition(".")
        if name == "random_state":
            raise InputError("Each repeat has its own seed. Give --seed in place of random_state.")
        if not any(entry.method.name == method for entry in entries):
            raise InputError(
                f"--set {key} names no method that is compared. Write it as METHOD.NAME=VALUE."
            )
        entries = [
            replace(entry, params={name: value, **entry.params})
            if entry.method.name == method
            else entry
            for entry in entries
        ]
    for entry in entries:
        entry.method.build(dict(entry.params))  # A mistake should cost no wait.
    return entries


def read_whole(
    data: Any,
    labels: Any,
    groups: Any,
    test: Any,
    image_shape: tuple[int, ...] | None,
    group_by: str,
    notify: Notify,
) -> Dataset:
    """``data`` with its own split, if any; or its training part, followed by ``test``."""
    options: dict[str, Any] = {"image_shape": image_shape, "group_by": group_by}
    first = read_labelled(data, labels, groups, usual_part="train" if test else "all", **options)
    notify(f"Read {first.describe()}.")
    if not test:
        return first
    second = read_labelled(test, usual_part="test", **options)
    notify(f"Read {second.describe()}.")
    lengths = [each.holds_vectors and each.samples.shape[1] for each in (first, second)]
    if lengths[0] != lengths[1] or set(first.require_labels()).isdisjoint(second.require_labels()):
        raise InputError(
            f"{second.source} does not hold samples of {first.source}'s kind, length and classes."
        )

    def column(name: str) -> Any:
        sides = [(getattr(each, name), len(each)) for each in (first, second)]
        return np.concatenate([np.full(n, "") if own is None else own for own, n in sides])

    return Dataset(
        first.source,
        sample_array([*first.samples, *second.samples]),
        column("names"),
        column("labels"),
        column("groups"),
        column("subfolders"),
        np.repeat(["train", "test"], [len(first), len(second)]),
        root=first.root,
    )
