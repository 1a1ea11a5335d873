"""The options of ``train``, turned into an estimator and the samples that it takes."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from fewatoms._arrays import Array
from fewatoms.data import (
    Dataset,
    ImageFormat,
    PhotoFormat,
    UnreadableSamples,
    VectorFormat,
    find_intensity,
    is_small,
    load_training_images,
    typical_shape,
)
from fewatoms.encoders import CONTRAST_RADIUS, PixelEncoder, brightness
from fewatoms.encoders.pretrained import (
    COLOUR_FEATURES,
    DEFAULT_ENCODER,
    EncoderSpec,
    open_pretrained,
)
from fewatoms.errors import InputError
from fewatoms.model._brightness import UnfittedPixels
from fewatoms.model._fit import Entrant, Notify
from fewatoms.model._inputs import require_loaded
from fewatoms.model._methods import Method
from fewatoms.model._pipeline import Pipeline
from fewatoms.model._reader import Loaded, PhotoReader, PlainReader, Reader

if TYPE_CHECKING:
    from fewatoms.classifiers import Classifier
    from fewatoms.deep import DeepClassifier

LEARNED_ENCODERS = ("autoencoder", "stacked-autoencoder")
BUILT_IN_ENCODERS = ("auto", "pixels", *LEARNED_ENCODERS)
# Choosing these by leave-one-out gains nothing on pretrained vectors, and takes time.
_PHOTO_PARAMS = {"alpha": 0.05, "gamma": 0.5}
_PIXELS_SHARE = 0.8


@dataclass(frozen=True)
class Request:
    dataset: Dataset
    encoder: str
    _: KW_ONLY
    params: dict[str, Any] = field(default_factory=dict)
    seed: int
    image_shape: tuple[int, ...] | None = None
    image_size: int | tuple[int, int] | None
    views: int | str | None = None
    mirror: bool = True
    contrast: bool = False
    grey: bool = False
    device: str
    scheduler: str | None = None
    progress: bool | None
    notify: Notify
    # Shared with copies of this request, which must be for the same data set and ``grey``.
    reads: dict[Any, tuple[Reader, Loaded]] = field(default_factory=dict)

    @cached_property
    def has_photos(self) -> bool:
        samples = self.dataset.samples
        some = samples[:: len(samples) // 200 + 1]
        return not self.dataset.holds_vectors and not is_small(typical_shape(some))

    def of(self, dataset: Dataset) -> "Request":
        return replace(self, dataset=dataset, reads={})

    def pretrained_for(self, method: Method | None) -> EncoderSpec | None:
        """The pretrained encoder to use, if any. No method stands for "auto"."""
        asks_for_pretrained = self.encoder not in BUILT_IN_ENCODERS
        has_view_options = self.views is not None or not self.mirror
        if self.dataset.holds_vectors and (
            asks_for_pretrained or self.image_size or self.contrast or self.grey
        ):
            raise InputError(
                f"{self.dataset.source} was read as vectors, which have no size, contrast or "
                "colour, and need no encoder. If they are pixels, give --image-shape HEIGHTxWIDTH."
            )
        if self.contrast and self.encoder in LEARNED_ENCODERS:
            raise InputError(f"The {self.encoder} prepares its own input: leave out --contrast.")
        made_small = self.image_size is not None and is_small(np.resize(self.image_size, 2))
        wants_pixels = self.contrast or made_small or (method is not None and method.is_deep)
        if not (
            asks_for_pretrained or (self.encoder == "auto" and not wants_pixels and self.has_photos)
        ):
            if has_view_options:
                raise InputError(
                    "--views and --no-mirror are for a pretrained encoder, and this would learn "
                    f"from pixels. Leave them out, or add --encoder {DEFAULT_ENCODER}."
                )
            return None
        if self.contrast:
            raise InputError("A pretrained encoder prepares its own input: leave out --contrast.")
        size: Any = self.image_size
        size = size[0] if isinstance(size, tuple) and len(set(size)) == 1 else size
        name = self.encoder if asks_for_pretrained else DEFAULT_ENCODER
        return EncoderSpec(name, size, 2 if self.views is None else self.views, bool(self.mirror))

    def enter(self, method: Method) -> Entrant:
        """Checks all that it can before it reads the samples."""
        spec = self.pretrained_for(method)
        estimator = self.estimator(method, spec)
        key = (
            (spec, method.takes_views)
            if spec
            else (self.image_size, self._reads_itself(method) and repr(estimator))
        )
        if key not in self.reads:
            try:
                self.reads[key] = (
                    self._read_photos(method, spec) if spec else self._read(method, estimator)
                )
            except UnreadableSamples as error:
                require_loaded(self.dataset, error.failures)
        reader, loaded = self.reads[key]
        require_loaded(self.dataset, loaded.failures)
        if method.is_deep:
            return Entrant(method, estimator, reader, None, loaded)
        radius = CONTRAST_RADIUS if self.contrast else None
        encoder = plain = PixelEncoder(radius, ignores_colour=bool(self.grey))
        if isinstance(reader.format, ImageFormat):
            levels, labels = brightness(loaded.samples), self.dataset.require_labels()
            encoder = UnfittedPixels(radius, plain=plain, levels=levels, labels=labels)
        if self.encoder not in LEARNED_ENCODERS:
            if (key, plain) not in self.reads:
                encoded = loaded._replace(samples=plain.encode(loaded.samples))
                self.reads[key, plain] = reader, encoded
            loaded = self.reads[key, plain][1]
        return Entrant(method, estimator, reader, encoder, loaded)

    def _reads_itself(self, method: Method) -> bool:
        return method.is_deep and self.encoder not in LEARNED_ENCODERS

    def estimator(self, method: Method, spec: EncoderSpec | None) -> "Classifier":
        settings: dict[str, Any] = {"random_state": self.seed}
        if method.name == "src":  # Even so, a GPU only takes the large jobs.
            settings["device"] = "cpu" if self.device == "cpu" else "auto"
        if method.is_deep:
            if self.contrast:
                raise InputError(f"{method.name} prepares its own input: leave out --contrast.")
            settings |= {"device": self.device, "verbose": self.progress, "grey": self.grey}
            if self.image_size is not None and not spec:
                settings["image_size"] = self.image_size
        params = settings | self.params
        if spec and method.takes_views:
            layout = {"n_views": spec.n_vectors, "colour_features": COLOUR_FEATURES}
            if fixed := layout.keys() & params.keys():
                raise InputError(f"The encoder decides {min(fixed)}. See --views and --grey.")
            params = _PHOTO_PARAMS | params | layout
        estimator = method.build(params)
        estimator.check_size(len(self.dataset), self._least_width(spec), self._n_classes)
        return estimator

    @cached_property
    def _n_classes(self) -> int:
        return len(set(self.dataset.require_labels().tolist()))

    def _least_width(self, spec: EncoderSpec | None) -> int:
        """What is known of a sample's length before any is read. ``fit`` checks again."""
        if self.dataset.holds_vectors:
            return int(self.dataset.samples.shape[1])
        return 1 if spec or self.image_size is None else int(np.resize(self.image_size, 2).prod())

    def _read_photos(self, method: Method, spec: EncoderSpec) -> tuple[Reader, Loaded]:
        pretrained = open_pretrained(spec, self.notify)
        # Enough pixels for the closest view to need little enlarging.
        min_side = cast(int, pretrained.spec.size) * max(spec.tiles_a_side, 2)
        form = PhotoFormat(min_side, bool(self.grey), find_intensity(self.dataset.samples))
        reader = PhotoReader(form, pretrained, method.takes_views)
        pipeline = Pipeline(reader, self.device, spec)
        return reader, pipeline.run(self.dataset.samples, self.scheduler, self.progress)

    def _read(self, method: Method, estimator: "Classifier") -> tuple[Reader, Loaded]:
        samples = self.dataset.samples
        if self.dataset.holds_vectors:
            reader = PlainReader(VectorFormat(samples.shape[1], self.image_shape), False)
            return reader, reader.load(samples, self.progress)
        if self._reads_itself(method):
            form, images = cast("DeepClassifier", estimator).load_images(samples)
        else:
            form, images, failures = load_training_images(
                samples, self.image_size, colour=not self.grey, progress=self.progress
            )
            require_loaded(self.dataset, failures)
        reader = PlainReader(form, self.has_photos)
        return reader, reader.identify(images, {})


def with_learned_encoder(
    name: str,
    entrants: list[Entrant],
    rows: Array | slice,
    seed: int,
    device: str,
    progress: bool | None,
) -> list[Entrant]:
    """The entrants with what their encoder learns from ``rows`` alone, applied to all samples."""
    reader, encoder, loaded = entrants[0].reader, entrants[0].encoder, entrants[0].loaded
    if name not in LEARNED_ENCODERS and isinstance(encoder, UnfittedPixels):
        pixels = encoder.fitted(loaded.samples, rows)
        if pixels.n_bands:
            loaded = loaded._replace(samples=pixels.with_bands(loaded.samples, encoder.levels))
        return [e._replace(encoder=pixels, loaded=loaded) if e.encoder else e for e in entrants]
    if name not in LEARNED_ENCODERS or not isinstance(reader, PlainReader):
        return entrants
    from fewatoms.deep import learn_encoder

    learned = learn_encoder(name, loaded.samples[rows], seed, device, progress)
    if isinstance(encoder, UnfittedPixels):
        # An autoencoder may lose brightness too.
        if (pixels := encoder.fitted(encoder.plain.encode(loaded.samples), rows)).n_bands:
            learned = replace(learned, detail=pixels, detail_share=_PIXELS_SHARE)
        encoder = encoder.plain
    reader, loaded = (
        replace(reader, learned=learned),
        loaded._replace(samples=learned.encode(loaded.samples)),
    )
    return [entrant._replace(reader=reader, encoder=encoder, loaded=loaded) for entrant in entrants]
