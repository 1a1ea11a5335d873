"""DSDL's dictionary pairs as trainable tensors."""

import numpy as np
import torch
from torch import Tensor

from fewatoms._arrays import Floats
from fewatoms.deep._trainer import Trainer
from fewatoms.scoring import PairHead


class PairLayer:
    """P and D as (classes, atoms, features). A small class is padded with atoms that stay zero."""

    def __init__(
        self, start: PairHead, coupling_weight: float, cross_class_weight: float, trainer: Trainer
    ) -> None:
        counts = np.bincount(start.atom_classes)

        def padded(atoms: Floats) -> Tensor:
            blocks = np.zeros((len(counts), counts.max(), atoms.shape[1]))
            blocks[np.arange(counts.max()) < counts[:, None]] = atoms
            return trainer.tensor(blocks).requires_grad_()

        self.analysis, self.synthesis = padded(start.analysis), padded(start.synthesis)
        self._coupling, self._cross_class = coupling_weight, cross_class_weight

    def __call__(self, embeddings: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Each embedding sent through its own class's P and D, and the sum of the pair terms."""
        n_classes, n_atoms, _ = self.synthesis.shape
        device = embeddings.device
        own = (labels[:, None] == torch.arange(n_classes, device=device))[:, :, None]
        atoms = self.synthesis.flatten(0, 1)
        analysed = (embeddings @ self.analysis.flatten(0, 1).T).view(-1, n_classes, n_atoms)
        with torch.no_grad():  # DPL's A step. At its optimum, A adds nothing to the gradient.
            system = self.synthesis @ self.synthesis.mT
            inverse = torch.linalg.inv(system + self._coupling * torch.eye(n_atoms, device=device))
            pull = (embeddings @ atoms.T).view_as(analysed) + self._coupling * analysed
            codes = torch.einsum("nck,ckj->ncj", pull, inverse) * own
        loss = (
            (embeddings - codes.flatten(1) @ atoms).square().sum()
            + self._coupling * (analysed * own - codes).square().sum()
            + self._cross_class * (analysed * ~own).square().sum()
        )
        return (analysed * own).flatten(1) @ atoms, loss

    @torch.no_grad()
    def clip_atoms(self) -> None:
        self.synthesis /= self.synthesis.norm(dim=2, keepdim=True).clamp(min=1)
