"""NumPy and MATLAB files."""

import math
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, cast
from zipfile import ZipFile

import numpy as np

from fewatoms._arrays import Array
from fewatoms._runtime.memory import require_memory
from fewatoms.data._dataset import Dataset, as_text, part_name
from fewatoms.errors import InputError

Shape = tuple[int, ...]
ARRAY_SUFFIXES = (".npz", ".mat")
MAX_UNPACKED_BYTES = 2**34
_NPZ_KEYS = ("images", "features", "labels", "split", "groups")
_MAT_KEYS = ("features", "fea", "Label", "gnd", "X", "y")


def read_npz(path: Path, image_shape: Shape | None) -> Dataset:
    """``images`` or ``features``, and optionally ``labels``, ``split`` and ``groups``."""

    def parse() -> dict[str, Any]:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            sizes = {
                each.filename.removesuffix(".npy"): each.file_size
                for each in cast(ZipFile, file.zip).filelist
            }
            _check_size(path, sum(sizes.get(key, 0) for key in _NPZ_KEYS))
            return {key: file[key] if key in _NPZ_KEYS else None for key in file}

    arrays = _parsed(path, parse, "Save it with numpy.savez, and text as str, not as objects.")
    key = _first_key(path, arrays, ("images", "features"))
    samples = _numeric(path, key, arrays[key])
    if key == "features" and samples.ndim != 2:
        raise InputError(f"{path}: 'features' is {samples.shape}, but must be (samples, length).")
    samples = as_images(path, samples, image_shape)
    if samples.ndim == 2 and key == "images":
        raise InputError(
            f"{path}: 'images' is {samples.shape}. Save it as (samples, height, width), give "
            "--image-shape HEIGHTxWIDTH, or call it 'features'."
        )
    return from_arrays(
        str(path), samples, arrays.get("labels"), arrays.get("groups"), arrays.get("split")
    )


def read_mat(path: Path, image_shape: Shape | None, guess_images: bool) -> Dataset:
    """``features`` and ``Label`` (samples as columns), or ``fea`` and ``gnd`` (as rows).

    Or SVHN's ``X``, (height, width, channels, samples), and ``y``.
    """

    def parse() -> dict[str, Any]:
        import pymatreader  # Slow to import.

        with warnings.catch_warnings(action="ignore"):  # About MATLAB objects that we never use.
            sizes = _mat_sizes(path)
            _check_size(path, sum(sizes.get(key, 0) for key in _MAT_KEYS))
            wanted = [key for key in _MAT_KEYS if key in sizes]
            return dict.fromkeys(sizes) | (pymatreader.read_mat(path, wanted) if wanted else {})

    variables = _parsed(path, parse, "Save it again from MATLAB.")
    key = _first_key(path, variables, ("features", "fea", "X")[: 2 + ("y" in variables)])
    matrix = _numeric(path, key, variables[key])
    labels = next((np.ravel(variables[n]) for n in ("Label", "gnd", "y") if n in variables), None)
    if labels is not None and labels.dtype.kind == "U":
        labels = np.strings.rstrip(labels)  # MATLAB pads the rows of a character matrix.
    # pymatreader drops axes of length one, so a single sample comes without the samples' axis.
    is_one = labels is not None and len(labels) == 1
    if key == "X" and matrix.ndim + is_one > 2:
        return from_arrays(
            str(path), matrix[None] if is_one else np.moveaxis(matrix, -1, 0), labels
        )
    if matrix.ndim not in (1, 2):
        raise InputError(f"{path}: '{key}' is {matrix.shape}, but must be a matrix.")
    rows = matrix[None] if matrix.ndim == 1 else matrix.T if key == "features" else matrix
    if labels is not None and len(labels) != len(rows) and len(labels) == rows.shape[1]:
        rows = rows.T
    side = math.isqrt(rows.shape[1])
    if not image_shape and guess_images and side >= 8 and side * side == rows.shape[1]:
        image_shape = (side, side) if _look_like_images(rows, side) else None
    return from_arrays(str(path), as_images(path, rows, image_shape, "F"), labels)


def from_arrays(
    source: str, samples: Array, labels: Any = None, groups: Any = None, parts: Any = None
) -> Dataset:
    """A data set from arrays with one entry for each sample."""
    if not len(samples):
        raise InputError(f"{source} holds no samples.")
    if samples.ndim > 4 or (samples.ndim == 4 and samples.shape[3] > 4):
        raise InputError(
            f"{source}: the images are {samples.shape}, but must be (samples, height, width) or "
            "(samples, height, width, channels), channels last."
        )

    def column(name: str, values: Any) -> Array | None:
        if values is None:
            return None
        array = np.asarray(values)
        if array.size != len(samples) or array.squeeze().ndim > 1:
            raise InputError(
                f"{source}: there are {len(samples)} samples, but the {name} are {array.shape}. "
                "Give one for each sample."
            )
        if missing := [i for i, x in enumerate(array.ravel().tolist()) if x is None or x != x]:
            raise InputError(f"{source}: the {name} have no value (NaN) for sample {missing[0]}.")
        return as_text(array.ravel())

    split = column("split names", parts)
    return Dataset(
        source=source,
        samples=samples,
        names=np.array([f"{source}[{index}]" for index in range(len(samples))]),
        labels=column("labels", labels),
        groups=column("groups", groups),
        parts=None if split is None else np.array([part_name(name) or name for name in split]),
    )


def _mat_sizes(path: Path) -> dict[str, int]:
    """Each variable's bytes once unpacked, from the headers alone."""
    import h5py
    from scipy.io import whosmat

    if not h5py.is_hdf5(path):
        widths = {"uint8": 1, "int8": 1, "logical": 1, "uint16": 2, "int16": 2, "single": 4}
        return {name: math.prod(shape) * widths.get(kind, 8) for name, shape, kind in whosmat(path)}
    with h5py.File(path) as file:
        return {name: getattr(file[name], "nbytes", 0) for name in file if name != "#refs#"}


def _check_size(path: Path, n_bytes: int) -> None:
    remedy = "Split it, or save its images as files in folders."
    if n_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} is {n_bytes / 2**30:.1f} GiB unpacked; the limit is "
            f"{MAX_UNPACKED_BYTES >> 30}. {remedy}"
        )
    require_memory(2 * n_bytes, f"Reading {path}", remedy)


def _parsed(path: Path, parse: Callable[[], dict[str, Any]], remedy: str) -> dict[str, Any]:
    try:
        return parse()
    except InputError:
        raise
    except Exception as error:  # The parsers raise a dozen types on a damaged file.
        raise InputError(f"Cannot read {path} ({error}). {remedy}") from error


def _first_key(path: Path, found: Mapping[str, Any], wanted: tuple[str, ...]) -> str:
    for key in wanted:
        if key in found:
            return key
    present = ", ".join(key for key in found if not key.startswith("__")) or "nothing"
    raise InputError(f"{path} needs '{wanted[0]}' or '{wanted[1]}', but holds {present}.")


def _numeric(path: Path, key: str, value: Any) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or not array.size or not array.ndim:
        raise InputError(f"{path}: '{key}' must be a dense array of real numbers, and not empty.")
    if array.ndim == 1 and path.suffix.lower() == ".npz":
        raise InputError(f"{path}: '{key}' is {array.shape}, but needs one row for each sample.")
    return array


def as_images(
    source: object, rows: Array, shape: Shape | None, order: Literal["C", "F"] = "C"
) -> Array:
    """Flat rows as images of ``shape``, if there is one. Other samples stay as they are."""
    if not shape or rows.ndim != 2:
        return rows
    if math.prod(shape) != rows.shape[1]:
        raise InputError(
            f"{source}: a sample has {rows.shape[1]} values, but an image of "
            f"{'x'.join(map(str, shape))} has {math.prod(shape)}. Check --image-shape."
        )
    return rows.reshape((len(rows), *shape), order=order)


def _look_like_images(rows: Array, side: int) -> bool:
    """Whether values vary with their neighbours in a square, as pixels do and features don't."""
    squares = np.nan_to_num(rows[:256].astype(np.float64)).reshape(-1, side, side)
    squares -= squares.mean(axis=(1, 2), keepdims=True)
    steps = max(np.square(np.diff(squares, axis=axis)).mean() for axis in (1, 2))
    # Unrelated neighbours differ by twice the variance.
    return bool(steps <= 1.5 * np.square(squares).mean())
