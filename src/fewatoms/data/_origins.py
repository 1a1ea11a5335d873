"""What a file's header and name say of where its picture came from. Only hashes are kept."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image

from fewatoms._arrays import Array, Floats, Ints
from fewatoms.data._dataset import Dataset
from fewatoms.data._groups import links_between_equals
from fewatoms.data._image_files import open_image
from fewatoms.data._splits import group_members

# Roboflow exports the variants of ``cat.jpg`` as ``cat_jpg.rf.HASH.jpg``.
_EXPORTED_NAME = re.compile(r"(.+)\.rf\.[0-9a-z]+", re.IGNORECASE)
_USUAL_MAX_VARIANTS = 10
_N_CLASSMATES = 32


class Origins(NamedTuple):
    """A number of each kind for each sample, or 0 where there is none."""

    encodings: Array  # of its size, file type and JPEG quality, which a camera's frames share
    moments: Array  # of when it was taken: one of 255, so it only tells two moments apart
    names: Array  # of the original, if Roboflow exported it
    families: Array  # the same for the variants of that original


def read_origins(dataset: Dataset, fingerprints: Array) -> Origins:
    origins = Origins(*np.zeros((len(Origins._fields), len(dataset)), np.uint64))
    if dataset.samples.dtype != object:
        origins.encodings[:] = _hashed(dataset.samples.shape[1:3], 4)
        return origins
    exports = defaultdict(list)
    for row, (sample, label) in enumerate(
        zip(dataset.samples, dataset.require_labels().tolist(), strict=True)
    ):
        encoding, moment = _header(sample)
        origins.encodings[row] = _hashed(encoding, 4)
        origins.moments[row] = _hashed(moment, 4) % 255 + 1 if moment else 0
        if isinstance(sample, str | os.PathLike):
            folder, file_name = os.path.split(sample)
            if found := _EXPORTED_NAME.match(file_name):
                exports[label, folder, found[1]].append(row)
    class_sizes = Counter(dataset.require_labels().tolist())
    usual = np.median([len(rows) for rows in exports.values()] or 0)
    for (label, _, name), rows in exports.items():
        # Every pasted picture is called image.png, and Roboflow lets them all keep that name.
        is_shared = len(rows) > min(3 * usual, class_sizes[label] / 2)
        if len(rows) <= _USUAL_MAX_VARIANTS or not is_shared:
            origins.names[rows], origins.families[rows] = _hashed(name, 6), fingerprints[rows].min()
    return origins


def namesakes(origins: Origins, labels: Array, looks: Floats) -> Ints:
    """(n_pairs, 2): links between the variants that Roboflow made of one original.

    Numbering may start again in each folder. So a name links a class's files in different folders
    only if such files, taken together, have more similar ``looks`` than other classmates do.
    """
    named = np.flatnonzero(origins.names)
    within = links_between_equals(origins.families, named)
    across, ranks = [within[:0]], []
    for members in group_members(np.unique(labels[named], return_inverse=True)[1]):
        rows = named[members]
        pairs = links_between_equals(origins.names, rows)
        across.append(pairs[origins.families[pairs[:, 0]] != origins.families[pairs[:, 1]]])
        some = rows[:: len(rows) // _N_CLASSMATES + 1]
        for row, namesake in across[-1]:
            others = some[origins.names[some] != origins.names[row]]
            gaps = np.linalg.norm(looks[[namesake, *others]] - looks[row], axis=1)
            ranks.append((np.count_nonzero(gaps[1:] <= gaps[0]) + 0.5) / len(gaps))
    # By chance, half of the classmates would be nearer. Few pairs have to show more than many.
    if ranks and np.mean(ranks) < 0.35 - 0.25 / len(ranks) ** 0.5:
        return np.concatenate([within, *across])
    return within


def _header(sample: Any) -> tuple[object, object]:
    """How an image is stored, and when it was taken if it says so."""
    if isinstance(sample, Image.Image):
        return sample.size[::-1], None
    if not isinstance(sample, str | bytes | os.PathLike):
        return np.shape(sample)[:2], None
    encoding = moment = None
    with suppress(Exception), open_image(sample) as image:  # A malformed header says nothing.
        tables = getattr(image, "quantization", {})
        encoding = image.size, image.format, [list(table) for table in tables.values()]
        if "exif" in image.info:
            moment = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
    return encoding, moment


def _hashed(value: object, n_bytes: int) -> int:
    return int.from_bytes(hashlib.sha256(ascii(value).encode()).digest()[:n_bytes])
