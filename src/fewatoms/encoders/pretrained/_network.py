"""From a photo of any size to its vector: views, the backbone and colour.

This is the only definition of that. A GPU runs it as it is, and a CPU runs its ONNX export.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewatoms.encoders.pretrained._backbone import Backbone
from fewatoms.encoders.pretrained._spec import COLOUR_BINS, EncoderSpec, View

_COLOUR_SIDE = 48
_COLOUR_SPREAD = 0.2  # of the weight on the middle, where the subject is more likely
_DARK = 0.15  # keeps the noise of dark pixels from counting as colour
_COLOUR_POWER = 0.3  # lets a small patch of colour matter beside a large one


class PhotoNetwork(nn.Module):
    """(height, width, 3) in 0-1 becomes each view's vector, end to end, then a colour histogram."""

    def __init__(self, backbone: Backbone, spec: EncoderSpec) -> None:
        super().__init__()
        self.backbone = backbone
        self.layout, self.mirror = spec.layout, spec.mirror
        self.pools = bool(spec.tiles_a_side)
        self.eval()

    def forward(self, image: Tensor) -> Tensor:
        sides = torch.stack([_positions(side, image)[-1] + 0.5 for side in image.shape[:2]])
        return self.encode(image, sides)

    def encode(self, image: Tensor, sides: Tensor) -> Tensor:
        """Of the image's top left corner of these sides."""
        planes = image.permute(2, 0, 1)
        whole = self._crop(planes, sides, self.layout[0], None)
        vectors, attention = self.backbone(whole[None])
        crops = [self._crop(planes, sides, view, attention) for view in self.layout[1:]]
        if self.mirror:
            crops[::2] = [crop.flip(2) for crop in crops[::2]]
        if crops:
            vectors = torch.cat([vectors, self.backbone(torch.stack(crops))[0]])
        if self.pools:  # A flaw shows in one tile. As atoms, the clean ones would get its label.
            vectors = torch.stack([vectors.amax(dim=0), vectors.amin(dim=0)])
        return torch.cat([vectors.flatten(), _colour_histogram(whole)])

    def _crop(self, planes: Tensor, sides: Tensor, view: View, attention: Tensor | None) -> Tensor:
        extents = view.extent * (sides.min().expand(2) if view.is_square else sides)
        if view.centre or attention is None:
            centre = sides * sides.new_tensor(view.centre or (0.5, 0.5))
        else:
            centre = _subject(attention[0], sides, extents)
        corner = torch.minimum((centre - extents / 2).clamp(min=0), sides - extents)
        return _resample(planes, sides, corner, extents, self.backbone.size).clamp(0, 1)


def _positions(count: int, like: Tensor) -> Tensor:
    """The centres of ``count`` pixels."""
    return torch.arange(count, dtype=like.dtype, device=like.device) + 0.5


def _resample(planes: Tensor, sides: Tensor, corner: Tensor, extents: Tensor, size: int) -> Tensor:
    """A box of the image, resized by Pillow's bicubic rule.

    As two matrix products it takes a box that is only known at run time, in any ONNX runtime.
    """

    def weights(axis: int) -> Tensor:
        step = extents[axis] / size
        targets = corner[axis] + step * _positions(size, planes)
        sources = _positions(planes.shape[axis + 1], planes)
        gaps = ((sources - targets[:, None]) / step.clamp(min=1)).abs()
        # Keys' cubic with a = −½, as two clipped polynomials, which is cheaper than branching.
        near, far = (1 - gaps).relu(), (2 - gaps).relu()
        cubic = far * far * (0.5 - 0.5 * gaps) + near * near * (2 * gaps - 1)
        if not torch.compiler.is_exporting():  # Only a batch is padded.
            cubic = cubic * (sources < sides[axis])
        return cubic / cubic.sum(dim=1, keepdim=True)

    return weights(0) @ planes @ weights(1).T


def _subject(attention: Tensor, sides: Tensor, extents: Tensor) -> Tensor:
    """(row, column) of the place where a crop of these extents would hold most attention."""
    # A few stray patches take far more attention than any subject does.
    ceiling = attention.flatten().topk(attention.numel() // 20 + 1).values[-1]
    places = _positions(len(attention), attention) / len(attention)
    gaps = (places[:, None] - places) * (3 * sides / extents)[:, None, None]
    down, across = torch.exp(-0.5 * gaps * gaps)
    held = down @ torch.minimum(attention, ceiling) @ across
    peak: Tensor = (held / held.max()) ** 12  # A soft maximum, which rounding cannot make jump.
    return sides * (torch.stack([peak.sum(dim=1), peak.sum(dim=0)]) * places).sum(1) / peak.sum()


def _colour_histogram(planes: Tensor) -> Tensor:
    """Of hue and saturation without brightness, so every grey image has the same one."""
    extents = planes.new_full((2,), planes.shape[1])
    small = _resample(planes, extents, 0 * extents, extents, _COLOUR_SIDE).clamp(0, 1)
    red, green, blue = small.flatten(1)
    opponents = torch.stack([red - green, (red + green) / 2 - blue]) / (red + green + blue + _DARK)
    places = (opponents + 0.5).clamp(0, 1) * (COLOUR_BINS - 1) + 0.5
    first, second = (1 - (places[:, :, None] - _positions(COLOUR_BINS, planes)).abs()).relu()
    offsets = (_positions(_COLOUR_SIDE, planes) / _COLOUR_SIDE - 0.5) / _COLOUR_SPREAD
    window = torch.exp(-0.5 * offsets * offsets)
    counts = (first.T * (window[:, None] * window).flatten()) @ second
    return functional.normalize(counts.flatten() ** _COLOUR_POWER, dim=0)
