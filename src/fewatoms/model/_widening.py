"""Making room in a model for images of a kind that its training did not have.

Training on pixels leaves out colour if no image has any, and brightness if no class needs it.
Either may arrive later. The old images are then encoded again, as training on everything would.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fewatoms._arrays import Array, Floats, Ints
from fewatoms.data import Dataset, ImageFormat, fingerprints, luminance
from fewatoms.encoders import PixelEncoder, brightness
from fewatoms.errors import InputError
from fewatoms.model._brightness import trial_rows, with_bands_if_needed
from fewatoms.model._gallery import Gallery
from fewatoms.model._methods import METHODS
from fewatoms.model._photo_record import carry_cache_over
from fewatoms.model._reader import PlainReader

if TYPE_CHECKING:
    from fewatoms.model._model import Model

_BLANK = 1e-4  # Below this, a row holds only rounding.
_REMEDY = "Put the old and the new images together and run 'fewatoms train' again"


def widened_for(model: "Model", dataset: Dataset) -> "Model":
    """The model that ``add`` starts from. It has the same samples, in the same order."""
    reader, encoder = model.reader, model.encoder
    if not (isinstance(reader, PlainReader) and isinstance(encoder, PixelEncoder)):
        return model
    if not isinstance(form := reader.format, ImageFormat):
        return model
    # Format 1 does not say whether --grey was given, but files with no colour had no need of it.
    ignores_colour = encoder.ignores_colour
    if ignores_colour is None:
        ignores_colour = not model.record.is_grey
    given, labels = _read(dataset, form, ignores_colour)
    if not len(given):
        return model
    gains_colour = given.shape[3] > form.channels

    old = _OldImages(model, form.channels, given)
    chosen = None if reader.learned else _encoder_for(encoder, old, given, labels)
    if not gains_colour and (reader.learned or chosen == encoder):
        return model
    if chosen and (images := old.take(np.arange(len(old.labels)))) is not None:
        wider = replace(reader, format=replace(form, channels=given.shape[3]))
        return _refitted(model, wider, chosen, images)
    if gains_colour:
        raise InputError(
            f"{dataset.source} has colour images. The model learned from grey ones, and cannot be "
            f"changed to colour without them. {_REMEDY}, with --grey if colour does not matter."
        )
    if not encoder.n_bands and (blank := _blank_class(encoder, given, labels)):
        raise InputError(
            f"The images of {blank} are blank. To tell them by their brightness, the model needs "
            f"its old images, and cannot find them. {_REMEDY}."
        )
    return model


def _read(dataset: Dataset, form: ImageFormat, ignores_colour: bool) -> tuple[Floats, Array]:
    """The readable images and their labels, in colour if the model or any of them has it."""
    images, failures = (form if ignores_colour else replace(form, channels=3)).load(dataset.samples)
    if form.channels == 1 and (images == images[..., :1]).all():
        images = images[..., :1]
    unread = list(failures)
    return np.delete(images, unread, axis=0), np.delete(dataset.require_labels(), unread)


class _OldImages:
    """The training images, with as many channels as the ``given`` ones."""

    def __init__(self, model: "Model", channels: int, given: Floats) -> None:
        roster = model.record.roster
        self.labels, self._fingerprints = roster.labels, roster.fingerprints.tolist()
        self._gallery, self._shape = Gallery(model, None), given.shape[1:]
        as_before = given if channels == 3 else luminance(given)
        self._given = dict(zip(fingerprints(as_before).tolist(), as_before, strict=True))

    def not_given(self) -> Ints:
        return np.flatnonzero([each not in self._given for each in self._fingerprints])

    def take(self, rows: Ints) -> Floats | None:
        """None unless they can all be had exactly, which knowing them again depends on."""
        images = np.empty((len(rows), *self._shape), np.float32)
        for at, row in enumerate(rows):
            image = self._given.get(self._fingerprints[row])
            if image is None and (image := self._gallery.exact_pixels(row)) is None:
                return None
            images[at] = image
        return images


def _encoder_for(
    encoder: PixelEncoder, old: _OldImages, given: Floats, labels: Array
) -> PixelEncoder | None:
    """What training on everything would choose, or None if the old images are not to be had."""
    others = old.not_given()
    labels = np.concatenate([labels, old.labels[others]])
    rows = np.sort(trial_rows(labels))
    is_given = rows < len(given)
    if (found := old.take(others[rows[~is_given] - len(given)])) is None:
        return None
    images = np.concatenate([given[rows[is_given]], found])
    plain = replace(encoder, n_bands=0, band_weight=0.0)
    return with_bands_if_needed(plain, plain.encode(images), brightness(images), labels[rows])


def _blank_class(encoder: PixelEncoder, images: Floats, labels: Array) -> str | None:
    """A class that could never win, since most of its rows are zero."""
    is_blank = brightness(encoder.encode(images))[:, 0] < _BLANK
    return next((str(c) for c in np.unique(labels) if is_blank[labels == c].mean() > 0.5), None)


def _refitted(
    model: "Model", reader: PlainReader, encoder: PixelEncoder, images: Floats
) -> "Model":
    roster = model.record.roster
    signatures = replace(roster.signatures, fingerprints=fingerprints(images))
    record = replace(model.record, roster=replace(roster, signatures=signatures))
    estimator = METHODS[model.method].build(model.params | model.record.chosen)
    head = estimator.fit_loaded(encoder.encode(images), roster.labels, None).head_
    wider = replace(model, reader=reader, encoder=encoder, head=head, record=record)
    carry_cache_over(model, wider)
    return wider
