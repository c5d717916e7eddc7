"""The ``@kernel`` decorator: one signature, read from the annotations, compiled on first use and cached.

Kernels release the GIL and never allocate, so callers thread them and own all memory.
"""

import logging  # noqa: F401  (see register_at_fork below)
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from segment_kernels import cache, machine
from segment_kernels.declarations import Axes, P, R, Routine, element_of

_lock = threading.RLock()
_loading_seconds = 0.0
_awaiting_a_compile: list[Callable[[], None]] = []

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
    _awaiting_a_compile.append(callback)
    try:
        yield
    finally:
        if callback in _awaiting_a_compile:
            _awaiting_a_compile.remove(callback)


class Kernel(Routine):
    """Each length of an ``Axes`` argument, and each dtype of an ``In1[Any]``-like one, makes a variant."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, is_inlined=False)
        self.annotations = [hint for name, hint in function.__annotations__.items() if name != "return"]
        self.varying = [
            place for place, hint in enumerate(self.annotations) if hint == Axes or element_of(hint) is Any
        ]
        # Now, because an upgrade may change the files under a running process.
        self._source = cache.source_digest(Path(function.__code__.co_filename))
        self.variants: dict[tuple[Any, ...], Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        key = tuple([_variant(arguments[place]) for place in self.varying])
        return (self.variants.get(key) or self.compiled(key))(*arguments)

    def compiled(self, key: tuple[Any, ...]) -> Any:
        global _loading_seconds
        with _lock:
            if key not in self.variants:
                started, name = time.perf_counter(), self._name(key)
                self.variants[key] = machine.load(cache.read(name) or self._compile(key, name), name)
                _loading_seconds += time.perf_counter() - started
        return self.variants[key]

    def is_cached(self, key: tuple[Any, ...]) -> bool:
        return cache.read(self._name(key)) is not None

    def _name(self, key: tuple[Any, ...]) -> str:
        return cache.name_of(self.function.__name__, self._source, key)

    def _compile(self, key: tuple[Any, ...], name: str) -> bytes:
        while _awaiting_a_compile:
            _awaiting_a_compile.pop()()
        from segment_kernels.building.linking import object_code

        variants = dict(zip(self.varying, key, strict=True))
        code, stands_alone = object_code(self.function, self.annotations, variants, name)
        if stands_alone:
            cache.write(name, code)
        return code


KERNELS: dict[str, Kernel] = {}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A function that Python or another kernel calls, with positional arguments."""
    made = KERNELS[f"{function.__module__}.{function.__name__}"] = Kernel(function)
    return cast(Callable[P, R], made)


def _variant(argument: Any) -> Any:
    return len(argument) if type(argument) is tuple else argument.dtype
