"""The data that one ``train`` or ``add`` was given, and what a model keeps of its images."""

from dataclasses import dataclass

import numpy as np

from fewatoms._arrays import Array, Shape
from fewatoms._runtime.threads import parallel_map
from fewatoms.data import Dataset, Format, as_jpeg, has_high_bit_depth, is_grey
from fewatoms.model._fitted import FittedModel
from fewatoms.model._record import Thumbnails, TrainingRecord

_THUMBNAIL_SIDE = 160


@dataclass(frozen=True)
class Given:
    """The samples that are at hand. After ``add``, a model has others too, from ``older``."""

    dataset: Dataset
    fingerprints: Array
    image_shape: Shape | None
    embed_thumbnails: bool
    effort: str
    older: TrainingRecord | None = None

    @classmethod
    def after(cls, model: FittedModel, dataset: Dataset, fingerprints: Array) -> "Given":
        """Samples for a model that exists already, and keeps its options."""
        record = model.record
        return cls(
            dataset, fingerprints, model.image_shape, bool(record.thumbnails), record.effort, record
        )

    def are_grey(self, form: Format) -> bool:
        """Whether every training image was stored without colour."""
        if not form.takes_images or (self.older and not self.older.is_grey):
            return False
        return all(map(is_grey, self.dataset.samples))

    def have_high_bit_depth(self, form: Format) -> bool:
        """Whether most training images had the range that ``form`` states, if it states one."""
        if self.older:
            return self.older.has_high_bit_depth
        if form.takes_images is False or not form.intensity:
            return True
        some = self.dataset.samples[:: len(self.dataset) // 100 + 1]
        return bool(np.mean(list(map(has_high_bit_depth, some))) >= 0.5)

    def thumbnails(self, form: Format, fingerprints: Array) -> Thumbnails | None:
        """A thumbnail for each of these samples, if they were asked for."""
        if not self.embed_thumbnails or form.takes_images is False:
            return None
        samples = dict(zip(self.fingerprints.tolist(), self.dataset.samples, strict=True))
        kept = {}
        if self.older and (old := self.older.thumbnails):
            kept = {
                each: old.file(row)
                for row, each in enumerate(self.older.samples.fingerprints.tolist())
            }

        def jpeg(fingerprint: int) -> bytes:
            return kept.get(fingerprint) or as_jpeg(
                form.thumbnail(samples[fingerprint]), _THUMBNAIL_SIDE
            )

        return Thumbnails.of(parallel_map(jpeg, fingerprints.tolist()))
