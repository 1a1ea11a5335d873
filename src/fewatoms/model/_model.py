"""``Model``: what users hold. Each of its methods hands its work to a sub-package."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

from fewatoms._runtime import Notify, Runtime, silent
from fewatoms.data import DataOptions, Dataset
from fewatoms.errors import InputError
from fewatoms.model import inference, storage, training
from fewatoms.model._fitted import FittedModel
from fewatoms.model.explain import Explainer, Explanation
from fewatoms.model.inference import Evaluation, Prediction, Predictor


class Model(FittedModel):
    """A trained classifier, from ``fewatoms.train`` or ``fewatoms.load``. Use never changes it.

    Its methods' keywords mean what those of ``train`` do.
    """

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. An existing one is replaced whole or not at all."""
        storage.save(self, Path(path))

    def predict(
        self,
        inputs: Any,
        *,
        max_error: float | None = None,
        transductive: bool = False,
        sort_into: str | os.PathLike[str] | None = None,
        split: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        images: str | os.PathLike[str] | None = None,
        columns: Mapping[str, str] | None = None,
        device: str = "cpu",
        scheduler: str | None = None,
        progress: bool | None = None,
        notify: Notify = silent,
    ) -> list[Prediction]:
        """One result for each image, in order.

        ``inputs`` is one or a list of: paths to images, folders, tables, ``.npz`` or ``.mat``
        files; open files or their bytes, PIL images or arrays. A file that cannot be read gets a
        result with ``error``; a bad array raises ``InputError``. Unless ``transductive``, no
        result depends on the other inputs. With ``sort_into``, each file is also copied to its
        class's folder there. With ``max_error``, a result is ``unsure`` unless it is so confident
        that at most this share of such results are wrong.
        """
        runtime = Runtime(device, scheduler, progress, notify)
        predictor = self._predictor(device).with_max_error(max_error, notify)

        def classify(chunks: Iterable[Dataset]) -> list[Prediction]:
            batches = predictor.predict(chunks, transductive, runtime)
            return [result for batch in batches for result in batch]

        read_as = DataOptions(split, False, image_shape, images, columns or {})
        chunks = inference.read_inputs(self, inputs, read_as, notify)
        if sort_into is None:
            return classify(chunks)
        return inference.sort_into_folders(Path(sort_into), chunks, self.classes, classify, notify)

    def predict_batches(
        self,
        inputs: Any,
        *,
        is_done: Callable[[str], bool] = lambda name: False,
        max_error: float | None = None,
        split: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        images: str | os.PathLike[str] | None = None,
        columns: Mapping[str, str] | None = None,
        device: str = "cpu",
        scheduler: str | None = None,
        notify: Notify = silent,
    ) -> Iterator[list[Prediction]]:
        """``predict``'s results as they come, in constant memory.

        It starts at the first input whose name ``is_done`` denies.
        """
        read_as = DataOptions(split, False, image_shape, images, columns or {})
        chunks = inference.skip_done(inference.read_inputs(self, inputs, read_as, notify), is_done)
        predictor = self._predictor(device).with_max_error(max_error, notify)
        return predictor.predict(chunks, False, Runtime(device, scheduler, False))

    def evaluate(
        self,
        data: Any,
        labels: Any = None,
        *,
        max_error: float | None = None,
        transductive: bool = False,
        split: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        images: str | os.PathLike[str] | None = None,
        columns: Mapping[str, str] | None = None,
        skip_unreadable: bool = False,
        device: str = "cpu",
        progress: bool | None = None,
        notify: Notify = silent,
    ) -> Evaluation:
        """Accuracy on labelled data, given as to ``train``. Of a split, it takes the test part.

        Training samples and copies of them are left out.
        """
        read_as = DataOptions(split, False, image_shape, images, columns or {})
        dataset = inference.read_like(self, data, labels, None, read_as, usual_part="test")
        runtime = Runtime(device, None, progress, notify)
        predictor = self._predictor(device).with_max_error(max_error, notify)
        return inference.evaluate(predictor, dataset, transductive, skip_unreadable, runtime)

    def explain(
        self,
        image: Any,
        *,
        photos: str | os.PathLike[str] | None = None,
        images: str | os.PathLike[str] | None = None,
        columns: Mapping[str, str] | None = None,
        heat_map: bool = True,
    ) -> Explanation:
        """One image's prediction, with the training images and numbers that made it.

        ``photos`` is the training data, if it has moved or the model came from another machine.
        ``heat_map`` finds where in the image the evidence is, which takes most of the time.
        """
        if not isinstance(photos, str | os.PathLike | None):
            raise InputError("photos is a path. For images in memory, train with embed_thumbnails.")
        read_as = DataOptions(images=images, columns=columns or {})
        return Explainer(self, Path(photos) if photos else None, read_as)(image, heat_map)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        precision: str | None = None,
        max_error: float | None = None,
        notify: Notify = silent,
    ) -> str:
        """Write one ONNX file, from a decoded image to probabilities. Returns its input, in words.

        ``precision`` is "int8" or "float" for a pretrained encoder; by default, the model's own.
        ``max_error`` decides the ``min_confidence`` in the file's metadata.
        """
        from fewatoms.model.export import export  # Only this needs onnx, which is slow to load.

        return export(self.with_max_error(max_error, notify), Path(path), precision, notify)

    def add(
        self,
        data: Any,
        labels: Any = None,
        *,
        groups: Any = None,
        sync: bool = False,
        split: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        images: str | os.PathLike[str] | None = None,
        columns: Mapping[str, str] | None = None,
        skip_unreadable: bool = False,
        device: str = "auto",
        progress: bool | None = None,
        notify: Notify = silent,
    ) -> "Model":
        """A new model that also knows ``data``, given as to ``train``. It needs no old images.

        A sample that it knew already takes its new label. With ``sync``, ``data`` is the whole
        training set, so whatever it lacks is removed.
        """
        read_as = DataOptions(split, False, image_shape, images, columns or {})
        dataset = inference.read_like(self, data, labels, groups, read_as, usual_part="train")
        runtime = Runtime(device, None, progress, notify)
        return as_model(training.add(self, dataset, sync, skip_unreadable, runtime))

    def edit(
        self,
        *,
        rename: Mapping[Any, Any] | None = None,
        remove: Iterable[Any] = (),
        notify: Notify = silent,
    ) -> "Model":
        """A new model with some classes renamed, merged or removed. It needs no images.

        ``rename`` maps present names to new ones, all at once. Classes that end up with one name
        are merged.
        """
        return as_model(training.edit(self, rename or {}, remove, notify))

    def _predictor(self, device: str) -> Predictor:
        """Kept, since moving to a device takes longer than a call does."""
        if device not in self._predictors:
            self._predictors[device] = Predictor(self, device)
        return self._predictors[device]

    @cached_property
    def _predictors(self) -> dict[str, Predictor]:
        return {}


def as_model(fitted: FittedModel) -> Model:
    """The same parts, with the methods that users call."""
    return Model(**{field.name: getattr(fitted, field.name) for field in fields(fitted)})
