"""The processor that kernels are compiled for, and their machine code as functions of this process."""

import ctypes
import functools
import os
from collections.abc import Callable
from typing import Any, cast

import llvmlite
import llvmlite.binding as llvm
import numpy as np

# Cached code can hold no address, so a function finds these in its ``self``.
CONSTANTS = {"array": np.ndarray, "error": TypeError, "none": None}
_FASTCALL = 0x80


class _Method(ctypes.Structure):
    """CPython's ``PyMethodDef``."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.POINTER(_Method), ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


@functools.cache
def description() -> tuple[str, str, str, str]:
    """llvmlite's version, the platform, and the processor's name and features."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if name else _own_features()
    return llvmlite.__version__, llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features


def target() -> Any:
    """LLVM's target machine, with the settings that Numba gives it."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    _, triple, name, features = description()
    relocation = "static" if triple.startswith("x86") else "pic" if triple.startswith("p") else "default"
    return llvm.Target.from_triple(triple).create_target_machine(name, features, 3, relocation, jit=True)


def load(code: bytes, name: str) -> Callable[..., Any]:
    """The function ``name`` of an object file, as a built-in function."""
    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    method = _forever(_Method(name.encode(), engine.get_function_address(name), _FASTCALL, None))
    return cast(Callable[..., Any], _new_function(method, tuple(CONSTANTS.values()), None))


def _own_features() -> str:
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on some systems
        return ""


@functools.cache
def _engine() -> Any:
    blank = llvm.parse_assembly("")
    blank.triple = llvm.get_process_triple()
    return _forever(llvm.create_mcjit_compiler(blank, target()))


def _forever(held: Any) -> Any:
    """Never freed, not even at exit, when a daemon thread may still be in a kernel."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(held))
    return held
