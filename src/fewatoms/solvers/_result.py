"""What every sparse solver returns."""

from typing import NamedTuple

from scipy.sparse import csr_array

from fewatoms._arrays import Bools, Ints


class SparseCodes(NamedTuple):
    """Codes with ``X ≈ codes @ D``, and how the search for each one went."""

    codes: csr_array  # (n_queries, n_atoms), even for one query
    n_iter: Ints  # per query
    converged: Bools  # per query
