"""Numba as a front end: Python to LLVM IR, not yet optimised.

Left to itself, Numba would optimise each helper and make machine code of it, and again in every caller.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import extending, types
from numba.core import codegen, compiler
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate

from segment_kernels.building import intrinsics
from segment_kernels.declarations import Intrinsic, Routine

CONTEXT = cpu_target.target_context


class _Unoptimised(codegen.CPUCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def translated(function: Callable[..., Any], arguments: tuple[Any, ...], is_inlined: bool) -> Any:
    """Numba's compile result for arguments of these types."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.no_rewrites = True  # they serve array expressions, which kernels lack, and cost a tenth of the time
    flags.nrt, flags.error_model, flags.forceinline = False, "numpy", is_inlined
    library = _Unoptimised(CONTEXT.codegen(), function.__name__)
    return compiler.compile_extra(
        CONTEXT.typing_context, CONTEXT, function, arguments, None, flags, {}, library=library
    )


@functools.cache
def _type_of(function: Callable[..., Any], is_inlined: bool) -> Any:
    @functools.cache
    def signature(arguments: tuple[Any, ...]) -> Any:
        result = translated(function, arguments, is_inlined)
        CONTEXT.insert_user_function(function, result.fndesc, [result.library])
        return result.signature

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], _: Any) -> Any:
            return signature(arguments)

    return types.Function(Template)


extending.typeof_impl.register(Routine, lambda routine, _: _type_of(routine.function, routine.is_inlined))
extending.typeof_impl.register(
    Intrinsic, lambda named, _: CONTEXT.typing_context.resolve_value_type(getattr(intrinsics, named.name))
)
