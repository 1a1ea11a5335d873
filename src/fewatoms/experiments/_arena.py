"""Running methods on the same splits of one data set, resumably."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from fewatoms._arrays import Array
from fewatoms._runtime.cache import Cache
from fewatoms._runtime.cluster import spread
from fewatoms.data import required_groups
from fewatoms.errors import InputError
from fewatoms.experiments._provenance import library_versions, source_digest
from fewatoms.experiments._results import Comparison, Run
from fewatoms.experiments._splits import Split, SplitRule, draw_splits
from fewatoms.experiments._trial import Entry, Trial, failed
from fewatoms.model import METHODS, Grouping, Request, Roster, listed

_RUNS = Cache("comparisons", max_bytes=2**28, n_folders=16)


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
            seen = is_test & roster.take(~is_test).has_seen(roster.signatures, self.labels)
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
        trials: dict[str, Trial] = {}
        jobs: list[tuple[str, int, bytes]] = []
        source, libraries = source_digest(), library_versions()
        for entry in entries:
            own = replace(request, params=dict(entry.params), **entry.options)
            try:
                trial = Trial.of(entry, own, self.labels, self.groups, places)
            except Exception as error:
                runs[entry.name] = [failed(error)] * len(splits)
                continue
            trials[entry.name], runs[entry.name] = trial, [Run()] * len(splits)
            for number, split in enumerate(splits):
                key = trial.key(split, (source, libraries))
                if self.resume and (kept := _RUNS.get(key)):
                    request.notify(
                        f"{entry.name}: repeat {split.repeat + 1} is kept from an earlier run."
                    )
                    runs[entry.name][number] = Run(**json.loads(kept))
                else:
                    jobs.append((entry.name, number, key))
        results = spread(_run_job, (trials, splits), jobs, request.scheduler)
        for done, (name, number, key) in enumerate(jobs):
            if not done or jobs[done - 1][0] != name:
                request.notify(f"{name} ({list(runs).index(name) + 1} of {len(runs)})")
            run, source_that_ran = next(results)
            runs[name][number] = run
            if source_that_ran != source:
                request.notify(
                    f"{name}: repeat {splits[number].repeat + 1} may have run on other code, and "
                    "is not kept. fewatoms was edited meanwhile, or differs on a worker."
                )
            elif not run.error:
                _RUNS.put(key, json.dumps(asdict(run)).encode())
        next(results, None)  # Lets go of the cluster.
        for name, own_runs in runs.items():
            for cause in dict.fromkeys(run.error for run in own_runs if run.error):
                request.notify(f"{name} failed: {cause}")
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


def _run_job(
    shared: tuple[dict[str, Trial], list[Split]], job: tuple[str, int, bytes]
) -> tuple[Run, str]:
    """The run, and the digest of the source that made it."""
    (trials, splits), (name, number, _) = shared, job
    try:
        run = trials[name].run(splits[number])
    except Exception as error:
        run = failed(error)
    return run, source_digest()
