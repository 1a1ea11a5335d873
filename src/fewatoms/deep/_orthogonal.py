"""Momentum steps with every singular value pushed towards one (the Muon optimiser)."""

from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.9
# A quintic Newton-Schulz iteration, tuned to lift small singular values fast.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_ITERATIONS = 4


class OrthogonalMomentum:
    """For filters that a batch norm follows. Their length is held fixed, so the rate is an angle.

    PyTorch's own takes matrices only, and always computes in bfloat16.
    """

    def __init__(self, filters: Sequence[Tensor], bfloat16: bool) -> None:
        self._filters = filters
        self._momenta = [torch.zeros_like(weight) for weight in filters]
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in zip(self._filters, self._momenta, strict=True):
            assert weight.grad is not None
            direction = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
            direction = (direction.flatten(1) / (direction.norm() + 1e-20)).to(self._dtype)
            for _ in range(_ITERATIONS):
                gram = direction @ direction.T
                polynomial = torch.addmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
                direction = torch.addmm(direction, polynomial, direction, beta=_LINEAR)
            weight.mul_(len(weight) ** 0.5 / weight.norm())
            weight.sub_(direction.view(weight.shape), alpha=rate)
