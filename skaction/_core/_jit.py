"""How kernels are compiled.

With a numba that the tests have seen, ``_compiler`` extends its inner classes, to compile in less
time and keep the code more safely. A later numba may have changed those, and gets plain ``njit``.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, cast

import numba

if TYPE_CHECKING:
    from numba.core.registry import CPUDispatcher

#: Raise this when the tests pass with it raised, on the new version.
NEWEST_TESTED_NUMBA = (0, 68)
_IS_TESTED = numba.version_info.short <= NEWEST_TESTED_NUMBA
if _IS_TESTED:
    from skaction._core import _compiler

# Serial and without the GIL, so that callers' threads and forks are safe. No fastmath: kernels
# rely on inf and NaN, and on giving the same bits however the work is split.
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., object]) -> "CPUDispatcher":
    """Compile a function on first use, and keep it on disk where a folder is writable."""
    return _kept(cast(FunctionType, function), _OPTIONS | {"_nrt": True})


def bare(function: Callable[..., object]) -> "CPUDispatcher":
    """Compile a kernel that makes no array, and so need not count references to those it takes.

    It compiles sooner. Counting is also atomic, and would take most of a short alignment's time.
    """
    return _kept(cast(FunctionType, function), _OPTIONS | {"_nrt": False})


def inline(function: Callable[..., object]) -> "CPUDispatcher":
    """Compile a small helper into the kernels that call it."""
    options = _OPTIONS | {"forceinline": True}
    return _compiler.callee(function, options) if _IS_TESTED else numba.njit(**options)(function)


def _kept(function: FunctionType, options: dict[str, object]) -> "CPUDispatcher":
    if _IS_TESTED:
        return _compiler.Kernel(function, options)
    # numba names its files by this, and by itself would miss a change to a callee's file.
    function.__qualname__ += f"_{_package_digest()}"
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only package and home folder
        return numba.njit(**options)(function)


@cache
def _package_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
