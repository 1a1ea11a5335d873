"""From loaded samples to a calibrated ``Model``."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from fewatoms._arrays import Ints
from fewatoms.encoders import PixelEncoder
from fewatoms.model._calibration import Calibration, familiarity_floor
from fewatoms.model._estimate import Estimate, Trial, estimate
from fewatoms.model._grouping import Grouping
from fewatoms.model._methods import Method
from fewatoms.model._model import Model
from fewatoms.model._reader import Loaded, Reader
from fewatoms.model._record import TrainingRecord, TransductionKit
from fewatoms.scoring import KernelHead, ResidualHead

if TYPE_CHECKING:
    from fewatoms.classifiers import Classifier, HeldOut, Tuner
    from fewatoms.deep import DSRC, DeepClassifier

Notify = Callable[[str], None]

# These say where and how loudly a fit runs, not what it learns, and are not saved.
_RUN_PARAMS = ("device", "verbose")


class Entrant(NamedTuple):
    """A method, ready to fit."""

    method: Method
    estimator: "Classifier"
    reader: Reader
    encoder: PixelEncoder | None  # already applied to the samples; None if it learns its own
    loaded: Loaded


class Contest(NamedTuple):
    """How a method won against others."""

    held_out: "HeldOut"
    tuner: "Tuner"


def fit_model(
    entrant: Entrant,
    grouping: Grouping,
    coverage: float,
    image_shape: tuple[int, ...] | None,
    notify: Notify,
    contest: Contest | None = None,
) -> Model:
    method, estimator, roster = entrant.method, entrant.estimator, grouping.roster
    is_fair = ~roster.is_picked if roster.is_picked.any() else None
    estimator.fit_loaded(entrant.loaded.samples, roster.labels, grouping.groups, is_fair)
    training, classes = estimator.training_, tuple(estimator.classes_.tolist())
    # The contest was a deep method's one extra fit.
    held_out = contest.held_out if contest and method.is_deep else estimator.held_out_scores()
    impartial = contest.tuner.impartial(held_out) if contest else held_out
    calibration, estimate = _assess(estimator, held_out, impartial, grouping, coverage)
    history = getattr(estimator, "loss_history_", {})
    kit = None
    if method.is_deep and method.can_transduce:
        decoder = cast("DSRC", estimator).decoder_
        kit = TransductionKit(training.samples, training.groups, decoder, estimator.seed_)
    model = Model(
        classes=classes,
        method=method.name,
        params={n: value for n, value in estimator.get_params().items() if n not in _RUN_PARAMS},
        reader=entrant.reader,
        image_shape=image_shape,
        encoder=entrant.encoder or cast("DeepClassifier", estimator).encoder_,
        head=head.on("cpu") if isinstance(head := estimator.head_, ResidualHead) else head,
        calibration=calibration,
        record=TrainingRecord(
            roster=replace(roster, signatures=roster.signatures.to_save(entrant.reader)),
            group_by=grouping.group_by,
            chosen=estimator.chosen_params(),
            loss_history={stage: tuple(losses) for stage, losses in history.items()},
            estimate=estimate,
        ),
        kit=kit,
    )
    if model.holds_training_images:
        notify("The model holds its training samples: sharing it shares them.")
    return model


def _assess(
    estimator: "Classifier",
    held_out: "HeldOut",
    impartial: "HeldOut",
    grouping: Grouping,
    coverage: float,
) -> tuple[Calibration, Estimate]:
    """``impartial`` is ``held_out``, less the luck by which this method won against others."""
    from sklearn.base import clone

    training, is_picked = estimator.training_, grouping.roster.is_picked
    rows, scores = held_out.rows, held_out.scores.copy()

    def trial(found: "HeldOut", groups: Ints) -> Trial:
        is_fair = ~is_picked[found.rows]
        return Trial(found.rows[is_fair], found.scores[is_fair].argmax(axis=1), groups)

    trials = [trial(impartial, training.groups)]
    if grouping.other_groups is not None:
        refit = clone(estimator).fit_loaded(
            training.samples, training.labels, grouping.other_groups, training.is_fair
        )
        other = refit.held_out_scores()
        trials.append(trial(other, refit.training_.groups))
        _, here, there = np.intersect1d(rows, other.rows, return_indices=True)
        scores[here] = (scores[here] + other.scores[there]) / 2
    is_fair = ~is_picked[rows]
    calibration = Calibration.fit(scores, training.labels[rows], is_fair, coverage)
    if not len(rows) and isinstance(head := estimator.head_, KernelHead) and head.basis is None:
        floor = familiarity_floor(head.scores_without(training.groups))
        calibration = replace(calibration, min_familiarity=floor)
    sure_share = float(calibration.is_sure(scores[is_fair]).mean()) if is_fair.any() else None
    return calibration, estimate(
        estimator.classes_.tolist(), training.labels, is_picked, trials,
        grouping.single_sittings, sure_share,
    )  # fmt: skip
