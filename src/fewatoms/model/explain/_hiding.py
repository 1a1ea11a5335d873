"""An image as a model has read it, and the model's samples for it with parts hidden."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fewatoms._arrays import Floats
from fewatoms._runtime.threads import parallel_map
from fewatoms.encoders import Encoder, PlainEncoder
from fewatoms.encoders.pretrained import PretrainedEncoder

_DEFAULT_WORK = 23e6 * 182**2  # of a view by the default encoder: its graph's bytes, by its pixels


def read(encoder: Encoder, sample: Any) -> Floats:
    """Upright, in the model's channels and range. Hiding comes after, so no file is read twice."""
    if isinstance(encoder, PretrainedEncoder):
        return encoder.format.read(sample)
    assert encoder.working_format
    return np.asarray(encoder.working_format.load([sample])[0][0])


class Glance(NamedTuple):
    sample: Floats
    attention: Floats  # (n, n), to the parts of the image; n is 1 if the encoder has none


def glances_without(encoder: Encoder, image: Floats, masks: Sequence[Floats]) -> list[Glance]:
    """One for each mask, with what it covers painted in the image's median colour."""
    # The mean would carry the subject's colour, and so its evidence, into the background.
    change = np.median(image, axis=(0, 1)) - image

    def hidden(mask: Floats) -> Floats:
        return image + stretched(mask, *image.shape[:2])[..., None] * change

    if isinstance(encoder, PretrainedEncoder):
        return parallel_map(lambda mask: _glance(encoder, hidden(mask)), masks)
    assert isinstance(encoder, PlainEncoder)
    samples = (encoder.encode(hidden(mask)[None], {}).samples[0] for mask in masks)
    return [Glance(sample, np.ones((1, 1))) for sample in samples]


def stretched(grid: Floats, height: int, width: int) -> Floats:
    """Values for the cells of an image, smoothly, as values for its pixels."""
    plane = Image.fromarray(grid.astype(np.float32))
    return np.asarray(plane.resize((width, height), Image.Resampling.BILINEAR))


def view_cost(encoder: Encoder) -> float:
    """Roughly, in views by the default encoder. A clock would make the result vary."""
    if not isinstance(encoder, PretrainedEncoder):
        return 0
    return len(encoder.network.graph) * (encoder.network.spec.size or 0) ** 2 / _DEFAULT_WORK


def mask_cost(encoder: Encoder) -> float:
    """Of one mask in ``glances_without``, in the same unit."""
    return view_cost(encoder) * _n_views(encoder) if isinstance(encoder, PretrainedEncoder) else 0


def _n_views(encoder: PretrainedEncoder) -> int:
    """A second look that is only for doubt would double the cost, and gives no truer map."""
    spec = encoder.network.spec
    return 1 if spec.is_adaptive else spec.n_query_views


def _glance(encoder: PretrainedEncoder, image: Floats) -> Glance:
    network = encoder.network
    looks, count = network.look(image, _n_views(encoder)), network.spec.n_query_views
    if network.spec.is_adaptive:  # A head in doubt finds the first look again.
        looks = looks._replace(vectors=looks.vectors.repeat(count, axis=0))
    row = network.row(looks, count)
    return Glance(row if encoder.keeps_views else network.mean_of_views(row), looks.attention[0])
