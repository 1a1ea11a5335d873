"""A trained model: how to read an input, an encoder, a head and its calibration."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fewatoms._arrays import Array, Floats, Ints
from fewatoms.data import Dataset, UnreadableSamples, read_labelled
from fewatoms.encoders import Encoder, NetworkEncoder, NetworkWeights
from fewatoms.errors import InputError
from fewatoms.model._calibration import UNCALIBRATED, Calibration
from fewatoms.model._evaluation import Evaluation, compare_labels
from fewatoms.model._file import write_model
from fewatoms.model._inputs import (
    Format,
    read_inputs,
    reads_as_vectors,
    refuse_bad_arrays,
    require_form,
)
from fewatoms.model._methods import METHODS
from fewatoms.model._prediction import Prediction, predictions
from fewatoms.model._scoring import Scored, score_in_chunks, score_together
from fewatoms.scoring import Head, ResidualHead


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """How a model came to be. Nothing here affects a prediction."""

    class_sizes: tuple[int, ...]
    chosen: dict[str, Any]  # what became of the parameters left at "auto"
    loss_history: dict[str, tuple[float, ...]]
    fingerprints: Array


@dataclass(frozen=True, eq=False)
class TransductionKit:
    """What DSRC needs, beyond its encoder and head, to train again with queries."""

    samples: Floats
    groups: Ints
    decoder: NetworkWeights
    seed: int


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by ``fewatoms.train`` or ``fewatoms.load``. Using it never changes it."""

    classes: tuple[str, ...]
    method: str
    params: dict[str, Any]
    format: Format
    image_shape: tuple[int, ...] | None  # how to read a file's flat rows as images
    encoder: Encoder
    head: Head
    calibration: Calibration
    record: TrainingRecord
    kit: TransductionKit | None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"this release has no method {self.method!r}")
        if self.head.n_classes != len(self.classes):
            raise ValueError("the head does not fit the classes")
        if self.head.n_features != self.encoder.n_features(self.format.shape):
            raise ValueError("the head does not fit the encoder")

    def __repr__(self) -> str:
        return f"<Model {self.title()}: {len(self.classes)} classes of {self.format}>"

    def title(self, transductive: bool | None = None) -> str:
        """The method, and for DSRC what must stand beside any figure of it."""
        if "preset" not in self.params:
            return self.method
        mode = {None: "", True: ", transductive", False: ", not transductive"}[transductive]
        if transductive is False and self._is_published_dsrc:
            mode += ": pretraining and SRC only"
        return f"{self.method} (preset {self.params['preset']}{mode})"

    @property
    def _is_published_dsrc(self) -> bool:
        return self.params.get("preset") in ("paper", "released")

    def is_calibrated(self, transductive: bool = False) -> bool:
        """The published DSRCs transduce with a new network, which no held-out score describes."""
        return bool(self.calibration.n_held_out) and not (transductive and self._is_published_dsrc)

    @property
    def holds_training_images(self) -> bool:
        """Whether the training samples can be read back out of the model."""
        codes_pixels = isinstance(self.head, ResidualHead) and not METHODS[self.method].is_deep
        return codes_pixels or self.kit is not None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. An existing one is replaced whole or not at all."""
        write_model(self, Path(path))

    def predict(
        self,
        inputs: Any,
        *,
        transductive: bool = False,
        split: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        device: str = "cpu",
        progress: bool | None = None,
    ) -> list[Prediction]:
        """One result for each image, in order.

        ``inputs`` is one or a list of: paths to images, folders, ``.npz`` or ``.mat`` files, PIL
        images, arrays. A file that cannot be read gets a result with ``error``; a bad array
        raises ``InputError``. Unless ``transductive``, no result depends on the other inputs.
        """
        sources = list(read_inputs(inputs, self.format, image_shape or self.image_shape, split))
        datasets = [source for source in sources if isinstance(source, Dataset)]
        scored = iter(self._score(datasets, transductive, device, progress))
        calibration = self.calibration if self.is_calibrated(transductive) else UNCALIBRATED
        results: list[Prediction] = []
        for source in sources:
            if isinstance(source, Prediction):
                results.append(source)
                continue
            scores, failures, _ = next(scored)
            refuse_bad_arrays(source, failures)
            names = source.names.tolist()
            for row, result in enumerate(predictions(names, scores, self.classes, calibration)):
                results.append(
                    Prediction(names[row], error=failures[row]) if row in failures else result
                )
        return results

    def evaluate(
        self,
        data: Any,
        labels: Any = None,
        *,
        transductive: bool = False,
        split: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        device: str = "cpu",
        progress: bool | None = None,
        notify: Callable[[str], None] = lambda message: None,
    ) -> Evaluation:
        """Accuracy on labelled data, given as to ``train``. Of a split, it takes the test part."""
        image_shape = image_shape or self.image_shape
        dataset = read_labelled(
            data,
            labels,
            usual_part="test",
            split=split,
            vectors=reads_as_vectors(self.format, image_shape),
            image_shape=image_shape,
        )
        truth = require_form(dataset, self.format).require_labels()
        notify(f"Read {dataset.describe()}.")
        if not set(truth) & set(self.classes):
            raise InputError(
                f"{dataset.source} shares no class with the model. It has {truth[0]!s}, and the "
                f"model has {', '.join(self.classes[:3])}. Classes are matched by name."
            )
        [(scores, failures, seen)] = self._score([dataset], transductive, device, progress)
        if failures:
            raise UnreadableSamples(failures, dataset.names.__getitem__)
        return compare_labels(
            truth,
            np.array(self.classes)[scores.argmax(axis=1)],
            self.classes,
            n_in_training=int(np.isin(seen, self.record.fingerprints).sum()),
            method=self.method,
            preset=self.params.get("preset"),
            transductive=transductive,
        )

    def _score(
        self, datasets: list[Dataset], transductive: bool, device: str, progress: bool | None
    ) -> list[Scored]:
        if transductive:
            transduce = self._transducer(device, progress)
            return score_together(datasets, self.format, transduce, len(self.classes), progress)
        encoder = self.encoder.on(device)

        def score(samples: Floats) -> Floats:
            return self.head.scores(encoder.encode(samples))

        return [score_in_chunks(dataset, self.format, score, progress) for dataset in datasets]

    def _transducer(self, device: str, progress: bool | None) -> Callable[[Floats], Floats]:
        kit, encoder, head = self.kit, self.encoder, self.head
        if not (kit and isinstance(encoder, NetworkEncoder) and isinstance(head, ResidualHead)):
            raise InputError(
                f"Only dsrc can be transductive, and this model is {self.method}. Leave the option "
                "out, or train with --method dsrc."
            )
        from fewatoms.classifiers import Training
        from fewatoms.deep import DSRC

        estimator = DSRC(**self.params, device=device, verbose=progress)
        training = Training(kit.samples, head.atom_classes, kit.groups)
        parts = (training, encoder, kit.decoder, head, kit.seed)
        return lambda queries: estimator.transduction_from(queries, *parts).scores
