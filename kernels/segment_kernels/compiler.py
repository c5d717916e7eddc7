"""The ``@kernel`` decorator: one signature, read from the annotations, compiled on first use and cached.

Kernels release the GIL and never allocate, so callers thread them and own all memory.
"""

import functools
import importlib.util
import logging  # noqa: F401  (see register_at_fork below)
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from segment_kernels import cache
from segment_kernels.declarations import Axes, P, R, Routine, Variant, element_of

# The oldest and newest releases that the loader is known to work with. docs/architecture.md says how to add one.
TESTED = {"numba": ((0, 62), (0, 68)), "llvmlite": ((0, 45), (0, 50))}

_lock = threading.RLock()
_loading_seconds = 0.0
_compile_callbacks: list[Callable[[], None]] = []

if hasattr(os, "register_at_fork"):
    # A fork waits for the kernel in hand, or the child would inherit locks that no thread can release.
    # Numba logs as it compiles, so this must run before logging's own hook: hooks run in reverse order.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def loading_seconds() -> float:
    """Time that this process has spent compiling kernels or loading them from the cache."""
    return _loading_seconds


@contextmanager
def on_first_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Within the block, call this before the first kernel that is not in the cache gets compiled."""
    _compile_callbacks.append(callback)
    try:
        yield
    finally:
        if callback in _compile_callbacks:
            _compile_callbacks.remove(callback)


@functools.cache
def uses_plain_numba() -> bool:
    """Whether kernels run through ``numba.njit`` rather than through the loader."""
    is_asked_for = os.environ.get("SEGMENT_PLAIN_NUMBA", "") not in ("", "0")
    return is_asked_for or not all(first <= _release(name) <= last for name, (first, last) in TESTED.items())


class Kernel(Routine):
    """Each length of an ``Axes`` argument, and each dtype of an ``In1[Any]``-like one, makes a variant."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, is_inlined=False)
        self.annotations = [hint for name, hint in function.__annotations__.items() if name != "return"]
        self.varying = [
            place for place, hint in enumerate(self.annotations) if hint == Axes or element_of(hint) is Any
        ]
        # The source is read now, because an upgrade may change the files under a running process.
        self._source = cache.source_digest(Path(function.__code__.co_filename))
        self.variants: dict[tuple[Any, ...], Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        key = tuple([_length_or_dtype(arguments[place]) for place in self.varying])
        return (self.variants.get(key) or self.compiled(key))(*arguments)

    def compiled(self, key: tuple[Any, ...]) -> Any:
        global _loading_seconds
        with _lock:
            if key not in self.variants:
                started = time.perf_counter()
                self.variants[key] = _backend().load(self._variant(key), _announce_compile)
                _loading_seconds += time.perf_counter() - started
        return self.variants[key]

    def is_cached(self, key: tuple[Any, ...]) -> bool:
        with _lock:
            return bool(_backend().is_cached(self._variant(key)))

    def _variant(self, key: tuple[Any, ...]) -> Variant:
        return Variant(
            self.function, self.annotations, dict(zip(self.varying, key, strict=True)), self._source
        )


KERNELS: dict[str, Kernel] = {}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A function that Python or another kernel calls, with positional arguments."""
    made = KERNELS[f"{function.__module__}.{function.__name__}"] = Kernel(function)
    return cast(Callable[P, R], made)


def _length_or_dtype(argument: Any) -> Any:
    return len(argument) if type(argument) is tuple else argument.dtype


def _announce_compile() -> None:
    while _compile_callbacks:
        _compile_callbacks.pop()()


def _backend() -> ModuleType:
    """The module whose ``load`` and ``is_cached`` serve this process."""
    if uses_plain_numba():
        from segment_kernels.building import plain

        return plain
    from segment_kernels.loader import load_cached

    return load_cached


def _release(package: str) -> tuple[int, ...]:
    """The major and minor version, or () if unknown. Importing Numba or importlib.metadata would be slow."""
    spec = importlib.util.find_spec(package)
    if spec and spec.origin:
        with suppress(OSError):
            text = Path(spec.origin).with_name("_version.py").read_bytes()
            if found := re.search(rb"""version['"]?\s*[:=]\s*['"](\d+)\.(\d+)""", text):
                return tuple(map(int, found.groups()))
    return ()
