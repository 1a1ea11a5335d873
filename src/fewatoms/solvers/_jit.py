"""How every kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, releases the GIL and is cached on disk."""
    compiled = numba.njit(
        nogil=True,
        error_model="numpy",
        # Not full fast-math: the kernels rely on NaN failing every comparison.
        fastmath={"reassoc", "contract", "nsz"},
        # Without reference counting, taking a row of an array costs nothing.
        _nrt=False,
        # A real call would copy every array of the workspace onto the stack.
        forceinline=True,
    )(function)
    with suppress(RuntimeError):  # No writable cache folder: compile in each process.
        compiled.enable_caching()
    return cast(Function, compiled)
