"""The order of the steps from a photo to its vector. ``build/_network.py`` defines each step."""

from collections.abc import Callable
from typing import Any

from fewatoms.encoders.pretrained._spec import EncoderSpec, View


def photo_vector(
    step: Callable[..., Any], image: Any, sides: Any, spec: EncoderSpec, size: int
) -> Any:
    """``step(name, *inputs)`` either runs a step in PyTorch, or adds it to an ONNX graph."""
    pixels = [index + 0.5 for index in range(size)]

    def crop(view: View, attention: Any, is_mirrored: bool) -> Any:
        extents = step("extents", sides, view.extent, float(view.is_square))
        if view.centre or attention is None:
            centre = view.centre or (0.5, 0.5)
        else:
            centre = step("subject", attention, sides, extents)
        columns = pixels[::-1] if is_mirrored else pixels
        return step("crop", image, sides, extents, centre, pixels, columns)

    first, *others = spec.layout
    whole = crop(first, None, is_mirrored=False)
    vectors, attention = step("backbone", whole)
    if others:
        crops = [crop(view, attention, spec.mirror and i % 2 == 0) for i, view in enumerate(others)]
        vectors = step("join", vectors, step("backbone", step("join", *crops))[0])
    if spec.tiles_a_side:  # A flaw shows in one tile. As atoms, the clean ones would get its label.
        vectors = step("extremes", vectors)
    return step("with_colour", vectors, whole)
