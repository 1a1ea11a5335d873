"""Affine warps of a batch of images."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewatoms._arrays import Floats


def warp(images: Tensor, changes: Tensor) -> Tensor:
    """Resample (n, c, h, w) images through the identity plus (n or 1, 2, 3) ``changes``.

    Shifts are in half-sides. Shears are in pixels a pixel, so a rotation is true at any shape.
    """
    height, width = images.shape[2:]
    aspect = torch.tensor([[1, height / width, 1], [width / height, 1, 1]])
    # Limited, or a slight rotation would move most of a long strip out of its frame.
    matrices = (torch.eye(2, 3) + changes * aspect.clamp(max=2)).to(images.device)
    rows, columns = (
        (2 * torch.arange(side, device=images.device) + 1) / side - 1 for side in (height, width)
    )
    points = torch.stack(torch.broadcast_tensors(columns, rows[:, None], columns.new_ones(1)))
    # Clamping repeats the border, on devices too whose grid_sample cannot.
    limit = torch.stack([columns[-1], rows[-1]])[:, None]
    grid = (matrices @ points.flatten(1)).clamp_(-limit, limit)
    grid = grid.view(-1, 2, height, width).permute(0, 2, 3, 1).expand(len(images), -1, -1, -1)
    warped = functional.grid_sample(images, grid, align_corners=False)
    return warped.contiguous(memory_format=torch.channels_last)


class Averaged(nn.Module):
    """A network's mean output over fixed ``warps`` of its input, if there are any, as rows."""

    def __init__(self, network: nn.Module, warps: Floats | None) -> None:
        super().__init__()
        self.network = network
        self.changes = None if warps is None else torch.tensor(warps)

    def forward(self, inputs: Tensor) -> Tensor:
        changes = () if self.changes is None else self.changes.split(1)
        views = [warp(inputs, change) for change in changes] or [inputs]
        return torch.stack([self.network(view) for view in views]).mean(dim=0).flatten(1)
