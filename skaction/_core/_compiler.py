"""numba's compiler, made to do each piece of work once. This rests on its inner classes.

By itself, numba optimises every function and turns it into machine code, and does both again inside
each caller. Here only a kernel that Python calls gets machine code, and what it calls is optimised
once, as a part of it.
"""

import gc
from collections.abc import Callable
from functools import cached_property
from types import FunctionType

from llvmlite import ir
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.registry import CPUDispatcher

from skaction._core._code_cache import CodeCache, file_digest

_OPTIONS = {"nopython": True, "no_cfunc_wrapper": True}


def callee(function: Callable[..., object], options: dict[str, object]) -> CPUDispatcher:
    """Return a function that only kernels can call."""
    file_digest(function.__code__.co_filename)  # as imported, should the file change later
    options = options | _OPTIONS | {"no_cpython_wrapper": True}
    return CPUDispatcher(function, targetoptions=options, pipeline_class=_Compiler)


class Kernel(CPUDispatcher):
    """A function that Python can call. Other kernels see a twin without that entry."""

    def __init__(self, function: FunctionType, options: dict[str, object]) -> None:
        super().__init__(function, targetoptions=options | _OPTIONS, pipeline_class=_Compiler)
        self._cache = CodeCache(function, self.targetoptions)

    @cached_property
    def _twin(self) -> CPUDispatcher:
        return callee(self.py_func, self.targetoptions)

    @property
    def _numba_type_(self) -> types.Dispatcher:
        return types.Dispatcher(self._twin)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__  # by name, as a plain function is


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
