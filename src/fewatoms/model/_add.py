"""Teaching a model more, from the vectors that it holds and without its old images."""

from typing import Any

import numpy as np

from fewatoms.data import stated_groups
from fewatoms.encoders import PixelEncoder
from fewatoms.errors import InputError
from fewatoms.model._estimate import listed
from fewatoms.model._fit import Entrant, Grouping, Notify, fit_model
from fewatoms.model._inputs import read_like, readable_part, require_loaded
from fewatoms.model._methods import METHODS
from fewatoms.model._model import Model
from fewatoms.model._photo_record import with_photos
from fewatoms.model._roster import Roster


def add(
    model: Model,
    data: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    sync: bool = False,
    split: str | None = None,
    image_shape: tuple[int, ...] | None = None,
    skip_unreadable: bool = False,
    device: str = "auto",
    progress: bool | None = None,
    notify: Notify = lambda message: None,
) -> Model:
    """With ``sync``, ``data`` is the whole training set, so it also relabels and removes."""
    old, old_vectors, encoder = model.record.roster, model.training_vectors, model.encoder
    if old_vectors is None or not isinstance(encoder, PixelEncoder):
        raise InputError(
            f"{model.method} learns from all its images at once, and needs the old ones too. Put "
            "them together and run 'fewatoms train' again. Models that code over their "
            "training samples, such as kcrc and src, can be added to."
        )
    dataset = read_like(
        model.format, data, labels, groups, image_shape or model.image_shape,
        usual_part="train", split=split, classes=model.classes, group_by=model.record.group_by,
    )  # fmt: skip
    notify(f"Read {dataset.describe()}.")
    known = dict(
        zip(old.fingerprints.tolist(), zip(old_vectors, old.sketches, strict=True), strict=True)
    )
    loaded = model.reader.on(device).load(dataset.samples, progress, known)
    if sync and skip_unreadable and loaded.failures:
        notify("--sync would remove what it cannot read from the model, so it skips nothing.")
        require_loaded(dataset, loaded.failures)
    dataset, loaded = readable_part(dataset, loaded, skip_unreadable, notify)
    roster = Roster.of(dataset, loaded, stated_groups(dataset, model.record.group_by))
    roster = roster if model.reader.reads_photos else roster.without_sketches()
    vectors = encoder.encode(loaded.samples)
    is_new = ~np.isin(roster.fingerprints, old.fingerprints)
    if sync and is_new.all():
        raise InputError(
            f"{dataset.source} has none of the model's images, so --sync would remove them all. "
            "Leave it out to add these, or give the whole training set."
        )
    _report(old, roster, sync, notify)
    if not sync:
        roster = old.followed_by(roster.take(is_new))
        vectors = np.concatenate([old_vectors, vectors[is_new]])
    if len(set(roster.labels)) < 2:
        raise InputError(f"{dataset.source} has only one class. A model needs at least two.")

    # In a folder's order, so that even seeded choices are those of training on everything.
    paths = [name.split("/") for name in roster.names.tolist()]
    order = np.array(sorted(range(len(paths)), key=paths.__getitem__))
    roster, vectors, method = roster.take(order), vectors[order], METHODS[model.method]
    entrant = Entrant(
        method, method.build(model.params), model.reader, encoder, loaded._replace(samples=vectors)
    )
    grouping = Grouping.of(roster, model.record.group_by, model.reader, vectors)
    larger = fit_model(entrant, grouping, model.calibration.coverage, model.image_shape)
    return with_photos(larger, dataset, loaded.fingerprints, bool(model.record.thumbnails), model)


def _report(old: Roster, given: Roster, sync: bool, notify: Notify) -> None:
    old_labels = dict(zip(old.fingerprints.tolist(), old.labels.tolist(), strict=True))
    old_pairs = set(zip(old.fingerprints.tolist(), old.labels.tolist(), strict=True))
    rows = zip(
        given.names.tolist(), given.fingerprints.tolist(), given.labels.tolist(), strict=True
    )
    known = [row for row in rows if row[1] in old_labels]
    notify(f"Adding {len(given.names) - len(known)} new samples; {len(known)} were known already.")
    is_used = sync | ~np.isin(given.fingerprints, old.fingerprints)
    if classes := sorted(set(given.labels[is_used].tolist()) - set(old_labels.values())):
        notify(f"New classes: {listed(classes)}.")
    if changed := [
        f"{name} (from {old_labels[fingerprint]} to {label})"
        for name, fingerprint, label in known
        if (fingerprint, label) not in old_pairs
    ]:
        outcome = "Relabelling" if sync else "Keeping the old label, until --sync, of"
        notify(f"{outcome} {len(changed)}: {listed(changed)}.")
    if sync and (gone := old.names[~np.isin(old.fingerprints, given.fingerprints)].tolist()):
        lost = sorted(set(old_labels.values()) - set(given.labels.tolist()))
        notify(
            f"Removing {len(gone)}: {listed(gone)}."
            + f" Classes lost: {listed(lost)}." * bool(lost)
        )
