"""A trained model: how to read an input, an encoder, a head and its calibration."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fewatoms._arrays import Floats
from fewatoms._runtime.cache import PicklesFields
from fewatoms._runtime.progress import track
from fewatoms.encoders import Encoder
from fewatoms.errors import InputError
from fewatoms.model._calibration import Calibration
from fewatoms.model._copies import Signatures
from fewatoms.model._estimate import Estimate
from fewatoms.model._evaluation import Evaluation, compare_labels
from fewatoms.model._explainer import Explainer
from fewatoms.model._explanation import Explanation
from fewatoms.model._inputs import (
    Source,
    past_done,
    read_like,
    readable_part,
)
from fewatoms.model._methods import METHODS
from fewatoms.model._prediction import Prediction
from fewatoms.model._predictor import Predictor
from fewatoms.model._reader import Format, PlainReader, Reader
from fewatoms.model._record import TrainingRecord, TransductionKit
from fewatoms.model._sorting import sort_into_folders
from fewatoms.scoring import Head


@dataclass(frozen=True, eq=False, repr=False)
class Model(PicklesFields):
    """Made by ``fewatoms.train`` or ``fewatoms.load``. Using it never changes it."""

    classes: tuple[str, ...]
    method: str
    params: dict[str, Any]
    reader: Reader
    image_shape: tuple[int, ...] | None  # how to read a file's flat rows as images
    encoder: Encoder
    head: Head
    calibration: Calibration
    record: TrainingRecord
    kit: TransductionKit | None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"this release has no method {self.method!r}")
        if {self.head.n_classes, len(self.calibration.min_probabilities)} != {len(self.classes)}:
            raise ValueError("the head does not fit the classes")
        if self.head.n_features != self.encoder.n_features(self.reader.sample_shape):
            raise ValueError("the head does not fit the encoder")

    def __repr__(self) -> str:
        return f"<Model {self.title()}: {len(self.classes)} classes of {self.format}>"

    @property
    def format(self) -> Format:
        return self.reader.format

    @property
    def estimate(self) -> Estimate:
        return self.record.estimate

    def title(self, transductive: bool | None = None) -> str:
        """The method, and for DSRC what must stand beside any figure of it."""
        if self.kit is None:
            return self.method
        mode = {None: "", True: ", transductive", False: ", not transductive"}[transductive]
        if transductive is False and self._is_published_dsrc:
            mode += ": pretraining and SRC only"
        preset = (
            f"preset {self.params['preset']}" if "preset" in self.params else "the paper's network"
        )
        return f"{self.method} ({preset}{mode})"

    @property
    def _is_published_dsrc(self) -> bool:
        return self.params.get("preset") in ("paper", "released") or self.method == "dsc-src"

    def is_calibrated(self, transductive: bool = False) -> bool:
        """The published DSRCs transduce with a new network, which no held-out score describes."""
        return bool(self.calibration.n_held_out) and not (transductive and self._is_published_dsrc)

    @property
    def training_vectors(self) -> Floats | None:
        """The head's vector for each training sample, if it has one that no training shaped."""
        return None if METHODS[self.method].is_deep else self.head.training_rows

    @property
    def holds_training_images(self) -> bool:
        """Whether the training samples can be read back out of the model."""
        holds_samples = self.training_vectors is not None or self.kit is not None
        return holds_samples and isinstance(self.reader, PlainReader) and not self.reader.learned

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. An existing one is replaced whole or not at all."""
        from fewatoms.model.storage import save

        save(self, Path(path))

    def predict(
        self,
        inputs: Any,
        *,
        transductive: bool = False,
        sort_into: str | os.PathLike[str] | None = None,
        split: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        device: str = "cpu",
        scheduler: str | None = None,
        progress: bool | None = None,
        notify: Callable[[str], None] = lambda message: None,
    ) -> list[Prediction]:
        """One result for each image, in order.

        ``inputs`` is one or a list of: paths to images, folders, tables, ``.npz`` or ``.mat``
        files; files' bytes, PIL images or arrays. A path that cannot be read gets a result with
        ``error``; a bad image in memory raises ``InputError``. Unless ``transductive``, no result
        depends on the other inputs. With ``sort_into``, each file is also copied to its class's
        folder there.
        """
        predictor = self._predictor(device)

        def classify(sources: Iterable[Source]) -> list[Prediction]:
            if transductive:
                batches = predictor.transduce(list(sources), scheduler, progress)
            else:
                batches = predictor.classify(iter(sources), scheduler)
                batches = track(batches, None, "Classifying", None if progress else progress)
            return [result for batch in batches for result in batch]

        found = predictor.sources(inputs, split, image_shape)
        if sort_into is None:
            return classify(found)
        return sort_into_folders(Path(sort_into), found, self.classes, classify, notify)

    def predict_batches(
        self,
        inputs: Any,
        *,
        is_done: Callable[[str], bool] = lambda name: False,
        split: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        device: str = "cpu",
        scheduler: str | None = None,
    ) -> Iterator[list[Prediction]]:
        """``predict``'s results as they come, in constant memory.

        It starts at the first input whose name ``is_done`` denies.
        """
        predictor = self._predictor(device)
        sources = past_done(predictor.sources(inputs, split, image_shape), is_done)
        return predictor.classify(sources, scheduler)

    def evaluate(
        self,
        data: Any,
        labels: Any = None,
        *,
        transductive: bool = False,
        split: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        skip_unreadable: bool = False,
        device: str = "cpu",
        progress: bool | None = None,
        notify: Callable[[str], None] = lambda message: None,
    ) -> Evaluation:
        """Accuracy on labelled data, given as to ``train``. Of a split, it takes the test part.

        Training samples and copies of them are left out.
        """
        dataset = read_like(
            self.format, data, labels, None, image_shape or self.image_shape,
            usual_part="test", split=split, classes=self.classes,
        )  # fmt: skip
        truth = dataset.require_labels()
        notify(f"Read {dataset.describe()}.")
        if not set(truth) & set(self.classes):
            raise InputError(
                f"{dataset.source} shares no class with the model. It has {truth[0]!s}, and the "
                f"model has {', '.join(self.classes[:3])}. Classes are matched by name."
            )
        predictor = self._predictor(device)
        scored = predictor.score(dataset.samples, transductive, progress)
        dataset, scored = readable_part(dataset, scored, skip_unreadable, notify)
        truth = dataset.require_labels()
        seen = self.record.roster.has_seen(Signatures.of(scored, dataset), truth)
        if seen.all():
            raise InputError(
                f"All {len(seen)} samples in {dataset.source} were used for training, or are "
                "copies, so they cannot test the model. Give others, or see the estimate that "
                "'fewatoms info' shows."
            )
        is_fair = ~seen
        if dataset.is_picked is not None and (n_picked := (is_fair & dataset.is_picked).sum()):
            is_fair &= ~dataset.is_picked
            cause = f"A model picked {n_picked} of the images in {dataset.source} out of their pile"
            if not is_fair.any():
                raise InputError(f"{cause}, so they are no fair test. Place the rest of it too.")
            notify(f"{cause}. They are no fair test, and are left out.")
        tested = dataset.take(is_fair)
        return compare_labels(
            tested,
            predictor.results(
                tested, scored._replace(samples=scored.samples[is_fair]), transductive
            ),
            self.classes,
            n_in_training=int(seen.sum()),
            method=self.method,
            preset=self.params.get("preset"),
            transductive=transductive,
        )

    def explain(self, image: Any, *, photos: str | os.PathLike[str] | None = None) -> Explanation:
        """One image's prediction, with the training images and numbers that made it.

        ``photos`` is the training data, if it has moved or the model came from another machine.
        """
        if not isinstance(photos, str | os.PathLike | None):
            raise InputError("photos is a path. For images in memory, train with embed_thumbnails.")
        return Explainer(self, Path(photos) if photos else None)(image)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        precision: str | None = None,
        notify: Callable[[str], None] = lambda message: None,
    ) -> str:
        """Write one ONNX file, from a decoded image to probabilities. Returns its input, in words.

        ``precision`` is "int8" or "float" for a pretrained encoder; by default, the model's own.
        """
        from fewatoms.model.export import export

        return export(self, Path(path), precision, notify)

    def add(self, data: Any, labels: Any = None, **options: Any) -> "Model":
        """A new model that also knows these samples. The options are those of ``fewatoms add``."""
        from fewatoms.model._add import add

        return add(self, data, labels, **options)

    def refusal_to_replace_by(self, new: "Model") -> str | None:
        """Why ``new``, made from this model by ``add``, must not take the place of its file."""
        from fewatoms.model._add import refusal_to_replace

        return refusal_to_replace(self, new)

    def _predictor(self, device: str) -> Predictor:
        """Kept, since moving to a device takes longer than a call does."""
        if device not in self._predictors:
            self._predictors[device] = Predictor(self, device)
        return self._predictors[device]

    @cached_property
    def _predictors(self) -> dict[str, Predictor]:
        return {}
