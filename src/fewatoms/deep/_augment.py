"""Random changes that leave a sample's class alone.

None mirrors or inverts: those change a digit, and a texture of bright or dark flaws.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from fewatoms._arrays import Floats
from fewatoms.deep._trainer import Trainer
from fewatoms.encoders.learned._warp import warp

_VECTOR_NOISE = 0.3


@dataclass(frozen=True)
class Augmentation:
    """The largest change of each kind. Vectors, which have no geometry, get noise instead."""

    crop: float = 0.0  # zoom along each axis, and shift in half-sides
    shear: float = 0.0
    rotation: float = 0.0  # degrees
    colour: float = 0.0  # gain on each plane; half as much shifts brightness and hue
    strength: float = 1.0  # multiplies all of the above
    blend: float = 0.0  # the share of another image laid over this one

    def __call__(self, inputs: Tensor, trainer: Trainer) -> Tensor:
        if not self.strength:
            return inputs

        def draw(*shape: int) -> Tensor:
            return self.strength * trainer.uniform(len(inputs), *shape)

        if inputs.ndim == 2:
            return inputs + (math.sqrt(3) * _VECTOR_NOISE * draw(inputs.shape[1])).to(inputs.device)
        limits = torch.tensor(
            [[self.crop, self.shear, self.crop], [self.shear, self.crop, self.crop]]
        )
        matrices = torch.eye(2, 3) + limits * draw(2, 3)
        if self.rotation:
            angles = math.radians(self.rotation) * draw()
            turns = torch.stack([angles.cos(), -angles.sin(), angles.sin(), angles.cos()], dim=1)
            matrices = turns.view(-1, 2, 2) @ matrices
        inputs = warp(inputs, matrices - torch.eye(2, 3))
        if self.blend:
            others = inputs[torch.randperm(len(inputs), generator=trainer.generator)]
            shares = self.blend * trainer.uniform(len(inputs), 1, 1, 1).abs()
            inputs = inputs.lerp(others, shares.to(inputs))
        if self.colour:
            gains, shifts = (self.colour * draw(inputs.shape[1], 1, 1) for _ in range(2))
            shifts[:, 0] = 0  # Local contrast has no mean.
            inputs = torch.addcmul((shifts / 2).to(inputs), inputs, (1 + gains).to(inputs))
        return inputs

    def warps_to_average(self, inputs: Tensor, count: int = 4) -> Floats | None:
        """Fixed warps, a third as strong and in opposite pairs, to average an embedding over."""
        if inputs.ndim == 2 or not self.strength:
            return None
        draws = torch.rand(count // 2, 2, 3, generator=torch.Generator().manual_seed(0))
        changes = self.strength * self.crop / 3 * (2 * draws - 1)
        return torch.cat([changes, -changes]).numpy()
