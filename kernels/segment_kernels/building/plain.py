"""Kernels as ordinary ``numba.njit`` functions, in Numba's own cache."""

import functools
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
from numba import extending

from segment_kernels import cache
from segment_kernels.building import intrinsics
from segment_kernels.building.signatures import argument_types, configured
from segment_kernels.declarations import Intrinsic, Routine, Variant


def load(variant: Variant, before_compiling: Callable[[], None]) -> Callable[..., Any]:
    if not is_cached(variant):
        before_compiling()
    if folder := cache.writable_folder():
        try:
            return _dispatcher(variant, folder)
        except Exception:
            # A damaged file can raise anything. A fault in the kernel is raised again below.
            for path in _cached_files(variant):
                with suppress(OSError):
                    path.unlink()
            before_compiling()
    return _dispatcher(variant, None)


def is_cached(variant: Variant) -> bool:
    return bool(_cached_files(variant))


def _cached_files(variant: Variant) -> list[Path]:
    folder = cache.writable_folder()
    return list(folder.glob(f"*/*.{_name(variant)}*")) if folder else []


def _name(variant: Variant) -> str:
    processor = [os.environ.get(f"NUMBA_CPU_{name}") for name in ("NAME", "FEATURES")]
    return cache.name_of(variant, (numba.__version__, __file__, numba.config.BOUNDSCHECK, *processor))


def _dispatcher(variant: Variant, folder: Path | None) -> Callable[..., Any]:
    # Numba's own search for a writable folder goes through tempfile, which can hang on Windows.
    with configured(CACHE_DIR=str(folder or "")):
        function = _with_jitable_globals(variant.function)
        # Numba names its files after this. By itself it notices neither an edited helper nor bounds checks.
        function.__qualname__ = _name(variant)
        jit = numba.njit([argument_types(variant)], nogil=True, error_model="numpy", cache=bool(folder))
        return cast(Callable[..., Any], jit(function))


def _with_jitable_globals(function: Callable[..., Any]) -> FunctionType:
    """A copy of the function that calls Numba's counterpart of each helper, kernel and intrinsic."""
    called = {
        name: _jitable(value)
        for name in function.__code__.co_names
        if isinstance(value := function.__globals__.get(name), Routine | Intrinsic)
    }
    return FunctionType(
        function.__code__, function.__globals__ | called, None, function.__defaults__, function.__closure__
    )


@functools.cache
def _jitable(called: Routine | Intrinsic) -> Any:
    if isinstance(called, Intrinsic):
        unchecked = getattr(intrinsics, called.name)
        if not numba.config.BOUNDSCHECK:
            return unchecked
        from segment_kernels.building.bounds import CHECKED

        return CHECKED.get(called.name, unchecked)
    register = extending.register_jitable(error_model="numpy", forceinline=called.is_inlined)
    return register(_with_jitable_globals(called.function))
