"""A kernel, its helpers and its entry, optimised together into one object file."""

from contextlib import ExitStack
from types import FunctionType
from typing import Any, get_args

import llvmlite.binding as llvm
import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock

from segment_kernels.building.entry import entry_module
from segment_kernels.building.translating import translated
from segment_kernels.declarations import Axes, element_of
from segment_kernels.machine import target

_OF_NUMBA = ("numba", "NRT", "_ZN", "__svml")  # functions that only importing it provides
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


def object_code(
    function: FunctionType, hints: list[Any], variants: dict[int, Any], name: str
) -> tuple[bytes, bool]:
    """The code, and whether it can run in a process without Numba.

    ``hints`` are the arguments' annotations. ``variants`` has the length or dtype of each that varies, by place.
    """
    arguments = tuple(_numba_type(hint, variants.get(place)) for place, hint in enumerate(hints))
    with global_compiler_lock, ExitStack() as stack:
        # A host may have turned the JIT off to debug its own code, but lanes exist only in compiled form.
        stack.callback(setattr, numba.config, "DISABLE_JIT", numba.config.DISABLE_JIT)
        numba.config.DISABLE_JIT = 0
        kernel = translated(function, arguments, False)
        module = llvm.parse_assembly(str(entry_module(kernel, name)))
        module.link_in(kernel.library._get_module_for_linking(), preserve=True)
        for defined in (*module.functions, *module.global_variables):
            if not defined.is_declaration and defined.name != name:
                defined.linkage = "internal"
        machine = target()
        _optimise(module, machine)
        code = bytes(machine.emit_object(module))
        return code, not any(f.is_declaration and f.name.startswith(_OF_NUMBA) for f in module.functions)


def _numba_type(hint: Any, variant: Any) -> Any:
    if hint == Axes:
        return types.UniTuple(types.int64, variant)
    if hint in _SCALARS:
        return _SCALARS[hint]
    dtype = variant if element_of(hint) is Any else np.dtype(element_of(hint))
    return types.Array(numba.from_dtype(dtype), *get_args(hint)[1])


def _optimise(module: Any, machine: Any) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
