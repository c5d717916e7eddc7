"""Kernels as cached object files."""

from collections.abc import Callable
from typing import Any

from segment_kernels import cache
from segment_kernels.declarations import Variant
from segment_kernels.loader import machine


def load(variant: Variant, before_compiling: Callable[[], None]) -> Callable[..., Any]:
    name = cache.name_of(variant, machine.description())
    if (code := cache.read(name)) is None:
        before_compiling()
        from segment_kernels.loader.linking import object_code

        code, stands_alone = object_code(variant, name)
        if stands_alone:
            cache.write(name, code)
    return machine.load(code, name)


def is_cached(variant: Variant) -> bool:
    return cache.read(cache.name_of(variant, machine.description())) is not None
