"""How kernels are compiled.

By itself, numba optimises every function and turns it into machine code, and does both again inside
each caller. Here only a kernel that Python calls gets machine code, and what it calls is optimised
once, as a part of it.
"""

import gc
import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType

from llvmlite import ir
from numba import types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.registry import CPUDispatcher

# Serial and without the GIL, so that callers' threads and forks are safe. No fastmath: kernels
# rely on inf and NaN, and on giving the same bits however the work is split.
_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., object]) -> CPUDispatcher:
    """Compile a function on first use, and keep it on disk where a folder is writable."""
    return _cached_kernel(function, counts_references=True)


def bare(function: Callable[..., object]) -> CPUDispatcher:
    """Compile a kernel that makes no array, and so need not count references to those it takes.

    It compiles sooner. Counting is also atomic, and would take most of a short alignment's time.
    """
    return _cached_kernel(function, counts_references=False)


def inline(function: Callable[..., object]) -> CPUDispatcher:
    """Compile a small helper into the kernels that call it."""
    return _callee(function, _OPTIONS | {"forceinline": True})


def _cached_kernel(function: Callable[..., object], counts_references: bool) -> CPUDispatcher:
    options = _OPTIONS | {"_nrt": counts_references}
    compiled = _Kernel(function, targetoptions=options, pipeline_class=_Compiler)
    with suppress(RuntimeError):  # a read-only package and home folder
        compiled.enable_caching()
    return compiled


def _callee(function: Callable[..., object], options: dict[str, object]) -> CPUDispatcher:
    options = options | {"no_cpython_wrapper": True}
    return CPUDispatcher(function, targetoptions=options, pipeline_class=_Compiler)


class _Kernel(CPUDispatcher):
    """A function that Python can call. Other kernels see a twin without that entry."""

    @cached_property
    def _twin(self) -> CPUDispatcher:
        return _callee(self.py_func, self.targetoptions)

    @property
    def _numba_type_(self) -> types.Dispatcher:
        return types.Dispatcher(self._twin)

    def enable_caching(self) -> None:
        self._cache = _Cache(self.py_func)
        _digest(self.py_func.__code__.co_filename)  # as imported, should the file change later


class _Cache(FunctionCache):
    """Holds as long as the text of a kernel's file, and of the files that it calls, is the same.

    numba's own looks at the time of the first file alone. That misses a change to a callee, and
    does not survive a copy that rounds times, as a container's image may.
    """

    def load_overload(self, signature: tuple, context: object) -> CompileResult | None:
        paths = sorted(_source_files(self._py_func, set()))
        self._cache_file._source_stamp = [_digest(path) for path in paths]
        try:
            return super().load_overload(signature, context)
        except (AttributeError, ImportError):  # it names a type of another release
            self.flush()
            return None


def _source_files(function: FunctionType, seen: set[FunctionType]) -> set[str]:
    """Return the files of a function and of the package's functions that it calls, at any depth."""
    seen.add(function)
    paths = {function.__code__.co_filename}
    for name in function.__code__.co_names:
        callee = inspect.unwrap(function.__globals__.get(name, str))
        own = isinstance(callee, FunctionType) and callee.__module__.startswith("skaction.")
        if own and callee not in seen:
            paths |= _source_files(callee, seen)
    return paths


@cache
def _digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


class _Compiler(Compiler):
    """numba's own passes, which put their code into one of the two libraries below."""

    def compile_extra(self, function: Callable[..., object]) -> CompileResult:
        kind = _CalleeLibrary if self.state.flags.no_cpython_wrapper else _EntryLibrary
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        # Compiling makes millions of objects. Looking for cycles among them is a tenth of it.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _EntryLibrary(JITCodeLibrary):
    """The code of a kernel. The wrapper that unpacks Python's arguments is long, and left as is."""

    def add_ir_module(self, module: ir.Module) -> None:
        if module.name == "wrapper":
            for function in module.functions:
                if not function.is_declaration and "cpython" in function.name:
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        super().add_ir_module(module)


class _CalleeLibrary(JITCodeLibrary):
    """Code that is only ever linked into kernels."""

    def _optimize_final_module(self) -> None:
        """Leave that to the kernels."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps a copy, for the kernels
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM makes no machine code for these
        super()._finalize_final_module()
