"""What a network saw in a photo, view by view, and the row that a method gets of it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fewatoms._arrays import Floats
from fewatoms.encoders.pretrained._runtime import INPUT
from fewatoms.encoders.pretrained._spec import COLOUR_FEATURES
from fewatoms.encoders.pretrained._views import View

# From a view and the attention that guides it, to its (1, n) vector, attention and colour.
Look = Callable[[View, Any], Sequence[Any]]
NO_GUIDE = np.ones((1, 1, 1), np.float32)


class Looks(NamedTuple):
    """The first few views of a photo."""

    vectors: Floats  # a row for each
    attention: Floats  # (1, n, n), to the first
    colour: Floats  # the first's histogram

    @classmethod
    def take(cls, look: Look, views: Sequence[View], earlier: "Looks | None" = None) -> "Looks":
        """Looks at those ``views`` that ``earlier`` lacks. The arrays may be traced ones."""
        seen, attention, colour = earlier or look(views[0], NO_GUIDE)
        others = [look(view, attention)[0] for view in views[len(seen) :]]
        return cls(np.concatenate([seen, *others]), attention, colour)

    def to_bytes(self) -> bytes:
        sizes = [len(self.vectors), self.attention.shape[1]]
        parts: list[Any] = [sizes, self.colour, self.attention.ravel(), self.vectors.ravel()]
        return np.concatenate(parts).astype("<f4").tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Looks":
        values = np.frombuffer(content, "<f4")
        count, side = values[:2].astype(int)
        colour, attention, vectors = np.split(values[2:], np.cumsum([COLOUR_FEATURES, side**2]))
        return cls(vectors.reshape(count, -1), attention.reshape(1, side, side), colour)


def look_inputs(image: Floats, view: View, guide: Floats) -> dict[str, Floats]:
    """The inputs of a network's graph."""
    return {INPUT: image, "view": np.array(view.numbers, np.float32), "guide": guide}


def pooled_tiles(vectors: Floats, parts: Sequence[int]) -> Floats:
    """One row, with each part's largest values and then its smallest.

    A flaw shows in one tile. If each tile were an atom, the clean ones would get its label too.
    """
    ends = np.cumsum(parts).tolist()
    blocks = [vectors[:, end - width : end] for end, width in zip(ends, parts, strict=True)]
    extremes = [each for own in blocks for each in (own.max(axis=0), -(-own).max(axis=0))]
    return np.concatenate(extremes)[None]
