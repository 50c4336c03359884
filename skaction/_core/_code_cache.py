"""Compiled kernels on disk, each in a file that is named by all that went into it.

numba's own cache looks at the time of a kernel's file. That misses a change to a callee or a
constant in another file, and does not survive a copy that rounds times, as a container's image
does. It also reads no folder that it cannot write to.
"""

import hashlib
import inspect
import os
import pickle
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType

import llvmlite
import numba
import numpy as np
from numba import types
from numba.core import serialize
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.codegen import CPUCodegen
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

#: Every kernel rests on these, without naming them.
_COMMON_FILES = [str(Path(__file__).with_name(name)) for name in ("_compiler.py", "_simd.py")]
#: numba's settings that change the code, besides the processor.
_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "OPT")


class CodeCache(NullCache):
    """Where a dispatcher keeps its code. Processes and installs can share a folder."""

    def __init__(self, function: FunctionType, options: dict[str, object]) -> None:
        self._function, self._options = function, options
        for path in function.__code__.co_filename, *_COMMON_FILES:
            file_digest(path)  # as imported, should the file change later

    def load_overload(self, signature: tuple, context: BaseContext) -> CompileResult | None:
        """Return the code for some types of arguments, if a folder has it."""
        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # absent, or cut short
                return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        return None

    def save_overload(self, signature: tuple, result: CompileResult) -> None:
        """Write the code to the first folder that takes it."""
        if result.library.has_dynamic_globals:  # it holds addresses of this process
            return
        data = serialize.dumps(result._reduce())
        for path in self._paths(signature, result.codegen):
            unfinished = path.with_name(f"{uuid.uuid4().hex}.tmp")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                unfinished.write_bytes(data)
                os.replace(unfinished, path)
                return
            except OSError:
                with suppress(OSError):
                    unfinished.unlink()

    def _paths(self, signature: tuple, codegen: CPUCodegen) -> list[Path]:
        function = self._function
        ingredients = [
            (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__),
            (codegen.magic_tuple(), [getattr(numba.config, name) for name in _SETTINGS]),
            (function.__module__, function.__qualname__, sorted(self._options.items())),
            [_describe_type(kind) for kind in signature],
            [file_digest(path) for path in _COMMON_FILES],
            sorted(set(_sources(function, set()))),
        ]
        digest = hashlib.sha256(repr(ingredients).encode()).hexdigest()[:32]
        if numba.config.CACHE_DIR:
            folders = [Path(numba.config.CACHE_DIR, "skaction")]
        else:
            beside = Path(function.__code__.co_filename).with_name("__pycache__")
            folders = [beside, Path(user_cache_dir("numba", appauthor=False), "skaction")]
        return [folder / f"{function.__name__}-{digest}.nbc" for folder in folders]


@cache
def file_digest(path: str) -> str:
    """Return a digest of a file's text, as it was at the first call."""
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _describe_type(kind: types.Type) -> object:
    """A type's name, and the names of a named tuple's fields, which that leaves out."""
    if isinstance(kind, types.BaseTuple):
        return str(kind), getattr(kind, "fields", None), [_describe_type(each) for each in kind]
    return str(kind)


def _sources(function: FunctionType, seen: set[FunctionType]) -> Iterator[str]:
    """Describe a function's file, and the constants and functions that it uses, at any depth."""
    seen.add(function)
    yield file_digest(function.__code__.co_filename)
    yield f"{function.__qualname__}{function.__defaults__}"
    for name in _names(function.__code__) & function.__globals__.keys():
        value = inspect.unwrap(function.__globals__[name])
        if not isinstance(value, FunctionType):
            yield f"{function.__qualname__}: {name} = {_describe_constant(value)}"
        elif value.__module__.startswith("skaction.") and value not in seen:
            yield from _sources(value, seen)


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _describe_constant(value: object) -> object:
    """Return what numba freezes into the code that names a value."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), [_describe_constant(each) for each in value]
    if isinstance(value, type):  # a named tuple or an enumeration
        members = dict(getattr(value, "__members__", {}))
        return getattr(value, "_fields", None), getattr(value, "_field_defaults", None), members
    return value if isinstance(value, int | float | str) else type(value).__name__
