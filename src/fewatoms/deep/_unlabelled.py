"""Encoders that are learned without labels, for any method to classify on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fewatoms._arrays import Floats
from fewatoms.deep._trainer import Schedule, Trainer, epochs_for
from fewatoms.deep.dsrc._network import DSRCNetwork
from fewatoms.deep.dsrc._presets import SHORT_PAPER
from fewatoms.encoders.learned import Layer, NetworkFeatures, NetworkInput, NetworkWeights
from fewatoms.encoders.learned._network import Network

_WIDTHS = (512, 128)
_STAGE_EPOCHS = 50


def learn_autoencoder(
    name: str, samples: Floats, seed: int, device: str, progress: bool | None
) -> NetworkFeatures:
    trainer = Trainer(seed, device, progress, fast_math=False)
    if name == "stacked-autoencoder":
        layers = [Layer("dense", width, then=("bias", "relu")) for width in _WIDTHS]
        return stacked_autoencoder(
            samples, layers, epochs_for(len(samples), _STAGE_EPOCHS), trainer
        )
    # DSRC's pretraining stage alone.
    preset = replace(
        SHORT_PAPER, pretrain_epochs=epochs_for(len(samples), SHORT_PAPER.pretrain_epochs)
    )
    network = DSRCNetwork(preset, samples, np.arange(len(samples)), trainer)
    network.pretrain()
    return network.frozen()[0]


def stacked_autoencoder(
    samples: Floats, layers: Sequence[Layer], epochs: int, trainer: Trainer
) -> NetworkFeatures:
    """Each layer learns to rebuild the one before. Then all are tuned to rebuild the input."""
    mean = samples.mean(axis=0)
    to_input = NetworkInput(None, mean, 1 / (float(np.std(samples - mean)) or 1))
    inputs = to_input(samples).to(trainer.device)

    def train(stage: str, chain: list[Network], data: Tensor) -> None:
        whole = torch.nn.Sequential(*chain)
        trainer.run(
            stage,
            Schedule(epochs, 1e-3),
            chain,
            lambda: trainer.shuffled(len(data), 100),
            lambda rows: functional.mse_loss(whole(data[rows]), data[rows].flatten(1)),
        )

    encoders, decoders, below = [], [], inputs
    for depth, layer in enumerate(layers, 1):
        encoders.append(trainer.network([layer], below.shape[1:]))
        decoders.append(
            trainer.network([Layer("dense", below[0].numel(), then=("bias",))], (layer.width,))
        )
        train(f"layer {depth}", [encoders[-1], decoders[-1]], below)
        below = trainer.infer(encoders[-1], below)
    train("fine-tuning", [*encoders, *reversed(decoders)], inputs)
    arrays = {
        name.replace("0", str(depth), 1): array
        for depth, encoder in enumerate(encoders)
        for name, array in encoder.freeze().arrays.items()
    }
    return NetworkFeatures(to_input, NetworkWeights(tuple(layers), tuple(inputs.shape[1:]), arrays))
