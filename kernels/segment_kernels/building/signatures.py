"""Numba's types for a kernel's arguments, and its settings while one compiles."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, get_args

import numba
import numpy as np
from numba import types

from segment_kernels.declarations import Axes, Variant, element_of

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


def argument_types(variant: Variant) -> tuple[Any, ...]:
    return tuple(_numba_type(hint, variant.choices.get(place)) for place, hint in enumerate(variant.hints))


@contextmanager
def configured(**settings: Any) -> Iterator[None]:
    """Change ``numba.config`` within the block, and turn the JIT on: lanes exist only in compiled form."""
    with ExitStack() as stack:
        for name, value in {"DISABLE_JIT": 0, **settings}.items():
            stack.callback(setattr, numba.config, name, getattr(numba.config, name))
            setattr(numba.config, name, value)
        yield


def _numba_type(hint: Any, choice: Any) -> Any:
    if hint == Axes:
        return types.UniTuple(types.int64, choice)
    if hint in _SCALARS:
        return _SCALARS[hint]
    dtype = choice if element_of(hint) is Any else np.dtype(element_of(hint))
    return types.Array(numba.from_dtype(dtype), *get_args(hint)[1])
