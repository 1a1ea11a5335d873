"""Scoring a batch of queries with what can be learned from the batch itself."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np

from fewatoms._arrays import Floats
from fewatoms.encoders import NetworkEncoder
from fewatoms.errors import InputError
from fewatoms.model._methods import METHODS
from fewatoms.model._reader import Loaded
from fewatoms.scoring import KernelHead, ResidualHead, self_trained_scores

if TYPE_CHECKING:
    from fewatoms.deep import DSRC
    from fewatoms.model._model import Model


def transducer(model: "Model", device: str, progress: bool | None) -> Callable[[Loaded], Loaded]:
    """It replaces the samples by their scores, learning from all the readable ones at once."""
    score = _batch_scorer(model, device, progress)

    def transduce(loaded: Loaded) -> Loaded:
        readable = loaded.readable
        scores = np.zeros((len(readable), len(model.classes)))
        if readable.any():
            scores[readable] = score(loaded.samples[readable])
        return loaded._replace(samples=scores)

    return transduce


def _batch_scorer(model: "Model", device: str, progress: bool | None) -> Callable[[Floats], Floats]:
    kit, encoder, head = model.kit, model.encoder, model.head
    if isinstance(head, KernelHead):
        return lambda samples: self_trained_scores(head, encoder.encode(samples))
    if not (kit and isinstance(encoder, NetworkEncoder) and isinstance(head, ResidualHead)):
        raise InputError(
            f"Only kcrc, dsrc and dsc-src can be transductive, and this model is {model.method}. "
            "Leave the option out, or train with one of those."
        )
    from fewatoms.classifiers import Training

    estimator = cast(
        "DSRC", METHODS[model.method].build(model.params | {"device": device, "verbose": progress})
    )
    training = Training(kit.samples, head.atom_classes, kit.groups)
    parts = (training, encoder, kit.decoder, head, kit.seed)
    return lambda queries: estimator.transduction_from(queries, *parts).scores
