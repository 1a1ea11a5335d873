"""From labelled data to a ``Model``."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from fewatoms._arrays import Floats
from fewatoms.data import (
    Dataset,
    UnreadableSamples,
    VectorFormat,
    fingerprints,
    load_training_images,
    read_labelled,
    require_all,
)
from fewatoms.encoders import CONTRAST_RADIUS, Encoder, PixelEncoder
from fewatoms.errors import InputError
from fewatoms.model._calibration import Calibration
from fewatoms.model._inputs import Format
from fewatoms.model._methods import Method, find_method
from fewatoms.model._model import Model, TrainingRecord, TransductionKit

if TYPE_CHECKING:
    from fewatoms.classifiers import Classifier
    from fewatoms.deep import DSRC, DeepClassifier

ENCODERS = ("auto", "pixels")
# These say where and how loudly a fit runs, not what it learns, and are not saved.
_RUN_PARAMS = ("device", "verbose")


def train(
    data: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    method: str = "auto",
    encoder: str = "auto",
    params: Mapping[str, Any] | None = None,
    seed: int = 0,
    split: str | None = None,
    vectors: bool = False,
    image_shape: tuple[int, ...] | None = None,
    image_size: int | tuple[int, int] | None = None,
    contrast: bool = False,
    grey: bool = False,
    device: str = "auto",
    progress: bool | None = None,
    notify: Callable[[str], None] = lambda message: None,
) -> Model:
    """Train a model. The options are those of ``fewatoms train``, with ``params`` for ``--set``.

    ``data`` is a folder with a subfolder for each class, an ``.npz`` or a ``.mat``; or images or
    vectors in memory, with their ``labels`` and perhaps ``groups``. ``notify`` is given each
    notice that the command would print.
    """
    if encoder not in ENCODERS:
        raise InputError(f"There is no encoder {encoder!r}. Use one of: {', '.join(ENCODERS)}.")
    params = dict(params or {})
    seed = params.pop("random_state", seed)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to 2³² − 1, not {seed!r}.")
    dataset = read_labelled(
        data, labels, groups,
        usual_part="train", split=split, vectors=vectors, image_shape=image_shape,
    )  # fmt: skip
    if vectors and not dataset.holds_vectors:
        image_shape = dataset.samples.shape[1:]
        dataset = replace(dataset, samples=dataset.samples.reshape(len(dataset), -1))
    notify(f"Read {dataset.describe()}.")
    if len(set(dataset.require_labels())) < 2:
        raise InputError(f"{dataset.source} has only one class. Training needs at least two.")
    if dataset.holds_vectors and (image_size or contrast or grey):
        raise InputError(
            f"{dataset.source} was read as vectors, which have no size, contrast or colour. If "
            "they are pixels, give --image-shape HEIGHTxWIDTH."
        )
    chosen = _automatic_method(dataset, notify) if method == "auto" else find_method(method)
    settings: dict[str, Any] = {"random_state": seed}
    if chosen.is_deep:
        if contrast:
            raise InputError(f"{chosen.name} prepares its own input: leave out --contrast.")
        settings |= {"device": device, "verbose": progress, "grey": grey}
        settings |= {"image_size": image_size} if image_size is not None else {}
    estimator = chosen.build(settings | params)

    try:
        if chosen.is_deep:
            fitted = _fit_deep(cast("DeepClassifier", estimator), dataset)
        else:
            pixels = PixelEncoder(CONTRAST_RADIUS if contrast else None)
            fitted = _fit_on_pixels(estimator, dataset, pixels, image_size, grey, progress)
    except UnreadableSamples as error:
        raise UnreadableSamples(error.failures, dataset.names.__getitem__) from None
    if isinstance(fitted.format, VectorFormat):
        fitted = fitted._replace(format=replace(fitted.format, flattens=image_shape))
    notify("Calibrating on held-out samples.")
    return _assemble(chosen, estimator, fitted, image_shape)


class _Fitted(NamedTuple):
    format: Format
    encoder: Encoder
    samples: Floats


def _automatic_method(dataset: Dataset, notify: Callable[[str], None]) -> Method:
    name, kind = ("src", "vectors") if dataset.holds_vectors else ("dsrc-supervised", "images")
    notify(f"Using {name}, the default for {kind}.")
    return find_method(name)


def _load_vectors(dataset: Dataset) -> tuple[VectorFormat, Floats]:
    form = VectorFormat(dataset.samples.shape[1])
    samples, failures = form.load(dataset.samples)
    require_all(dataset.samples, failures)
    return form, samples


def _fit_deep(estimator: "DeepClassifier", dataset: Dataset) -> _Fitted:
    if dataset.holds_vectors:
        _load_vectors(dataset)  # Only to name the rows that hold NaN.
    estimator.fit(dataset.samples, dataset.require_labels(), dataset.groups)
    return _Fitted(estimator.format_, estimator.encoder_, estimator.training_.samples)


def _fit_on_pixels(
    estimator: "Classifier",
    dataset: Dataset,
    encoder: PixelEncoder,
    image_size: int | tuple[int, int] | None,
    grey: bool,
    progress: bool | None,
) -> _Fitted:
    form: Format
    if dataset.holds_vectors:
        form, samples = _load_vectors(dataset)
    else:
        form, samples = load_training_images(
            dataset.samples, image_size, colour=not grey, progress=progress
        )
    estimator.fit(encoder.encode(samples), dataset.require_labels(), dataset.groups)
    return _Fitted(form, encoder, samples)


def _assemble(
    method: Method, estimator: "Classifier", fitted: _Fitted, image_shape: tuple[int, ...] | None
) -> Model:
    training = estimator.training_
    rows, scores = estimator.held_out_scores()
    history = getattr(estimator, "loss_history_", {})
    kit = None
    if method.name == "dsrc":
        decoder = cast("DSRC", estimator).decoder_
        kit = TransductionKit(training.samples, training.groups, decoder, estimator.seed_)
    return Model(
        classes=tuple(estimator.classes_.tolist()),
        method=method.name,
        params={n: value for n, value in estimator.get_params().items() if n not in _RUN_PARAMS},
        format=fitted.format,
        image_shape=image_shape,
        encoder=fitted.encoder,
        head=estimator.head_,
        calibration=Calibration.fit(scores, training.labels[rows]),
        record=TrainingRecord(
            class_sizes=tuple(np.bincount(training.labels).tolist()),
            chosen=estimator.chosen_params(),
            loss_history={stage: tuple(losses) for stage, losses in history.items()},
            fingerprints=np.unique(fingerprints(fitted.samples)),
        ),
        kit=kit,
    )
