"""DSRC with an encoder that the labels shape."""

from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fewatoms._arrays import Ints
from fewatoms._params import COUNT, NON_NEGATIVE, POSITIVE, RandomState
from fewatoms.classifiers import Training
from fewatoms.classifiers._src import tuned_head
from fewatoms.data import group_members
from fewatoms.deep._alignment import augmentation_strength
from fewatoms.deep._architectures import dense_encoder, supervised_encoder
from fewatoms.deep._augment import Augmentation
from fewatoms.deep._base import DeepClassifier, ImageSize, network_input, with_input_kept
from fewatoms.deep._trainer import Schedule, Trainer, epochs_for
from fewatoms.encoders.learned import NetworkFeatures
from fewatoms.encoders.pixels import EdgeFeatures
from fewatoms.scoring import ResidualHead

_AUGMENTATION = Augmentation(crop=0.15, shear=0.15, colour=0.2)
_CONTRAST_RADIUS = 0.19
_EPOCHS = 70
_BATCH_SIZE = 100
_CLASSES_A_BATCH = 20
_RIDGE = 0.5
_SHARPNESS = 8.0
_MAX_BLEND = 0.4
_EDGE_SHARE = 0.5
_ALIGNED_BELOW = 0.7


class SupervisedDSRC(DeepClassifier):
    """Trains an encoder so that each image is best rebuilt by its own class, then applies SRC.

    This is our method, not the DSRC paper's. It is inductive and has no decoder.

    Args:
        alpha: SRC's penalty on the codes, which are non-negative.
        epochs: Passes over the data. "auto" gives a small set more, and a large one fewer.
        augmentation: The strength of the random warps and colour changes; 0 for none.
            "auto" measures how well aligned the training images are.
        image_size: The working (height, width), or the side of a square of the same area.
        grey: Ignore colour.
        device: "cpu", "cuda", "mps", or "auto" for CUDA if there is one.
        verbose: Show progress. None shows it on a terminal or in a notebook.
        random_state: On one CPU with one thread count, a seed repeats exactly.
    """

    head_: ResidualHead
    _rules = {
        "alpha": POSITIVE,
        "epochs": COUNT.otherwise("auto"),
        "augmentation": NON_NEGATIVE.otherwise("auto"),
    }

    def __init__(
        self,
        alpha: float = 0.05,
        *,
        epochs: int | Literal["auto"] = "auto",
        augmentation: float | Literal["auto"] = "auto",
        image_size: ImageSize = 32,
        grey: bool = False,
        device: str = "auto",
        verbose: bool | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.alpha = alpha
        self.epochs = epochs
        self.augmentation = augmentation
        self.image_size = image_size
        self.grey = grey
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    def _fit(self, training: Training) -> ResidualHead:
        trainer = Trainer(self.seed_, self.device, self.verbose, fast_math=True)
        to_input = network_input(training.samples, _CONTRAST_RADIUS)
        inputs = to_input(training.samples).to(trainer.device)
        is_image = inputs.ndim == 4
        network = trainer.network(
            supervised_encoder() if is_image else dense_encoder(), inputs.shape[1:]
        )
        self.augmentation_ = augmentation_strength(self.augmentation, training, self._rng())
        blend = float(np.clip(self.augmentation_ - 1, 0, _MAX_BLEND))
        augment = replace(_AUGMENTATION, strength=self.augmentation_, blend=blend)
        batches = ClassBatches(training.labels, self._rng())

        def loss_of(rows: Tensor) -> Tensor:
            embeddings = trainer.forward(network, augment(inputs[rows.flatten()], trainer))
            return own_class_loss(functional.normalize(embeddings), n_classes=len(rows))

        epochs = epochs_for(len(inputs), _EPOCHS, self.epochs)
        schedule = Schedule(epochs, learning_rate=6e-3, filter_rate=0.1)
        trainer.run("training", schedule, [network], batches.epoch, loss_of)

        self.loss_history_ = trainer.history
        warps = augment.warps_to_average(inputs)
        self.embedding_ = with_input_kept(NetworkFeatures(to_input, network.freeze(), warps))
        # Fixed edge maps err on other images than the network does, but blur aligned detail.
        if is_image and self.augmentation_ >= _ALIGNED_BELOW:
            edges = EdgeFeatures.fit(training.samples)
            self.embedding_ = replace(self.embedding_, detail=edges, detail_share=_EDGE_SHARE)
        self.embedding_ = self.embedding_.on(self.device)
        embedded = training._replace(samples=self._encode(training.samples))
        return tuned_head(embedded, self.alpha, True, self._tuner, trainer.lasso_device)


class ClassBatches:
    """Batches as (classes, rows of each), so that every row has classmates to be rebuilt from."""

    def __init__(
        self,
        labels: Ints,
        rng: np.random.Generator,
        size: int = _BATCH_SIZE,
        max_classes: int = _CLASSES_A_BATCH,
    ) -> None:
        self._members = group_members(labels)
        self._n_batches = -(-len(labels) // size)
        self._n_classes = min(len(self._members), max_classes)
        self._rows_a_class = size // self._n_classes
        self._rng = rng

    def epoch(self) -> list[Tensor]:
        return [self.draw() for _ in range(self._n_batches)]

    def draw(self) -> Tensor:
        classes = self._rng.choice(len(self._members), self._n_classes, replace=False)
        size = self._rows_a_class
        # A small class repeats its rows, which augmentation then makes differ.
        rows = [np.resize(self._rng.permutation(self._members[c]), size) for c in classes]
        return torch.from_numpy(np.stack(rows))


def held_out_codes(embeddings: Tensor, ridge: float, groups: Tensor | None = None) -> Tensor:
    """Each row's ridge code over the other rows, or over the rows of the other ``groups``."""
    identity = torch.eye(len(embeddings), device=embeddings.device)
    inverse: Tensor = torch.linalg.inv(embeddings @ embeddings.T + ridge * identity)
    if groups is None:
        return identity - inverse / inverse.diagonal()[:, None]
    # The same identity, with each group's block of the inverse in place of its diagonal.
    solved: Tensor = torch.linalg.solve(inverse * (groups[:, None] == groups), inverse)
    return identity - solved


def own_class_loss(embeddings: Tensor, n_classes: int) -> Tensor:
    """Cross-entropy of the class residuals, with each row ridge-coded over all the others.

    The rows come class by class, equally many of each.
    """
    n_rows, device = len(embeddings), embeddings.device
    by_class = held_out_codes(embeddings, _RIDGE).view(n_rows, n_classes, -1).transpose(0, 1)
    rebuilt = by_class @ embeddings.view(n_classes, n_rows // n_classes, -1)
    residuals = (embeddings - rebuilt).square().sum(dim=2).T
    labels = torch.arange(n_rows, device=device) // (n_rows // n_classes)
    return functional.cross_entropy(-_SHARPNESS * residuals, labels)
