"""From labelled data to a model: plan, load, fit."""

from dataclasses import replace

from fewatoms._methods import find_method, not_exportable
from fewatoms._runtime import Runtime
from fewatoms.data import DataOptions, Dataset, required_groups
from fewatoms.errors import InputError
from fewatoms.model._fitted import FittedModel
from fewatoms.model._samples import TrainingSamples
from fewatoms.model._signatures import Signatures
from fewatoms.model.training._features import with_features
from fewatoms.model.training._fit import Candidate, fit_model
from fewatoms.model.training._given import Given
from fewatoms.model.training._grouping import Grouping
from fewatoms.model.training._options import TrainingOptions
from fewatoms.model.training._plan import Plan, Planner
from fewatoms.model.training._readings import Loaded, PhotoReading, Reading, Readings
from fewatoms.model.training._selection import select_method, usual_plans


def train_model(
    dataset: Dataset, read_as: DataOptions, options: TrainingOptions, runtime: Runtime
) -> FittedModel:
    """A calibrated model of ``dataset``, which was read with the options ``read_as``."""
    image_shape, notify = read_as.image_shape, runtime.notify
    if read_as.vectors and not dataset.holds_vectors:
        image_shape = dataset.samples.shape[1:]
        dataset = replace(dataset, samples=dataset.samples.reshape(len(dataset), -1))
    dataset.announce(notify)
    plans = _plans(Planner(dataset, options.seed, runtime, image_shape), options)
    _check(dataset, options)

    readings = Readings(dataset, runtime).without_unreadable(
        plans[0].reading, options.skip_unreadable
    )
    dataset = readings.dataset
    _check(dataset, options)
    loaded = _load(readings, plans, options.seed)
    candidates = [
        Candidate(
            plan.method,
            plan.estimator_for(own.encoder),
            own.encoder,
            own.encoded.samples,
            _title(plan, plans),
        )
        for plan, own in zip(plans, loaded, strict=True)
    ]

    encoder, encoded = loaded[0]
    if (form := encoder.format).takes_images is True and (form.intensity or form.choice):
        notify(f"Taking them as {form}.")
    samples = TrainingSamples.of(dataset, encoded, required_groups(dataset, options.group_by))
    grouping = Grouping.of(samples, options.group_by, encoder, encoded.samples)
    best, selection = select_method(candidates, grouping, options.seed, notify)
    if (own := loaded[best].encoded) is not encoded:  # A model knows a sample by its own reading.
        samples = replace(samples, signatures=Signatures.of(own, dataset))
    given = Given(dataset, samples.fingerprints, image_shape, options.embed_thumbnails)
    grouping = grouping._replace(samples=samples)
    return fit_model(candidates[best], grouping, given, float(options.coverage), notify, selection)


def _plans(planner: Planner, options: TrainingOptions) -> list[Plan]:
    if options.method == "auto":
        plans = usual_plans(planner, options)
    else:
        method = find_method(options.method)
        if options.exportable and not method.estimator_class.exports:
            raise not_exportable(method.name)
        plans = [planner.plan(method, options.params, options.encoder)]
    if planner.runtime.scheduler and not isinstance(plans[0].reading, PhotoReading):
        planner.runtime.notify(
            "Only a pretrained encoder's work goes to the cluster, so this runs here."
        )
    return plans


def _check(dataset: Dataset, options: TrainingOptions) -> None:
    if options.embed_thumbnails and dataset.holds_vectors:
        raise InputError(f"{dataset.source} was read as vectors: leave out --embed-thumbnails.")
    if len(set(dataset.require_labels())) < 2:
        raise InputError(f"{dataset.source} has only one class. Training needs at least two.")
    required_groups(dataset, options.group_by)


def _load(readings: Readings, plans: list[Plan], seed: int) -> list[Loaded]:
    """Each plan's samples. Plans with the same reading and features share them."""
    labels, runtime = readings.dataset.require_labels(), readings.runtime
    shared: dict[tuple[Reading, str | None], Loaded] = {}
    for _, _, reading, features in plans:
        if (reading, features) not in shared:
            loaded = readings.load(reading)
            shared[reading, features] = with_features(
                loaded, features, labels, slice(None), seed, runtime
            )
    return [shared[plan.reading, plan.features] for plan in plans]


def _title(plan: Plan, plans: list[Plan]) -> str:
    """The method's name, and its features if another plan has the same method."""
    is_repeated = sum(other.method == plan.method for other in plans) > 1
    return f"{plan.method.name} on {plan.features}" if is_repeated else plan.method.name
