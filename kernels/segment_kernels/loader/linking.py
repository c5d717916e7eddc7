"""A kernel, its helpers and its entry, optimised together into one object file."""

from typing import Any

import llvmlite.binding as llvm
from numba.core.compiler_lock import global_compiler_lock

from segment_kernels.building.signatures import argument_types, configured
from segment_kernels.declarations import Variant
from segment_kernels.loader.entry import entry_module
from segment_kernels.loader.machine import target
from segment_kernels.loader.translating import translated

_NUMBA_RUNTIME = (
    "numba",
    "NRT",
    "_ZN",
    "__svml",
)  # prefixes of the functions that only importing Numba provides


def object_code(variant: Variant, name: str) -> tuple[bytes, bool]:
    """The code, and whether it can run in a process without Numba."""
    with global_compiler_lock, configured():
        kernel = translated(variant.function, argument_types(variant), False)
        module = llvm.parse_assembly(str(entry_module(kernel, name)))
        module.link_in(kernel.library._get_module_for_linking(), preserve=True)
        for defined in (*module.functions, *module.global_variables):
            if not defined.is_declaration and defined.name != name:
                defined.linkage = "internal"
        machine = target()
        _optimise(module, machine)
        code = bytes(machine.emit_object(module))
        return code, not any(f.is_declaration and f.name.startswith(_NUMBA_RUNTIME) for f in module.functions)


def _optimise(module: Any, machine: Any) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
