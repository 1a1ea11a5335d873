"""An encoder and a decoder in training."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from fewatoms.deep._architectures import Layers, dense_decoder, dense_encoder
from fewatoms.deep._trainer import Trainer
from fewatoms.encoders.learned._network import Network


@dataclass(frozen=True)
class Autoencoder:
    trainer: Trainer
    encoder: Network
    decoder: Network
    unit_embeddings: bool = True

    @classmethod
    def new(
        cls,
        trainer: Trainer,
        down: Callable[[], Layers],
        up: Callable[[int], Layers],
        inputs: Tensor,
        targets: Tensor,
        unit_embeddings: bool = True,
    ) -> "Autoencoder":
        """With the given layers for images, and dense ones for vectors."""
        if inputs.ndim == 2:
            down, up = dense_encoder, dense_decoder
        encoder = trainer.network(down(), inputs.shape[1:])
        decoder = trainer.network(up(targets.shape[1]), encoder.output_shape)
        return cls(trainer, encoder, decoder, unit_embeddings)

    @property
    def networks(self) -> tuple[Network, Network]:
        return self.encoder, self.decoder

    def encode(self, inputs: Tensor) -> Tensor:
        return self.trainer.forward(self.encoder, inputs).flatten(1)

    def decode(self, embeddings: Tensor, like: Tensor) -> Tensor:
        """Strides round sides up, so the output is cut to the size of ``like``."""
        if self.unit_embeddings:  # Bring the entries back to about one.
            embeddings = embeddings * (math.sqrt(embeddings.shape[1]) / 2)
        outputs = self.trainer.forward(
            self.decoder, embeddings.view(-1, *self.encoder.output_shape)
        )
        if outputs.shape[1:] == like.shape[1:]:
            return outputs
        return outputs[:, :, : like.shape[2], : like.shape[3]]
