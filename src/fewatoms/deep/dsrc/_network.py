"""DSRC's network in training. It is never told a label."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from fewatoms._arrays import Floats, Ints
from fewatoms.deep._augment import Augmentation
from fewatoms.deep._autoencoder import Autoencoder
from fewatoms.deep._base import network_input
from fewatoms.deep._trainer import Schedule, Trainer
from fewatoms.deep.dsrc._coding import coding_loss, initial_codes, solve_codes
from fewatoms.deep.dsrc._presets import Preset
from fewatoms.encoders.learned import NetworkFeatures, NetworkInput, NetworkWeights
from fewatoms.encoders.pixels import CONTRAST_RADIUS
from fewatoms.encoders.pixels._edges import cell_means, edge_maps
from fewatoms.encoders.pixels._whitening import centre_weights

_AUGMENTATION = Augmentation(crop=0.2, shear=0.2)
_PRETRAIN_RATE = 8e-3
_RATE = 1e-3
_LOSS_FALLOFF = 2.0


class DSRCNetwork:
    """Trains on ``samples``: the training rows, one for each of ``groups``, then any queries."""

    def __init__(
        self,
        preset: Preset,
        samples: Floats,
        groups: Ints,
        trainer: Trainer,
        start: tuple[NetworkFeatures, NetworkWeights] | None = None,
    ) -> None:
        self.preset, self.trainer, self.n_train = preset, trainer, len(groups)
        # Each query is a group of its own.
        self._groups = np.concatenate([groups, -1 - np.arange(len(samples) - len(groups))])
        self.input = start[0].input if start else self._choose_input(samples)
        inputs = self.input(samples)
        self._targets, self._weights = self._choose_targets(inputs)
        self._inputs = inputs.to(trainer.device)
        self._augment = replace(_AUGMENTATION, strength=float(preset.is_fast))

        if start:
            encoder, decoder = trainer.resume(start[0].weights), trainer.resume(start[1])
            self.autoencoder = Autoencoder(trainer, encoder, decoder, preset.is_fast)
        else:
            self.autoencoder = Autoencoder.new(
                trainer, preset.encoder, preset.decoder, inputs, self._targets, preset.is_fast
            )

        # The coding layer: a parameter over the queries, or a solution over all rows.
        self.trained_codes: Tensor | None = None
        self._solved: tuple[csr_array, Tensor] | None = None  # with the atoms that it is over

    def pretrain(self) -> None:
        """The plain autoencoder, on all the samples."""
        preset = self.preset
        rate = _PRETRAIN_RATE if preset.is_fast else _RATE
        self.trainer.run(
            "pretraining",
            Schedule(preset.pretrain_epochs, rate, one_cycle=preset.is_fast),
            self.autoencoder.networks,
            lambda: self.trainer.shuffled(len(self._inputs), preset.pretrain_batch),
            lambda rows: self._reconstruction_loss(self._embed(rows), rows),
        )

    def train_jointly(self, after_epoch: Callable[[int], None] = lambda epochs_done: None) -> None:
        """The network and the coding layer, on the whole loss."""
        preset, n_rows = self.preset, len(self._inputs)
        if not preset.is_fast:
            shape = (
                (n_rows,) * 2 if preset.self_expressive else (n_rows - self.n_train, self.n_train)
            )
            self.trained_codes = initial_codes(*shape, self.trainer.device)

        def start_epoch() -> list[Tensor]:
            if preset.is_fast:
                self._solve_codes()
            return [
                rows.sort().values for rows in self.trainer.shuffled(n_rows, preset.joint_batch)
            ]

        self.trainer.run(
            "joint",
            Schedule(preset.joint_epochs, _RATE, one_cycle=preset.is_fast),
            self.autoencoder.networks,
            start_epoch,
            self.joint_loss,
            extra=[] if self.trained_codes is None else [self.trained_codes],
            after_epoch=after_epoch,
        )

    def joint_loss(self, rows: Tensor) -> Tensor:
        """The loss on some rows, in rising order. With all the rows it is the paper's, exactly.

        In a smaller batch, the training images outside it stand still at their recent embeddings.
        """
        preset, embeddings = self.preset, self._embed(rows)
        n_atoms = int((rows < self.n_train).sum())
        atoms = embeddings[:n_atoms]
        if self.trained_codes is not None and preset.self_expressive:
            codes = self.trained_codes - self.trained_codes.diagonal().diag()
            rebuilt, atoms, n_atoms = codes @ embeddings, atoms[:0], 0
        elif self.trained_codes is not None:
            codes = self.trained_codes
            rebuilt = codes @ atoms
        else:
            assert self._solved
            solved, recent = self._solved
            # Only the atoms that these codes use take part, however many there are in all.
            sparse, own = solved[rows.numpy()], rows[:n_atoms].numpy()
            used = np.union1d(sparse.indices, own)
            codes = self.trainer.tensor(sparse[:, used].toarray())
            places = self.trainer.tensor(np.searchsorted(used, own))
            rebuilt = codes @ recent[torch.from_numpy(used)].index_copy(0, places, atoms)
        first_coded = len(rows) - len(codes)
        coding = coding_loss(embeddings[first_coded:] - rebuilt, codes, preset.alpha, preset.power)
        decoded = torch.cat([atoms, self._for_decoder(rebuilt[n_atoms - first_coded :])])
        reconstruction = self._reconstruction_loss(decoded, rows)
        return preset.coding_weight * coding + preset.reconstruction_weight * reconstruction

    def frozen(self) -> tuple[NetworkFeatures, NetworkWeights]:
        """The encoder as it now is, and the decoder."""
        warps = self._augment.warps_to_average(self._inputs, count=8)
        encoder, decoder = (network.freeze() for network in self.autoencoder.networks)
        return NetworkFeatures(self.input, encoder, warps), decoder

    def _choose_input(self, samples: Floats) -> NetworkInput:
        if self.preset.is_fast or samples.ndim == 2:
            return network_input(samples, CONTRAST_RADIUS)
        return NetworkInput(None, np.zeros(1, np.float32), 255.0)

    def _choose_targets(self, inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        """What the decoder must rebuild, and the weight of each value in the error."""
        if not self.preset.is_fast:
            return inputs.to(self.trainer.device), None
        targets = inputs.numpy()
        weights: Floats = np.ones(1)
        if inputs.ndim == 4:
            # Rebuilding pixels would spend the embedding on lighting and the colour of strokes.
            edges = edge_maps(targets[:, 0])
            edges -= edges.mean(axis=0)
            edges /= max(edges.std(), 1e-6)
            targets = np.concatenate([edges, cell_means(targets[:, 1:])], axis=1)
            weights = centre_weights(targets.shape[2], targets.shape[3], _LOSS_FALLOFF)
        return self.trainer.tensor(targets), self.trainer.tensor(weights / targets[0].size)

    def _embed(self, rows: Tensor) -> Tensor:
        embeddings = self.autoencoder.encode(self._augment(self._inputs[rows], self.trainer))
        return _centred_unit(embeddings) if self.preset.is_fast else embeddings

    def _for_decoder(self, rebuilt: Tensor) -> Tensor:
        # The penalty shrinks codes, and the decoder has only ever seen unit-length embeddings.
        return functional.normalize(rebuilt, eps=0.1) if self.preset.is_fast else rebuilt

    def _reconstruction_loss(self, embeddings: Tensor, rows: Tensor) -> Tensor:
        targets = self._targets[rows]
        outputs = self.autoencoder.decode(embeddings, like=targets)
        if self._weights is None:
            return functional.mse_loss(outputs, targets, reduction="sum")
        return ((outputs - targets).square() * self._weights).sum()

    def _solve_codes(self) -> None:
        """Queries over the training rows, and each training row over those of other groups."""
        embeddings = self.trainer.infer(self.autoencoder.encoder, self._inputs).flatten(1)
        embeddings = _centred_unit(embeddings)
        vectors = embeddings.cpu().numpy()
        codes = solve_codes(
            vectors,
            vectors[: self.n_train],
            self.preset.alpha,
            self.preset.power,
            positive=True,
            device=self.trainer.lasso_device,
            exclude=(self._groups, self._groups[: self.n_train]),
        )
        self._solved = codes, embeddings[: self.n_train]


def _centred_unit(embeddings: Tensor) -> Tensor:
    return functional.normalize(embeddings - embeddings.mean(dim=0), eps=1e-6)
