"""What the method ``auto`` becomes: which methods it tries, and how one of them wins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewatoms._methods import METHODS
from fewatoms._runtime import Notify
from fewatoms.data import hold_out
from fewatoms.errors import InputError
from fewatoms.model.training._fit import Candidate, Selection
from fewatoms.model.training._grouping import Grouping
from fewatoms.model.training._options import TrainingOptions
from fewatoms.model.training._plan import Plan, Planner

_MAX_HELD_OUT = 3000


def usual_plans(planner: Planner, options: TrainingOptions) -> list[Plan]:
    """A plan for each of the usual methods that can take these options."""
    encoder, notify = options.encoder, planner.runtime.notify
    if spec := planner.pretrained(encoder):
        plan = planner.plan(METHODS["kcrc"], options.params, encoder)
        notify(f"Using kcrc on {spec.name}, the recipe for photos.")
        return [plan]
    shallow = [METHODS["kcrc"]] if options.exportable else [METHODS["kcrc"], METHODS["src"]]
    choices = [(method, encoder) for method in shallow]
    if encoder.name in ("auto", "pixels") and not planner.dataset.holds_vectors:
        deep = METHODS["dsdl" if options.exportable else "dsrc-supervised"]
        if deep.is_installed:
            choices.append((deep, encoder))
        elif encoder.name == "auto":
            # Edge maps are most of what a network would learn, and need none.
            choices += [(method, replace(encoder, name="edges")) for method in shallow]
    plans, refusals = [], []
    for method, own in choices:
        try:
            plans.append(planner.plan(method, options.params, own))
        except InputError as error:
            refusals.append(str(error))
    if not plans:
        raise InputError("\n".join(dict.fromkeys(refusals)))
    if len(plans) == 1:
        notify(f"Using {plans[0].method.name}, the only usual method that takes these options.")
    return plans


def select_method(
    candidates: Sequence[Candidate], grouping: Grouping, seed: int, notify: Notify
) -> tuple[int, Selection | None]:
    """Which is best, when each is fitted on three quarters of the groups and scored on the rest."""
    from sklearn.base import clone

    from fewatoms.classifiers import HELD_OUT_SHARE, HeldOut, Training, Tuner

    if len(candidates) == 1:
        return 0, None
    names, groups, rng = grouping.samples.labels, grouping.groups, np.random.default_rng(seed)
    labels = np.unique(names, return_inverse=True)[1]
    held = hold_out(labels, groups, HELD_OUT_SHARE, rng)
    if not held.any():
        notify(f"Using {candidates[0].title}: there is no sample to spare for a comparison.")
        return 0, None
    rows = np.sort(rng.permutation(np.flatnonzero(held))[:_MAX_HELD_OUT])
    notify(f"Comparing {len(candidates)} methods on {len(rows)} held-out samples.")
    trials, results = [], []
    for candidate in candidates:
        samples = candidate.samples
        fitted = clone(candidate.estimator).fit_loaded(samples[~held], names[~held], groups[~held])
        scores = fitted.score_loaded(samples[rows])
        trials.append(HeldOut(rows, scores))
        results.append(f"{candidate.title} {np.mean(scores.argmax(axis=1) == labels[rows]):.1%}")
    tuner = Tuner(Training(samples, labels, groups), rng)
    best = tuner.best_of(trials)
    notify(
        f"Using {candidates[best].title}, which gave the best probabilities there. "
        f"Accuracy: {', '.join(results)}."
    )
    return best, Selection(trials[best], tuner)
