"""Running methods on the same splits of one data set, resumably."""

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from fewatoms._arrays import Array
from fewatoms._cache import Cache
from fewatoms._version import __version__
from fewatoms.classifiers import HELD_OUT_SHARE, Paths
from fewatoms.data import hold_out, required_groups
from fewatoms.errors import InputError
from fewatoms.experiments._results import Comparison, Run
from fewatoms.experiments._splits import Split, SplitRule, draw_splits
from fewatoms.model import METHODS, Entrant, Grouping, Method, Request, Roster, listed

if TYPE_CHECKING:
    from fewatoms.classifiers import Classifier

_RUNS = Cache("comparisons", max_bytes=2**28, n_folders=16)


@dataclass(frozen=True)
class Entry:
    """A row of a table. ``options`` replace those of the request, such as its encoder."""

    name: str
    method: Method
    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    transductive: bool = False
    paths: Paths | None = None  # to tune along, in place of the method's own


class Arena:
    def __init__(self, request: Request, group_by: str, resume: bool) -> None:
        self.request, self.resume, dataset = request, resume, request.dataset
        self.names, self.labels = dataset.short_names(), dataset.require_labels()
        if len(set(self.names)) < len(self.names):  # As from two folders with the same file names.
            self.names = dataset.names
        classes, self._numbers = np.unique(self.labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"{dataset.source} has only one class. A comparison needs two.")
        plain = request.enter(METHODS["src"])
        roster = Roster.of(dataset, plain.loaded, required_groups(dataset, group_by))
        self.groups = Grouping.of(roster, group_by, plain.reader, plain.loaded.samples).groups
        self._is_stated = any(roster.stated_groups)
        self._parts: Array | None = None
        if dataset.parts is not None and {"train", "test"} <= set(dataset.parts):
            is_test = dataset.parts == "test"
            seen = is_test & roster.take(~is_test).has_seen(plain.loaded, self.labels)
            self._parts = np.where(seen, "", dataset.parts)
            if seen.any():
                request.notify(f"Leaving out {seen.sum()} test samples that copy training ones.")

    @property
    def has_own_split(self) -> bool:
        return self._parts is not None

    def draw(self, rule: SplitRule, repeats: int, shots: Sequence[int] = ()) -> list[Split]:
        return draw_splits(
            self._numbers, self.groups, self._parts, rule, shots, repeats, self.request.seed
        )

    def run(self, entries: Sequence[Entry], splits: list[Split]) -> Comparison:
        """A method that fails gets the reason in its row, and the others go on."""
        self._warn_of(splits)
        request, places = self.request, np.arange(len(self.labels))
        used = np.isin(places, np.concatenate([rows for split in splits for rows in split[:3]]))
        if used.mean() < 0.8:  # So that an encoder need not see the rest.
            request = request.of(request.dataset.take(used))
            places = np.cumsum(used) - 1
        runs: dict[str, list[Run]] = {}
        for number, entry in enumerate(entries, 1):
            request.notify(f"{entry.name} ({number} of {len(entries)})")
            own = replace(request, params=dict(entry.params), **entry.options)
            runs[entry.name] = self._attempt(entry, own, splits, places)
            for error in dict.fromkeys(run.error for run in runs[entry.name] if run.error):
                request.notify(f"{entry.name} failed: {error}")
        return Comparison(self.names, self.labels, self.groups, splits, runs)

    def _warn_of(self, splits: list[Split]) -> None:
        notices: dict[str, None] = {}
        for train, _, test, _, shots in splits:
            classes, sizes = np.unique(self.labels[train], return_counts=True)
            if shots and (small := classes[sizes < shots].tolist()):
                notices[f"With fewer than {shots} to train on: {listed(small)}."] = None
            if new := np.setdiff1d(self.labels[test], classes).tolist():
                notices[f"Not in training, and counted as wrong: {listed(new)}."] = None
            if self._is_stated and np.isin(self.groups[test], self.groups[train]).any():
                notices["The given split has groups on both sides, which flatters every row."] = (
                    None
                )
        for notice in notices:
            self.request.notify(notice)

    def _attempt(
        self, entry: Entry, request: Request, splits: list[Split], places: Array
    ) -> list[Run]:
        try:
            entrant = request.enter(entry.method)
        except Exception as error:
            return [_failed(error)] * len(splits)
        runs = []
        for split in splits:
            try:
                runs.append(self._kept_or_run(entry, request, entrant, split, places))
            except Exception as error:
                runs.append(_failed(error))
        return runs

    def _kept_or_run(
        self, entry: Entry, request: Request, entrant: Entrant, split: Split, places: Array
    ) -> Run:
        settings = (
            __version__,
            entry.method.name,
            entry.transductive,
            entry.paths,
            sorted(entry.params),  # A fixed value differs from a tuned one that starts there.
            request.encoder,
        )
        key = hashlib.sha256(
            repr((settings, entrant.estimator.get_params(), split.repeat)).encode()
        )
        for rows in split[:3]:
            for column in (
                entrant.loaded.samples[places[rows]],
                self.labels[rows],
                self.groups[rows],
            ):
                key.update(repr(column.shape).encode() + column.tobytes())
        if self.resume and (kept := _RUNS.get(key.digest())):
            request.notify(f"  Repeat {split.repeat + 1} is kept from an earlier run.")
            return Run(**json.loads(kept))
        run = self._run(
            entry,
            replace(request, seed=(request.seed + split.repeat) % 2**32),
            entrant,
            split,
            places,
        )
        _RUNS.put(key.digest(), json.dumps(asdict(run)).encode())
        return run

    def _run(
        self, entry: Entry, request: Request, entrant: Entrant, split: Split, places: Array
    ) -> Run:
        started = time.perf_counter()
        [entrant] = request.with_learned_encoder([entrant], places[split.train])
        estimator: Classifier = clone(entrant.estimator).set_params(random_state=request.seed)

        def labelled(rows: Array) -> tuple[Array, Array, Array]:
            return entrant.loaded.samples[places[rows]], self.labels[rows], self.groups[rows]

        known = self._numbers[split.train]
        paths = estimator.tuning_paths(len(set(known))) if entry.paths is None else entry.paths
        chosen = {}
        if paths := {
            name: path for name, path in paths.items() if entry.params.get(name, "auto") == "auto"
        }:
            validation = split.validation[np.isin(self._numbers[split.validation], known)]
            rows = np.concatenate([split.train, validation])
            held = np.isin(rows, validation)
            if not held.any():
                held = hold_out(
                    known, self.groups[rows], HELD_OUT_SHARE, np.random.default_rng(request.seed)
                )
            chosen = estimator.best_settings(*labelled(rows), held, paths)
        estimator.set_params(**chosen)
        transductive = entry.transductive and entry.method.can_transduce
        (estimator.fit_for_transduction if transductive else estimator.fit_loaded)(
            *labelled(split.train)
        )
        fitted = time.perf_counter()
        score = estimator.transduce_loaded if transductive else estimator.score_loaded
        predicted = estimator.classes_[score(labelled(split.test)[0]).argmax(axis=1)].tolist()
        return Run(
            str(entrant.reader),
            predicted,
            fitted - started,
            time.perf_counter() - fitted,
            chosen | estimator.chosen_params(),
            transductive,
        )


def _failed(error: Exception) -> Run:
    return Run(error=str(error) if isinstance(error, InputError) else repr(error))
