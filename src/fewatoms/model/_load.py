"""Opening a saved model."""

import os
from pathlib import Path
from typing import get_args

from fewatoms import scoring
from fewatoms.data import ImageFormat, Intensity, PhotoFormat, VectorFormat
from fewatoms.encoders import (
    EdgeEncoder,
    Layer,
    NetworkEncoder,
    NetworkInput,
    NetworkWeights,
    PixelEncoder,
    Whitening,
)
from fewatoms.encoders.pretrained import EncoderSpec, PretrainedEncoder
from fewatoms.errors import InputError
from fewatoms.model._calibration import Calibration
from fewatoms.model._estimate import Estimate
from fewatoms.model._file import read_model
from fewatoms.model._model import Model
from fewatoms.model._reader import PhotoReader, PlainReader
from fewatoms.model._record import Thumbnails, TrainingRecord, TransductionKit
from fewatoms.model._roster import Roster

# These classes' names and fields are the file format: changing one needs a migration.
_PARTS = (
    *(Model, Calibration, TrainingRecord, Roster, Estimate, Thumbnails, TransductionKit),
    *(PlainReader, PhotoReader, ImageFormat, PhotoFormat, Intensity, VectorFormat),
    *(PretrainedEncoder, EncoderSpec),
    *(PixelEncoder, EdgeEncoder, NetworkEncoder, NetworkInput, NetworkWeights, Layer, Whitening),
    *(scoring.ResidualHead, scoring.PairHead, scoring.SupportedPairHead, scoring.CodedHead),
    *(scoring.Kernel, scoring.KernelHead, scoring.KernelLassoHead, scoring.DenseLayers),
    *get_args(scoring.Coder),
    *get_args(scoring.Readout),
)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a file written by ``Model.save``. It runs no code from the file."""
    model = read_model(Path(path), {part.__name__: part for part in _PARTS})
    if not isinstance(model, Model):
        raise InputError(f"{path} holds no model. Give a file written by 'fewatoms train'.")
    return model
