"""Files in; images, labels and groups out."""

from fewatoms.data._array_files import as_images
from fewatoms.data._dataset import Dataset
from fewatoms.data._folders import IMAGE_SUFFIXES
from fewatoms.data._formats import (
    Failures,
    ImageFormat,
    Intensity,
    Samples,
    UnreadableSamples,
    VectorFormat,
    load_training_images,
    luminance,
    require_all,
)
from fewatoms.data._read import IN_MEMORY, holds_many, read_labelled, read_path, sample_array
from fewatoms.data._splits import fingerprints, hold_out, merge_copies, testable_rows

__all__ = [
    "IMAGE_SUFFIXES",
    "IN_MEMORY",
    "Dataset",
    "Failures",
    "ImageFormat",
    "Intensity",
    "Samples",
    "UnreadableSamples",
    "VectorFormat",
    "as_images",
    "fingerprints",
    "hold_out",
    "holds_many",
    "load_training_images",
    "luminance",
    "merge_copies",
    "read_labelled",
    "read_path",
    "require_all",
    "sample_array",
    "testable_rows",
]
