"""What every sparse solver returns."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fewatoms._arrays import Bools, Floats, Ints


class SparseCodes(NamedTuple):
    """Codes with ``X ≈ codes @ D``, and how the search for each one went."""

    codes: csr_array  # (n_queries, n_atoms), even for one query
    n_iter: Ints  # per query
    converged: Bools  # per query


def packed_codes(values: Floats, atoms: Ints, sizes: Ints, n_atoms: int) -> csr_array:
    """From the codes' entries, end to end, and how many each code has."""
    # With wide offsets SciPy widens the indices too, which scikit-learn may refuse.
    starts = np.zeros(len(sizes) + 1, np.int32 if len(values) < 2**31 else np.int64)
    np.cumsum(sizes, out=starts[1:])
    return csr_array((values, atoms, starts), shape=(len(sizes), n_atoms))
