"""The ``@kernel`` decorator: one signature, read from the annotations, compiled on first use and cached.

Kernels release the GIL and never allocate, so callers thread them and own all memory.
"""

import functools
import re
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeVar, cast, get_args

import numba
import numpy as np
from llvmlite.binding import parse_assembly
from numba import types
from numba.core import caching, event

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T", bound=np.generic)


class Layout(NamedTuple):
    dimensions: int
    order: str
    readonly: bool


# C-contiguous arrays by number of dimensions. A kernel reads In and writes (or updates) Out.
In1 = Annotated[np.ndarray[Any, np.dtype[T]], Layout(1, "C", True)]
In2 = Annotated[np.ndarray[Any, np.dtype[T]], Layout(2, "C", True)]
In3 = Annotated[np.ndarray[Any, np.dtype[T]], Layout(3, "C", True)]
Out1 = Annotated[np.ndarray[Any, np.dtype[T]], Layout(1, "C", False)]
Out2 = Annotated[np.ndarray[Any, np.dtype[T]], Layout(2, "C", False)]
Out3 = Annotated[np.ndarray[Any, np.dtype[T]], Layout(3, "C", False)]
Strided2 = Annotated[np.ndarray[Any, np.dtype[T]], Layout(2, "A", True)]
Strided3 = Annotated[np.ndarray[Any, np.dtype[T]], Layout(3, "A", True)]

# ``tuple(range(channels))``. Numba knows a tuple's length when it compiles, so loops over channels unroll.
Axes = tuple[int, ...]

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_lock = threading.RLock()
_loading_seconds = 0.0


def loading_seconds() -> float:
    """Time that this process has spent compiling kernels or loading them from the cache."""
    return _loading_seconds


@contextmanager
def on_first_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Within the block, call this before the first kernel that is not in the cache gets compiled."""
    waiting = [callback]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            if waiting:
                waiting.pop()()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call; it is inlined into them."""
    return cast(Callable[P, R], numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


class Kernel:
    """Each length of an ``Axes`` argument, and each dtype of an ``In1[Any]``-like one, is a variant with
    cache files of its own: Numba's cache has no lock, so two signatures in one index can be mixed up.
    """

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.annotations = [hint for name, hint in function.__annotations__.items() if name != "return"]
        self.varying = [
            place for place, hint in enumerate(self.annotations) if hint == Axes or _element(hint) is Any
        ]
        self.variants: dict[tuple[Any, ...], Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        key = tuple([_variant(arguments[place]) for place in self.varying])
        return (self.variants.get(key) or self.compiled(key))(*arguments)

    def compiled(self, key: tuple[Any, ...]) -> Any:
        global _loading_seconds
        with _lock:
            if key not in self.variants:
                started, dispatcher = time.perf_counter(), _dispatcher(self.function, key)
                dispatcher.compile(self._signature(key))
                dispatcher.disable_compile()
                self.variants[key] = dispatcher
                _loading_seconds += time.perf_counter() - started
        return self.variants[key]

    def is_cached(self, key: tuple[Any, ...]) -> bool:
        dispatcher = _dispatcher(self.function, key)
        return dispatcher._cache.load_overload(self._signature(key), dispatcher.targetctx) is not None

    def _signature(self, key: tuple[Any, ...]) -> tuple[Any, ...]:
        chosen = dict(zip(self.varying, key, strict=True))
        return tuple(_numba_type(hint, chosen.get(place)) for place, hint in enumerate(self.annotations))


KERNELS: dict[str, Kernel] = {}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A function that Python calls, with positional arguments."""
    made = KERNELS[f"{function.__module__}.{function.__name__}"] = Kernel(cast(FunctionType, function))
    return cast(Callable[P, R], made)


def has_cache() -> bool:
    """Whether there is a writable folder for compiled kernels."""
    with suppress(RuntimeError):
        return bool(caching.FunctionCache(has_cache))
    return False


def _variant(argument: Any) -> Any:
    return len(argument) if type(argument) is tuple else argument.dtype


def _element(hint: Any) -> Any:
    if hint == Axes or hint in _SCALARS:
        return None
    return get_args(get_args(get_args(hint)[0])[1])[0]


def _numba_type(hint: Any, variant: Any) -> Any:
    if hint == Axes:
        return types.UniTuple(types.int64, variant)
    if hint in _SCALARS:
        return _SCALARS[hint]
    dtype = variant if _element(hint) is Any else np.dtype(_element(hint))
    return types.Array(numba.from_dtype(dtype), *get_args(hint)[1])


@functools.cache
def _source_checksum(path: Path) -> int:
    # Numba notices edits to a kernel's own file only, not to the helpers that it inlines.
    source = path.read_bytes()
    imported = re.findall(r"\nfrom segment_kernels\.(\w+)", source.decode())
    checksums = [_source_checksum(Path(__file__).with_name(f"{name}.py")) for name in imported]
    return zlib.crc32(source + repr(checksums).encode())


class _NamedFolder(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    def ensure_cache_path(self) -> None:
        pass


class _PackageFolder(caching.InTreeCacheLocator):  # type: ignore[misc]
    def ensure_cache_path(self) -> None:
        pass


class _ReadableCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba passes over a folder that it cannot write, such as one that was filled when an image was built."""

    class _impl_class(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (_NamedFolder, _PackageFolder)


class _QuickCache(caching.NullCache):  # type: ignore[misc]
    """Numba's cache, less the 0.1 to 0.3 s of readying its compiler, which cached kernels do not need.

    A file that is cut short or held by another process, or a full disk, loses the entry and not the kernel.
    """

    def __init__(self, function: FunctionType) -> None:
        self._function = function

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        for kind in (_ReadableCache, caching.FunctionCache):
            with suppress(Exception):
                if found := kind(self._function)._load_overload(signature, target_context):
                    return found
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Beside the machine code, Numba keeps all the bitcode for callers to inline. Kernels have none, and
        # reading it would be half of the time to load them, so only the names of their entry points are kept.
        names = compiled.fndesc.llvm_func_name, compiled.fndesc.llvm_cpython_wrapper_name
        compiled.library._shared_module = parse_assembly(
            "\n".join(f'@"{name}" = global i8 0' for name in names)
        )
        with suppress(Exception):
            cache = caching.FunctionCache(self._function)
            try:
                cache.save_overload(signature, compiled)
            except Exception:  # the index is damaged
                cache.flush()
                cache.save_overload(signature, compiled)


def _dispatcher(function: FunctionType, key: tuple[Any, ...]) -> Any:
    variant = FunctionType(function.__code__, function.__globals__)
    checksum = _source_checksum(Path(function.__code__.co_filename))
    variant.__qualname__ = "_".join(map(str, (function.__name__, *key, f"{checksum:x}")))
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(variant)
    dispatcher._cache = _QuickCache(variant)
    return dispatcher
