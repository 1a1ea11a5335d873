"""A network as plain data, so that a model file can describe it."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from fewatoms._arrays import Array, Shape

_NORM_ARRAYS = ["scale", "shift", "running_mean", "running_variance"]


@dataclass(frozen=True)
class Layer:
    """One step of a network.

    A convolution or pooling gives ceil(side / stride) outputs a side, a "deconv" side × stride.
    "dense" flattens its input. "shuffle" trades channels for ``stride`` times the resolution.
    """

    operation: Literal["conv", "deconv", "dense", "pool", "shuffle"]
    width: int = 0
    kernel: int = 3
    stride: int = 1
    # Applied in the order given, after the weights.
    then: tuple[Literal["bias", "norm", "relu", "abs", "dropout"], ...] = ()
    # Pad as TensorFlow's SAME does, with any odd pixel at the end, instead of evenly.
    pad_end: bool = False

    def shapes(self, input_shape: Shape) -> tuple[Shape, Shape]:
        """Those of the layer's output and of its weights, channels first."""
        channels, *sides = input_shape
        square = (self.kernel, self.kernel)
        smaller = [-(-side // self.stride) for side in sides]
        larger = [side * self.stride for side in sides]
        return {
            "dense": ((self.width,), (self.width, math.prod(input_shape))),
            "pool": ((channels, *smaller), ()),
            "shuffle": ((channels // self.stride**2, *larger), ()),
            "conv": ((self.width, *smaller), (self.width, channels, *square)),
            "deconv": ((self.width, *larger), (channels, self.width, *square)),
        }[self.operation]


@dataclass(frozen=True, eq=False)
class NetworkWeights:
    """A trained network. Arrays are named by their layer's position, such as ``0.weight``."""

    layers: tuple[Layer, ...]
    input_shape: Shape
    arrays: dict[str, Array]

    def __post_init__(self) -> None:
        shape, expected = self.input_shape, dict[str, Shape]()
        for position, layer in enumerate(self.layers):
            shape, weight_shape = layer.shapes(shape)
            names = ["bias"] if "bias" in layer.then else []
            names += _NORM_ARRAYS if "norm" in layer.then else []
            expected |= {f"{position}.{name}": (layer.width,) for name in names}
            expected |= {f"{position}.weight": weight_shape} if weight_shape else {}
        if {name: array.shape for name, array in self.arrays.items()} != expected:
            raise ValueError("the network's layers do not fit its weights")

    @property
    def output_shape(self) -> Shape:
        return reduce(lambda shape, layer: layer.shapes(shape)[0], self.layers, self.input_shape)
