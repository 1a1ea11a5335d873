"""Which pretrained network to use, and how it looks at a photo."""

import os
import re
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from fewatoms.data import MAX_SIDE
from fewatoms.errors import InputError

DEFAULT_ENCODER, LARGER_ENCODER = "dinov2-small", "dinov2-base"
SHORT_NAMES = {
    DEFAULT_ENCODER: "vit_small_patch14_dinov2.lvd142m",
    LARGER_ENCODER: "vit_base_patch14_dinov2.lvd142m",
    "mobilenet": "mobilenetv4_conv_small.e2400_r224_in1k",
    "vgg19": "vgg19.tv_in1k",
    "inception-v3": "inception_v3.tv_in1k",
    "resnet50": "resnet50.a1_in1k",
    "densenet169": "densenet169.tv_in1k",
}
COLOUR_BINS = 16  # along each of two axes
COLOUR_FEATURES = COLOUR_BINS**2
MIN_SIDE, USUAL_SIDE = 32, 224
GRAPHS = Path(__file__).with_name("graphs")  # written by scripts/write_graphs.py
_TILE_OVERLAP = 1.2


class View(NamedTuple):
    """A part of a photo, in shares of its sides."""

    extent: float
    is_square: bool  # its extent is then a share of the shorter side
    centre: tuple[float, float] | None  # None follows the network's attention


_VIEWS = (
    View(1.0, False, (0.5, 0.5)),
    View(0.65, True, None),
    View(0.88, True, (0.5, 0.5)),
    View(0.5, True, (0.5, 0.5)),
)


@dataclass(frozen=True)
class EncoderSpec:
    name: str  # a short name, a timm name or a folder
    size: int | None = None  # None is the network's usual one
    views: int | str = 2
    mirror: bool = True

    def __post_init__(self) -> None:
        size = self.size
        if size is not None and not (isinstance(size, Integral) and MIN_SIDE <= size <= MAX_SIDE):
            raise InputError(
                f"A pretrained encoder's image size is one number from {MIN_SIDE} to {MAX_SIDE}, "
                f"not {size!r}. For other sizes, use --encoder pixels."
            )
        if not re.fullmatch(f"[1-{len(_VIEWS)}]|tiles[2-4]?", str(self.views)):
            raise InputError(
                f"--views is 1 to {len(_VIEWS)}, tiles, tiles3 or tiles4, not {self.views!r}."
            )

    @property
    def folder(self) -> Path | None:
        """A short name stays one, whatever folders lie about."""
        is_local = self.name not in SHORT_NAMES and os.path.isdir(self.name)  # noqa: PTH112 - never raises
        return Path(self.name) if is_local else None

    @property
    def repository(self) -> str:
        """Where on huggingface.co a short name or a full timm name is published."""
        return "timm/" + SHORT_NAMES.get(self.name, self.name.removeprefix("timm/"))

    @property
    def tiles_a_side(self) -> int:
        text = str(self.views)
        return int(text.removeprefix("tiles") or 2) if text.startswith("tiles") else 0

    @property
    def n_vectors(self) -> int:
        """One for each view, but tiles are pooled into one."""
        return 1 if self.tiles_a_side else len(self.layout)

    @property
    def layout(self) -> tuple[View, ...]:
        """The whole photo comes first."""
        if not (count := self.tiles_a_side):
            return _VIEWS[: int(self.views)]
        extent = _TILE_OVERLAP / count
        centres = [extent / 2 + (1 - extent) * step / (count - 1) for step in range(count)]
        return (_VIEWS[0], *(View(extent, False, (y, x)) for y in centres for x in centres))
