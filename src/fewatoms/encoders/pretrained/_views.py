"""The parts of a photo that a pretrained network looks at."""

from typing import NamedTuple

_MIDDLE = (0.5, 0.5)
_TILE_OVERLAP = 1.2


class View(NamedTuple):
    """A part of a photo, in shares of its sides, and which way round it is shown."""

    extent: float
    is_square: bool  # its extent is then a share of the shorter side
    centre: tuple[float, float] | None  # None follows the network's attention to the first view
    is_mirrored: bool = False
    quarter_turns: int = 0  # anticlockwise, up to 2

    @property
    def numbers(self) -> list[float]:
        """As ``build/_network.py`` takes it. A turn is made of flips and a transposition."""
        flips = self.quarter_turns == 2, self.is_mirrored != (self.quarter_turns > 0)
        place = self.centre is None, *(self.centre or _MIDDLE)
        return list(
            map(float, (self.extent, self.is_square, *place, *flips, self.quarter_turns == 1))
        )


WHOLE = View(1.0, False, _MIDDLE)
_SUBJECT, _LARGE_CROP = View(0.65, True, None), View(0.88, True, _MIDDLE)
_CLOSE_UP = View(0.45, True, None)
CROPS = (WHOLE, _SUBJECT, _LARGE_CROP, View(0.5, True, _MIDDLE))


def crops(mirror: bool) -> tuple[View, ...]:
    """What ``--views N`` takes the first N of."""
    return _every_second_mirrored(CROPS, mirror)


def tiles(count: int, mirror: bool) -> tuple[View, ...]:
    """The whole photo, and ``count`` by ``count`` tiles that overlap."""
    extent = _TILE_OVERLAP / count
    centres = [extent / 2 + (1 - extent) * step / (count - 1) for step in range(count)]
    grid = (View(extent, False, (y, x)) for y in centres for x in centres)
    return _every_second_mirrored((WHOLE, *grid), mirror)


def adaptive_views(mirror: bool) -> tuple[View, ...]:
    """A query gets one or two of these, and a training photo as many as there is time for."""
    if not mirror:  # A turn would mix up left and right too.
        return WHOLE, _SUBJECT, _LARGE_CROP, _CLOSE_UP
    return (
        WHOLE,
        _SUBJECT._replace(is_mirrored=True),
        _LARGE_CROP._replace(is_mirrored=True),
        _CLOSE_UP,
        WHOLE._replace(quarter_turns=1),
        _SUBJECT._replace(quarter_turns=2),
    )


def _every_second_mirrored(views: tuple[View, ...], mirror: bool) -> tuple[View, ...]:
    return tuple(v._replace(is_mirrored=mirror and i % 2 == 1) for i, v in enumerate(views))
