"""Listing and loading the variables of a NumPy or MATLAB file."""

import math
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from fewatoms._runtime.memory import require_memory
from fewatoms.errors import InputError

MAX_UNPACKED_BYTES = 2**34
NUMBERS, LOGICAL, TEXT = "numbers", "logical", "text"
_MATLAB_WIDTHS = {"double": 8, "single": 4, "logical": 1} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}


class Variable(NamedTuple):
    """What a file's headers say of one array."""

    shape: tuple[int, ...]
    kind: str  # one of the three above, or the name of a type that cannot be read
    n_bytes: int = 0  # once unpacked


def is_mat(path: Path) -> bool:
    return path.suffix.lower() == ".mat"


def list_variables(path: Path) -> dict[str, Variable]:
    with _parsing(path):
        return _mat_variables(path) if is_mat(path) else _npz_variables(path)


def load_variables(path: Path, wanted: dict[str, Variable]) -> dict[str, Any]:
    """A MATLAB array comes without its axes of length one."""
    _check_size(path, sum(variable.n_bytes for variable in wanted.values()))
    with _parsing(path):
        if is_mat(path):
            import pymatreader  # Slow to import.

            loaded = pymatreader.read_mat(path, list(wanted))
            return {name: loaded[name] for name in wanted}
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            return {name: file[name] for name in wanted}


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About MATLAB objects that we never use.
            yield
    except InputError:
        raise
    except Exception as error:  # The parsers raise a dozen types on a damaged file.
        remedy = "Save it again from MATLAB." if is_mat(path) else "Save it with numpy.savez."
        raise InputError(f"Cannot read {path} ({error}). {remedy}") from error


def _npz_variables(path: Path) -> dict[str, Variable]:
    variables = {}
    with zipfile.ZipFile(path) as archive:
        for member in (each for each in archive.infolist() if each.filename.endswith(".npy")):
            with archive.open(member) as stream:
                if np.lib.format.read_magic(stream) == (1, 0):
                    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
                else:
                    shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
            kind = NUMBERS if dtype.kind in "biuf" else TEXT if dtype.kind in "SU" else dtype.name
            size = math.prod(shape) * dtype.itemsize
            variables[member.filename.removesuffix(".npy")] = Variable(shape, kind, size)
    return variables


def _mat_variables(path: Path) -> dict[str, Variable]:
    import h5py
    from scipy.io import whosmat
    from scipy.io.matlab import varmats_from_mat

    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            listing = [_hdf5_entry(name, file[name]) for name in file if not name.startswith("#")]
    else:
        try:
            listing = whosmat(path)
        except TypeError:  # SciPy cannot list a file that holds a string, table or categorical.
            require_memory(path.stat().st_size, f"Reading {path}", "Save only arrays in it.")
            with path.open("rb") as stream:
                listing = [_entry(alone) for _, alone in varmats_from_mat(stream)]
    return {
        name: _mat_variable(tuple(shape), matlab_class)
        for name, shape, matlab_class in listing
        if not name.startswith("__")
    }


def _hdf5_entry(name: str, stored: Any) -> tuple[str, tuple[int, ...], str]:
    matlab_class = bytes(stored.attrs.get("MATLAB_class", b"double")).decode()
    if "MATLAB_sparse" in stored.attrs:
        matlab_class = "sparse"
    shape = getattr(stored, "shape", ())[::-1]
    return name, shape[:1] if matlab_class == "char" else shape, matlab_class


def _entry(alone: BinaryIO) -> tuple[str, tuple[int, ...], str]:
    """The name, shape and class of the only variable in a file."""
    from scipy.io import loadmat, whosmat

    try:
        name, shape, matlab_class = whosmat(alone)[0]
    except TypeError:  # Such an object's record holds its name and its class.
        alone.seek(0)
        key, value = next(item for item in loadmat(alone).items() if not item[0].startswith("__"))
        if "s0" not in value.dtype.names:
            return key, (), str(value[0]["_Class"])
        return value[0]["s0"].decode(), (), value[0]["s2"].decode()
    return name, shape, matlab_class


def _mat_variable(shape: tuple[int, ...], matlab_class: str) -> Variable:
    n_bytes = math.prod(shape) * _MATLAB_WIDTHS.get(matlab_class, 8)
    if matlab_class in _MATLAB_WIDTHS:
        return Variable(shape, LOGICAL if matlab_class == "logical" else NUMBERS, n_bytes)
    return Variable(shape, TEXT if matlab_class in ("char", "cell") else matlab_class, n_bytes)


def _check_size(path: Path, n_bytes: int) -> None:
    remedy = "Split it, or save its images as files in folders."
    if n_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} is {n_bytes / 2**30:.1f} GiB unpacked; the limit is "
            f"{MAX_UNPACKED_BYTES >> 30}. {remedy}"
        )
    require_memory(2 * n_bytes, f"Reading {path}", remedy)
