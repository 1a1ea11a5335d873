"""The steps from a photo of any size to its vector: views, the backbone and colour.

This is their only definition. A GPU runs them as they are, and a CPU runs their ONNX exports.
After a change, run scripts/write_graphs.py.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewatoms.encoders.pretrained._recipe import photo_vector
from fewatoms.encoders.pretrained._spec import COLOUR_BINS, EncoderSpec
from fewatoms.encoders.pretrained.build._backbone import Backbone

_COLOUR_SIDE = 48
_COLOUR_SPREAD = 0.2  # of the weight on the middle, where the subject is more likely
_DARK = 0.15  # keeps the noise of dark pixels from counting as colour
_COLOUR_POWER = 0.3  # lets a small patch of colour matter beside a large one


class PhotoNetwork(nn.Module):
    """(height, width, 3) in 0-1 becomes each view's vector, end to end, then a colour histogram."""

    def __init__(self, backbone: Backbone, spec: EncoderSpec) -> None:
        super().__init__()
        self.backbone, self.spec = backbone, spec
        self.eval()

    def forward(self, image: Tensor) -> Tensor:
        return self.encode(image, _sides(image))

    def encode(self, image: Tensor, sides: Tensor) -> Tensor:
        """The vector of the image's top left corner of these sides."""

        def step(name: str, *inputs: Any) -> Any:
            tensors = [x if isinstance(x, Tensor) else sides.new_tensor(x) for x in inputs]
            return (self.backbone if name == "backbone" else STEPS[name])(*tensors)

        row: Tensor = photo_vector(step, image, sides, self.spec, self.backbone.size)
        return row


def _sides(image: Tensor) -> Tensor:
    return torch.stack([_positions(side, image)[-1] + 0.5 for side in image.shape[:2]])


def _extents(sides: Tensor, share: Tensor, is_square: Tensor) -> Tensor:
    return share * torch.where(is_square > 0, sides.min(), sides)


def _positions(count: int, like: Tensor) -> Tensor:
    """The centres of ``count`` pixels."""
    return torch.arange(count, dtype=like.dtype, device=like.device) + 0.5


def _crop(
    image: Tensor, sides: Tensor, extents: Tensor, centre: Tensor, rows: Tensor, columns: Tensor
) -> Tensor:
    """A box of the image, resized by Pillow's bicubic rule, as a batch of one.

    ``centre`` is in shares of the sides. ``rows`` and ``columns`` are the centres of the result's
    pixels. As two matrix products it takes a box that is only known at run time, in any runtime.
    """
    corner = torch.minimum((sides * centre - extents / 2).clamp(min=0), sides - extents)

    def weights(axis: int, pixels: Tensor) -> Tensor:
        step = extents[axis] / pixels.shape[0]
        targets = corner[axis] + step * pixels
        sources = _positions(image.shape[axis], image)
        gaps = ((sources - targets[:, None]) / step.clamp(min=1)).abs()
        # Keys' cubic with a = −½, as two clipped polynomials, which is cheaper than branching.
        near, far = (1 - gaps).relu(), (2 - gaps).relu()
        cubic = far * far * (0.5 - 0.5 * gaps) + near * near * (2 * gaps - 1)
        if not torch.compiler.is_exporting():  # Only a batch is padded.
            cubic = cubic * (sources < sides[axis])
        return cubic / cubic.sum(dim=1, keepdim=True)

    return (weights(0, rows) @ image.permute(2, 0, 1) @ weights(1, columns).T).clamp(0, 1)[None]


def _subject(attention: Tensor, sides: Tensor, extents: Tensor) -> Tensor:
    """The centre, in shares of the sides, of the crop that would hold most attention."""
    attention, count = attention[0], attention.shape[1]
    # A few stray patches take far more attention than any subject does.
    ceiling = attention.flatten().topk(attention.numel() // 20 + 1).values[-1]
    places = _positions(count, attention) / count
    gaps = (places[:, None] - places) * (3 * sides / extents)[:, None, None]
    down, across = torch.exp(-0.5 * gaps * gaps)
    held = down @ torch.minimum(attention, ceiling) @ across
    peak: Tensor = (held / held.max()) ** 12  # A soft maximum, which rounding cannot make jump.
    return (torch.stack([peak.sum(dim=1), peak.sum(dim=0)]) * places).sum(1) / peak.sum()


def _with_colour(vectors: Tensor, whole: Tensor) -> Tensor:
    return torch.cat([vectors.flatten(), _colour_histogram(whole[0].permute(1, 2, 0))])


def _colour_histogram(image: Tensor) -> Tensor:
    """Of hue and saturation without brightness, so every grey image has the same one."""
    sides, pixels = _sides(image), _positions(_COLOUR_SIDE, image)
    small = _crop(image, sides, sides, torch.full_like(sides, 0.5), pixels, pixels)[0]
    red, green, blue = small.flatten(1)
    opponents = torch.stack([red - green, (red + green) / 2 - blue]) / (red + green + blue + _DARK)
    places = (opponents + 0.5).clamp(0, 1) * (COLOUR_BINS - 1) + 0.5
    first, second = (1 - (places[:, :, None] - _positions(COLOUR_BINS, image)).abs()).relu()
    offsets = (pixels / _COLOUR_SIDE - 0.5) / _COLOUR_SPREAD
    window = torch.exp(-0.5 * offsets * offsets)
    counts = (first.T * (window[:, None] * window).flatten()) @ second
    return functional.normalize(counts.flatten() ** _COLOUR_POWER, dim=0)


STEPS: dict[str, Any] = {
    "sides": _sides,
    "extents": _extents,
    "subject": _subject,
    "crop": _crop,
    "join": lambda *batches: torch.cat(batches),
    "extremes": lambda vectors: torch.stack([vectors.amax(dim=0), vectors.amin(dim=0)]),
    "with_colour": _with_colour,
}
