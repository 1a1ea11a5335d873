"""The part of an encoder that is fitted to the training images, after they have been read."""

from dataclasses import replace

from fewatoms._arrays import Array, Floats
from fewatoms._runtime import Runtime
from fewatoms.encoders import Features, PlainEncoder
from fewatoms.encoders.pixels import CONTRAST_RADIUS, EdgeFeatures, fit_pixels
from fewatoms.model.training._readings import Loaded

_PIXELS_SHARE = 0.8


def with_features(
    loaded: Loaded,
    name: str | None,
    labels: Array,
    rows: Array | slice,
    seed: int,
    runtime: Runtime,
) -> Loaded:
    """All the samples as the features called ``name``, which are fitted on ``rows`` alone.

    ``labels`` are those of ``rows``.
    """
    if name is None:
        return loaded
    encoder, encoded = loaded
    assert isinstance(encoder, PlainEncoder)  # A plan asks for features on no other.
    features = _fit(name, encoded.samples[rows], labels, seed, runtime)
    vectors = features.encode(encoded.samples)
    return Loaded(replace(encoder, features=features), encoded._replace(samples=vectors))


def _fit(name: str, samples: Floats, labels: Array, seed: int, runtime: Runtime) -> Features:
    if name in ("pixels", "contrast"):
        return fit_pixels(samples, labels, CONTRAST_RADIUS if name == "contrast" else None)
    if name == "edges":
        return EdgeFeatures.fit(samples)
    from fewatoms.deep import learn_autoencoder

    learned = learn_autoencoder(name, samples, seed, runtime.device, runtime.progress)
    # An autoencoder may lose brightness, which some classes are told apart by.
    if samples.ndim == 4 and (pixels := fit_pixels(samples, labels, None)).n_bands:
        return replace(learned, detail=pixels, detail_share=_PIXELS_SHARE)
    return learned
