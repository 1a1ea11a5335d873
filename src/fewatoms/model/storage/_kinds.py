"""The parts that a model file can hold, each under its tag.

The tags and the parts' fields are the file format. A class can be renamed or moved freely. Any
other change needs a step in ``_upgrades``, as the test of the schema will tell you.
"""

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
from fewatoms.model._calibration import Calibration
from fewatoms.model._copies import Signatures
from fewatoms.model._estimate import Estimate
from fewatoms.model._model import Model
from fewatoms.model._reader import PhotoReader, PlainReader
from fewatoms.model._record import Thumbnails, TrainingRecord, TransductionKit
from fewatoms.model._roster import Roster

KINDS: dict[str, type] = {
    "Model": Model,
    "Calibration": Calibration,
    "TrainingRecord": TrainingRecord,
    "Roster": Roster,
    "Signatures": Signatures,
    "Estimate": Estimate,
    "Thumbnails": Thumbnails,
    "TransductionKit": TransductionKit,
    "PlainReader": PlainReader,
    "PhotoReader": PhotoReader,
    "ImageFormat": ImageFormat,
    "PhotoFormat": PhotoFormat,
    "Intensity": Intensity,
    "VectorFormat": VectorFormat,
    "PretrainedEncoder": PretrainedEncoder,
    "EncoderSpec": EncoderSpec,
    "PixelEncoder": PixelEncoder,
    "EdgeEncoder": EdgeEncoder,
    "NetworkEncoder": NetworkEncoder,
    "NetworkInput": NetworkInput,
    "NetworkWeights": NetworkWeights,
    "Layer": Layer,
    "Whitening": Whitening,
    "ResidualHead": scoring.ResidualHead,
    "PairHead": scoring.PairHead,
    "SupportedPairHead": scoring.SupportedPairHead,
    "CodedHead": scoring.CodedHead,
    "Kernel": scoring.Kernel,
    "KernelHead": scoring.KernelHead,
    "KernelLassoHead": scoring.KernelLassoHead,
    "DenseLayers": scoring.DenseLayers,
    "ProjectionCoder": scoring.ProjectionCoder,
    "LassoCoder": scoring.LassoCoder,
    "PursuitCoder": scoring.PursuitCoder,
    "GroupCoder": scoring.GroupCoder,
    "NonNegativeCoder": scoring.NonNegativeCoder,
    "RobustCoder": scoring.RobustCoder,
    "ResidualReadout": scoring.ResidualReadout,
    "FisherReadout": scoring.FisherReadout,
    "LocalFisherRule": scoring.LocalFisherRule,
    "LinearReadout": scoring.LinearReadout,
}
