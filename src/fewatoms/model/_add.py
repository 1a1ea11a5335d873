"""Teaching a model more, from the vectors that it holds and without its old images."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from fewatoms._arrays import Bools, Floats
from fewatoms.data import Dataset, linked_groups, links_between_equals, stated_groups
from fewatoms.encoders import PixelEncoder
from fewatoms.errors import InputError
from fewatoms.model._estimate import listed
from fewatoms.model._fit import Entrant, Notify, fit_model
from fewatoms.model._grouping import Grouping
from fewatoms.model._inputs import read_like, readable_part, require_loaded
from fewatoms.model._methods import METHODS
from fewatoms.model._model import Model
from fewatoms.model._photo_record import training_names, with_photos
from fewatoms.model._picking import looks_picked
from fewatoms.model._roster import UNKNOWN_BATCH, Roster
from fewatoms.model._widening import widened_for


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
    """A model that also knows ``data``, whose labels replace any older ones.

    With ``sync``, ``data`` is the whole training set, so whatever it lacks is removed.
    """
    if model.training_vectors is None:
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
    names, model = training_names(model), widened_for(model, dataset)
    old_vectors, encoder, signatures = (
        model.training_vectors,
        model.encoder,
        model.record.roster.signatures,
    )
    assert old_vectors is not None
    assert isinstance(encoder, PixelEncoder)
    loaded = model.reader.on(device).load(dataset.samples, progress, signatures.known(old_vectors))
    if sync and skip_unreadable and loaded.failures:
        notify("--sync would remove what it cannot read from the model, so it skips nothing.")
        require_loaded(dataset, loaded.failures)
    dataset, loaded = readable_part(dataset, loaded, skip_unreadable, notify)
    given = Roster.of(dataset, loaded, stated_groups(dataset, model.record.group_by))
    vectors = encoder.encode(loaded.samples)
    signatures = signatures.restored(
        model.reader, old_vectors if encoder == PixelEncoder(None) else None
    )
    old = replace(
        model.record.roster, names=names, signatures=signatures.refreshed_by(given.signatures)
    )
    is_new = ~np.isin(given.fingerprints, old.fingerprints)
    if sync and is_new.all():
        raise InputError(
            f"{dataset.source} has none of the model's images, so --sync would remove them all. "
            "Leave it out to add these, or give the whole training set."
        )
    if dataset.is_picked is None:
        given = replace(
            given, is_picked=~is_new | looks_picked(model, vectors, given.labels, is_new)
        )

    roster, stays = _merged(old, given, dataset, sync)
    _report(old, roster, stays, notify)
    roster, vectors = _in_folder_order(
        roster.take(stays), np.concatenate([old_vectors, vectors])[stays]
    )
    if len(set(roster.labels)) < 2:
        raise InputError("That would leave only one class. A model needs at least two.")
    method = METHODS[model.method]
    entrant = Entrant(
        method, method.build(model.params), model.reader, encoder, loaded._replace(samples=vectors)
    )
    grouping = Grouping.of(roster, model.record.group_by, model.reader, vectors)
    larger = fit_model(entrant, grouping, model.calibration.coverage, model.image_shape, notify)
    return with_photos(larger, dataset, loaded.fingerprints, bool(model.record.thumbnails), model)


def _merged(old: Roster, given: Roster, dataset: Dataset, sync: bool) -> tuple[Roster, Bools]:
    """The old rows followed by the given ones, and which of them the new model is to have."""
    old_rows = {fingerprint: row for row, fingerprint in enumerate(old.fingerprints.tolist())}
    earlier = np.array([old_rows.get(each, -1) for each in given.fingerprints.tolist()])
    is_known = earlier >= 0
    given = replace(
        given,
        stated_groups=np.where(
            is_known & (given.stated_groups == 0), old.stated_groups[earlier], given.stated_groups
        ),
        bursts=given.bursts + old.bursts.max() + 1,
        is_picked=given.is_picked & (~is_known | old.is_picked[earlier]),
        batches=np.where(is_known, old.batches[earlier], old.batches.max() + 1),
    )
    both = old.followed_by(given)
    bursts = linked_groups(len(both), *map(links_between_equals, (both.bursts, both.fingerprints)))

    # A model's own guess never overrules a person, whether in this data or in earlier data.
    is_guess = np.zeros(len(given), bool) if dataset.is_guess is None else dataset.is_guess
    by_people = np.append(given.fingerprints[~is_guess], old.fingerprints[~old.is_picked])
    counts = ~(is_guess & np.isin(given.fingerprints, by_people))
    stays = _old_rows_that_stay(old, given.take(counts), sync)
    if sync:
        stays &= np.isin(old.fingerprints, given.fingerprints)
    return replace(both, bursts=bursts), np.append(stays, counts)


def _old_rows_that_stay(old: Roster, given: Roster, sync: bool) -> Bools:
    """All but those that ``given`` relabels, or has a row for."""
    stays = ~np.isin(old.fingerprints, given.fingerprints)
    unmatched = Counter(_pairs(given))
    for row, pair in enumerate(_pairs(old)):
        if pair in unmatched:  # Identical images, such as blank tiles, are matched one for one.
            stays[row] = not sync and unmatched[pair] <= 0
            unmatched[pair] -= 1
    return stays


def _pairs(roster: Roster) -> list[tuple[int, str]]:
    return list(zip(roster.fingerprints.tolist(), roster.labels.tolist(), strict=True))


def _in_folder_order(roster: Roster, vectors: Floats) -> tuple[Roster, Floats]:
    """Sorted by name where the names are known, so that seeded choices are those of ``train``."""
    names = roster.names if all(roster.names) else roster.labels
    paths = [name.split("/") for name in names.tolist()]
    order = np.array(sorted(range(len(paths)), key=paths.__getitem__))
    return roster.take(order), vectors[order]


def _report(old: Roster, both: Roster, stays: Bools, notify: Notify) -> None:
    new, given = both.take(stays), both.take(np.arange(len(old), len(both)))
    n_known = int(np.isin(given.fingerprints, old.fingerprints).sum())
    notify(f"Adding {len(given) - n_known} new samples; {n_known} were known already.")
    if classes := np.setdiff1d(new.labels, old.labels).tolist():
        notify(f"New classes: {listed(classes)}.")
    old_labels, old_pairs = dict(_pairs(old)), set(_pairs(old))
    rows = list(zip(new.names.tolist(), _pairs(new), strict=True))
    if changed := [
        f"{name} (from {old_labels[fingerprint]} to {label})"
        for name, (fingerprint, label) in rows
        if fingerprint in old_labels and (fingerprint, label) not in old_pairs
    ]:
        notify(f"Relabelling {len(changed)}: {listed(changed)}.")
    n_labels = Counter(fingerprint for fingerprint, _ in set(_pairs(new)))
    if twice := [name for name, (fingerprint, _) in rows if name and n_labels[fingerprint] > 1]:
        notify(f"The same image is under two labels, so remove one: {listed(twice)}.")
    gone = old.take(~np.isin(old.fingerprints, new.fingerprints))
    if len(gone):
        names = np.where(gone.names == "", np.strings.add("one of ", gone.labels), gone.names)
        notify(f"Removing {len(gone)}: {listed(names.tolist())}.")
    if lost := np.setdiff1d(old.labels, new.labels).tolist():
        notify(f"No sample is left of: {listed(lost)}.")


def refusal_to_replace(old: Model, new: Model) -> str | None:
    """Why ``new`` must not take the place of ``old``'s file, which may be the only copy.

    Single photos go missing because someone deleted them. A whole class, or most of what one
    ``train`` or ``add`` brought, more likely means that ``--sync`` got only part of the data.
    """
    before, after = (Counter(each.record.roster.batches.tolist()) for each in (old, new))
    gone, lost = before - after, sorted(set(old.classes) - set(new.classes))
    loses_a_batch = any(
        batch == UNKNOWN_BATCH or 2 * n > before[batch] for batch, n in gone.items()
    )
    if not (loses_a_batch or (gone and lost)):
        return None
    classes = f", and all of {listed(lost)}" if lost else ""
    return (
        f"--sync would remove {gone.total()} of the model's {before.total()} images{classes}, "
        "so it was left as it is. Corrections need no --sync. To remove them, write to another "
        "file."
    )
