"""From loaded samples to a calibrated ``Model``."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from fewatoms._arrays import Floats, Ints
from fewatoms.encoders import PixelEncoder
from fewatoms.model._calibration import Calibration
from fewatoms.model._estimate import estimate
from fewatoms.model._methods import Method
from fewatoms.model._model import Model
from fewatoms.model._reader import Loaded, PhotoReader, Reader
from fewatoms.model._record import TrainingRecord, TransductionKit
from fewatoms.model._roster import Roster
from fewatoms.scoring import ResidualHead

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


class Grouping(NamedTuple):
    roster: Roster
    group_by: str
    groups: Ints
    single_sittings: tuple[str, ...]

    @classmethod
    def of(cls, roster: Roster, group_by: str, reader: Reader, samples: Floats) -> "Grouping":
        scenes = samples[:, : reader.pretrained.width] if isinstance(reader, PhotoReader) else None
        return cls(roster, group_by, *roster.groups(group_by == "auto", scenes))


class Contest(NamedTuple):
    """How a method won against others."""

    held_out: "HeldOut"
    tuner: "Tuner"


def fit_model(
    entrant: Entrant,
    grouping: Grouping,
    coverage: float,
    image_shape: tuple[int, ...] | None,
    contest: Contest | None = None,
) -> Model:
    method, estimator, roster = entrant.method, entrant.estimator, grouping.roster
    estimator.fit_loaded(entrant.loaded.samples, roster.labels, grouping.groups)
    training, classes = estimator.training_, tuple(estimator.classes_.tolist())
    # The contest was a deep method's one extra fit.
    held_out = contest.held_out if contest and method.is_deep else estimator.held_out_scores()
    rows, scores = contest.tuner.impartial(held_out) if contest else held_out
    history = getattr(estimator, "loss_history_", {})
    kit = None
    if method.is_deep and method.can_transduce:
        decoder = cast("DSRC", estimator).decoder_
        kit = TransductionKit(training.samples, training.groups, decoder, estimator.seed_)
    return Model(
        classes=classes,
        method=method.name,
        params={n: value for n, value in estimator.get_params().items() if n not in _RUN_PARAMS},
        reader=entrant.reader,
        image_shape=image_shape,
        encoder=entrant.encoder or cast("DeepClassifier", estimator).encoder_,
        head=head.on("cpu") if isinstance(head := estimator.head_, ResidualHead) else head,
        calibration=Calibration.fit(held_out.scores, training.labels[rows], coverage),
        record=TrainingRecord(
            # A sketch would give much of a small image away.
            roster=roster if entrant.reader.reads_photos else roster.without_sketches(),
            group_by=grouping.group_by,
            chosen=estimator.chosen_params(),
            loss_history={stage: tuple(losses) for stage, losses in history.items()},
            estimate=estimate(
                classes,
                training.labels,
                training.groups,
                rows,
                np.argmax(scores, axis=1),
                grouping.single_sittings,
            ),
        ),
        kit=kit,
    )
