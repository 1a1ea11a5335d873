"""From labelled data to a ``Model``."""

import os
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from fewatoms._arrays import Array
from fewatoms.data import Dataset, read_labelled, reading_past, required_groups
from fewatoms.errors import InputError
from fewatoms.model._auto import candidates, hold_contest
from fewatoms.model._calibration import DEFAULT_COVERAGE
from fewatoms.model._copies import Signatures
from fewatoms.model._fit import Entrant, Notify, fit_model
from fewatoms.model._grouping import Grouping
from fewatoms.model._methods import find_method
from fewatoms.model._model import Model
from fewatoms.model._photo_record import with_photos
from fewatoms.model._request import Request, with_learned_encoder
from fewatoms.model._roster import Roster


def train(
    data: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    method: str = "auto",
    encoder: str | os.PathLike[str] = "auto",
    params: Mapping[str, Any] | None = None,
    seed: int = 0,
    group_by: str = "auto",
    coverage: float = DEFAULT_COVERAGE,
    split: str | None = None,
    vectors: bool = False,
    image_shape: tuple[int, ...] | None = None,
    image_size: int | tuple[int, int] | None = None,
    views: int | str | None = None,
    mirror: bool = True,
    contrast: bool = False,
    grey: bool = False,
    exportable: bool = False,
    embed_thumbnails: bool = False,
    skip_unreadable: bool = False,
    device: str = "auto",
    scheduler: str | None = None,
    progress: bool | None = None,
    notify: Notify = lambda message: None,
) -> Model:
    """Train a model. The options are those of ``fewatoms train``, with ``params`` for ``--set``.

    ``data`` is a folder with a subfolder for each class, a table, an ``.npz`` or a ``.mat``; or
    images or vectors in memory, with their ``labels`` and perhaps ``groups``. ``notify`` is given
    each notice that the command would print.
    """
    if not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise InputError(f"The coverage is a share between 0 and 1, such as 0.9, not {coverage!r}.")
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
    request = Request(
        dataset, os.fspath(encoder), params=params, seed=seed, image_shape=image_shape,
        image_size=image_size, views=views, mirror=mirror, contrast=contrast, grey=grey,
        device=device, scheduler=scheduler, progress=progress, notify=notify,
    )  # fmt: skip
    if embed_thumbnails and dataset.holds_vectors:
        raise InputError(f"{dataset.source} was read as vectors: leave out --embed-thumbnails.")
    methods = candidates(request, exportable) if method == "auto" else [find_method(method)]
    if exportable:
        methods[0].require_export()
    if scheduler and not request.pretrained_for(methods[0]):
        notify("Only a pretrained encoder's work goes to the cluster, so this runs here.")

    def read(part: Dataset) -> tuple[Dataset, Array, list[Entrant]]:
        if len(set(part.require_labels())) < 2:
            raise InputError(f"{part.source} has only one class. Training needs at least two.")
        return part, required_groups(part, group_by), list(map(request.of(part).enter, methods))

    dataset, stated, entrants = reading_past(dataset, read, skip_unreadable, notify)
    entrants = with_learned_encoder(request.encoder, entrants, slice(None), seed, device, progress)
    first = entrants[0]
    roster = Roster.of(dataset, first.loaded, stated)
    grouping = Grouping.of(roster, group_by, first.reader, first.loaded.samples)
    winner, contest = hold_contest(entrants, grouping, seed, notify)
    # Each method knows a sample by its own reading of it.
    roster = replace(roster, signatures=Signatures.of(winner.loaded, dataset))
    model = fit_model(
        winner, grouping._replace(roster=roster), float(coverage), image_shape, notify, contest
    )
    return with_photos(model, dataset, roster.fingerprints, embed_thumbnails)
