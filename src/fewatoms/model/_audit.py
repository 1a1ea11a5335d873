"""Checking a labelled data set for copies, and for labels that are probably wrong."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from fewatoms._arrays import Array, Ints
from fewatoms.data import (
    Dataset,
    Intensity,
    PhotoFormat,
    UnreadableSamples,
    group_members,
    linked_groups,
    read_labelled,
    required_groups,
)
from fewatoms.model._fit import Entrant, Notify
from fewatoms.model._methods import METHODS
from fewatoms.model._request import Request, with_learned_encoder
from fewatoms.model._roster import Roster
from fewatoms.scoring import fit_temperature, log_softmax

if TYPE_CHECKING:
    from fewatoms.classifiers import KernelCRC

# A flaw exceeds this, with white at 1, plus three times what all but a thousandth stays under.
_MIN_FLAW = 0.08


@dataclass(frozen=True)
class Suspect:
    """A sample that another class rebuilds better than its own, when it is left out."""

    input: str
    label: str
    suggested: str
    label_probability: float
    suggested_probability: float


@dataclass(frozen=True)
class Audit:
    """Each list of names is one image and its copies."""

    n: int
    duplicates: list[list[str]]
    conflicts: list[list[str]]  # those of the duplicates that have two labels
    leaks: list[list[str]]  # those that lie in two parts of the data's split
    suspect_labels: list[Suspect]  # worst first
    unreadable: dict[str, str]  # with the cause
    dataset: Dataset
    intensity: Intensity | None  # of its images, for showing them

    @property
    def copies_by_kind(self) -> dict[str, list[list[str]]]:
        serious = {names[0] for names in self.conflicts + self.leaks}
        return {
            "Copies under different labels": self.conflicts,
            "Copies on both sides of the split": self.leaks,
            "Other copies": [names for names in self.duplicates if names[0] not in serious],
        }

    def to_dict(self) -> dict[str, Any]:
        facts = {
            name: value
            for name, value in vars(self).items()
            if name not in ("dataset", "intensity")
        }
        return facts | {"suspect_labels": list(map(vars, self.suspect_labels))}


def audit(
    data: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    encoder: str | os.PathLike[str] = "auto",
    group_by: str = "auto",
    image_shape: tuple[int, ...] | None = None,
    device: str = "auto",
    progress: bool | None = None,
    notify: Notify = lambda message: None,
) -> Audit:
    """Check all of ``data``, given as to ``train``. The options are those of the command."""
    dataset = read_labelled(data, labels, groups, usual_part="all", image_shape=image_shape)
    notify(f"Read {dataset.describe()}.")
    request = Request(
        dataset, os.fspath(encoder), seed=0, image_shape=image_shape, image_size=None,
        device=device, progress=progress, notify=notify,
    )  # fmt: skip
    unreadable = {}
    try:
        entrant = request.enter(METHODS["kcrc"])
    except UnreadableSamples as error:
        if len(error.failures) == len(dataset):
            raise
        unreadable = {str(dataset.names[row]): cause for row, cause in error.failures.items()}
        request = request.of(dataset := dataset.without(error.failures))
        entrant = request.enter(METHODS["kcrc"])
    [entrant] = with_learned_encoder(request.encoder, [entrant], slice(None), 0, device, progress)
    roster = Roster.of(dataset, entrant.loaded, required_groups(dataset, group_by))
    intensity = getattr(entrant.reader.format, "intensity", None)
    pairs = _without_flawed_twins(roster.copies(), dataset, roster.fingerprints, intensity)
    copies = [own for own in group_members(linked_groups(len(dataset), pairs)) if len(own) > 1]

    def differing(column: Array | None) -> list[list[str]]:
        found = [] if column is None else [own for own in copies if len(set(column[own])) > 1]
        return [dataset.names[own].tolist() for own in found]

    return Audit(
        n=len(dataset),
        duplicates=[dataset.names[own].tolist() for own in copies],
        conflicts=differing(roster.labels),
        leaks=differing(dataset.parts),
        # Look-alikes are not joined: they are the best witnesses against a wrong label.
        suspect_labels=_suspects(entrant, dataset, roster.known_groups(pairs)),
        unreadable=unreadable,
        dataset=dataset,
        intensity=intensity,
    )


def _without_flawed_twins(
    pairs: Ints, dataset: Dataset, fingerprints: Array, intensity: Intensity | None
) -> Ints:
    """A sketch can miss a flaw of a few pixels, so copies under two labels get a closer look."""
    labels, form = dataset.require_labels(), PhotoFormat(1024, False, intensity)

    def has_flaw(first: int, second: int) -> bool:
        from scipy.ndimage import uniform_filter

        one, other = form.read(dataset.samples[first]), form.read(dataset.samples[second])
        if one.shape != other.shape:
            return False
        difference = np.abs(uniform_filter(one - other, (2, 2, 1))).max(axis=2)
        return bool(difference.max() > _MIN_FLAW + 3 * np.quantile(difference, 0.999))

    pairs = np.unique(np.sort(pairs, axis=1), axis=0)
    first, second = pairs.T
    doubtful = (labels[first] != labels[second]) & (fingerprints[first] != fingerprints[second])
    return np.delete(pairs, [at for at in np.flatnonzero(doubtful) if has_flaw(*pairs[at])], axis=0)


def _suspects(entrant: Entrant, dataset: Dataset, groups: Ints) -> list[Suspect]:
    estimator, names = cast("KernelCRC", entrant.estimator), dataset.require_labels()
    if len(set(names.tolist())) < 2:
        return []
    rows, scores = estimator.fit_loaded(entrant.loaded.samples, names, groups).leave_one_out()
    labels, best = estimator.training_.labels[rows], scores.argmax(axis=1)
    probabilities = np.exp(log_softmax(scores, fit_temperature(scores, labels)[0]))
    own, top = (probabilities[np.arange(len(rows)), each] for each in (labels, best))
    return [
        Suspect(
            str(dataset.names[rows[at]]),
            str(names[rows[at]]),
            str(estimator.classes_[best[at]]),
            float(own[at]),
            float(top[at]),
        )
        for at in np.argsort(own / top, kind="stable")
        if best[at] != labels[at]
    ]
