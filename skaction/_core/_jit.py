"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Serial and without the GIL, so that callers' threads and forks are safe. No fastmath: kernels
# rely on inf and NaN, and on giving the same bits however the work is split.
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any], **more: Any) -> Any:
    """Compile a function on first use, and keep it on disk where a folder is writable."""
    try:
        return numba.njit(cache=True, **_OPTIONS, **more)(function)
    except RuntimeError:  # a read-only package and home folder
        return numba.njit(**_OPTIONS, **more)(function)


def bare(function: Callable[..., Any]) -> Any:
    """Compile a kernel that makes no array, and so need not count references to those it takes.

    Counting is atomic, and would take most of the time of a short alignment.
    """
    return kernel(function, _nrt=False)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small helper into the kernels that call it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
