"""The parts that a model file can hold, each under its tag.

The tags and the parts' fields are the file format. A class can be renamed or moved freely. Any
other change needs a step in ``_upgrades``, as the test of the schema will tell you.
"""

from fewatoms import scoring
from fewatoms.data import ImageFormat, Intensity, PhotoFormat, VectorFormat
from fewatoms.encoders import PlainEncoder
from fewatoms.encoders.learned import (
    Layer,
    NetworkFeatures,
    NetworkInput,
    NetworkWeights,
    TransductionState,
)
from fewatoms.encoders.pixels import EdgeFeatures, PixelFeatures, Whitening
from fewatoms.encoders.pretrained import EncoderSpec, PretrainedEncoder, PretrainedNetwork
from fewatoms.model._calibration import Calibration
from fewatoms.model._estimate import Estimate
from fewatoms.model._fitted import FittedModel
from fewatoms.model._record import Thumbnails, TrainingRecord
from fewatoms.model._samples import TrainingSamples
from fewatoms.model._signatures import Signatures
from fewatoms.model._unseen_scores import UnseenScores

KINDS: dict[str, type] = {
    "Model": FittedModel,
    "Calibration": Calibration,
    "TrainingRecord": TrainingRecord,
    "TrainingSamples": TrainingSamples,
    "Signatures": Signatures,
    "Estimate": Estimate,
    "UnseenScores": UnseenScores,
    "Thumbnails": Thumbnails,
    "TransductionState": TransductionState,
    "PlainEncoder": PlainEncoder,
    "PretrainedEncoder": PretrainedEncoder,
    "ImageFormat": ImageFormat,
    "PhotoFormat": PhotoFormat,
    "Intensity": Intensity,
    "VectorFormat": VectorFormat,
    "PretrainedNetwork": PretrainedNetwork,
    "EncoderSpec": EncoderSpec,
    "PixelFeatures": PixelFeatures,
    "EdgeFeatures": EdgeFeatures,
    "NetworkFeatures": NetworkFeatures,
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
    "KernelBlendHead": scoring.KernelBlendHead,
    "BlendMember": scoring.BlendMember,
    "RowLayout": scoring.RowLayout,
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
