"""What the method ``auto`` becomes."""

from collections.abc import Sequence

import numpy as np

from fewatoms.data import hold_out
from fewatoms.errors import InputError
from fewatoms.model._fit import Contest, Entrant, Notify
from fewatoms.model._grouping import Grouping
from fewatoms.model._methods import METHODS, Method
from fewatoms.model._request import LEARNED_ENCODERS, Request

_MAX_CONTEST_ROWS = 3000


def candidates(request: Request, exportable: bool) -> list[Method]:
    """Those of the usual methods that can take this request."""
    spec = request.pretrained_for(None)
    names = ["kcrc"] if spec or exportable else ["kcrc", "src"]
    if not (spec or request.dataset.holds_vectors or request.encoder in LEARNED_ENCODERS):
        names.append("dsdl" if exportable else "dsrc-supervised")
    able, refusals = [], []
    for method in map(METHODS.__getitem__, names):
        try:
            request.estimator(method, spec)
            able.append(method)
        except InputError as error:
            refusals.append(str(error))
    if not able:
        raise InputError("\n".join(refusals))
    if spec:
        request.notify(f"Using kcrc on {spec.name}, the recipe for photos.")
    elif len(able) == 1:
        request.notify(f"Using {able[0].name}, the only usual method that takes these options.")
    return able


def hold_contest(
    entrants: Sequence[Entrant], grouping: Grouping, seed: int, notify: Notify
) -> tuple[Entrant, Contest | None]:
    """Fits each on the same three quarters of the groups, and scores it on the rest."""
    from sklearn.base import clone

    from fewatoms.classifiers import HELD_OUT_SHARE, HeldOut, Training, Tuner

    if len(entrants) == 1:
        return entrants[0], None
    names, groups, rng = grouping.roster.labels, grouping.groups, np.random.default_rng(seed)
    labels = np.unique(names, return_inverse=True)[1]
    if not (held := hold_out(labels, groups, HELD_OUT_SHARE, rng)).any():
        notify(f"Using {entrants[0].method.name}: there is no sample to spare for a comparison.")
        return entrants[0], None
    rows = np.sort(rng.permutation(np.flatnonzero(held))[:_MAX_CONTEST_ROWS])
    notify(f"Comparing {len(entrants)} methods on {len(rows)} held-out samples.")
    trials, results = [], []
    for entrant in entrants:
        samples = entrant.loaded.samples
        fitted = clone(entrant.estimator).fit_loaded(samples[~held], names[~held], groups[~held])
        trials.append(HeldOut(rows, scores := fitted.score_loaded(samples[rows])))
        results.append(
            f"{entrant.method.name} {np.mean(scores.argmax(axis=1) == labels[rows]):.1%}"
        )
    tuner = Tuner(Training(samples, labels, groups), rng)
    best = tuner.best_of(trials)
    notify(
        f"Using {entrants[best].method.name}, which gave the best probabilities there. "
        f"Accuracy: {', '.join(results)}."
    )
    return entrants[best], Contest(trials[best], tuner)
