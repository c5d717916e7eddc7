"""Intrinsics that check their indices, for plain Numba under ``NUMBA_BOUNDSCHECK=1``.

Numba checks only what it indexes itself, which leaves out vectors and scratch space.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba import extending, types

from segment_kernels.building import intrinsics
from segment_kernels.lanes import WIDTH

CHECKED: dict[str, Any] = {}


def _checked(function: Callable[..., Any]) -> Any:
    """Stand in for the intrinsic of the same name."""
    CHECKED[function.__name__] = extending.register_jitable(forceinline=True)(function)
    return function


def _overload(function: Any) -> Callable[[Any], Any]:
    """Numba's ``overload``, with a type that mypy accepts."""
    return cast(Callable[[Any], Any], extending.overload(function, strict=False))


def _check(array: Any, index: Any, count: int) -> None:
    """Raise unless ``count`` elements from the index on lie along the array's last axis."""


@_overload(_check)
def _check_for(array: Any, index: Any, count: Any) -> Any:
    def check_place(array: Any, index: Any, count: int) -> None:
        if index < 0 or index + count > array.shape[-1]:
            raise IndexError("vector is out of bounds")

    def check_row(array: Any, index: Any, count: int) -> None:
        if index[0] < 0:
            raise IndexError("vector is out of bounds")
        _check(array[index[0]], index[1:], count)

    if not isinstance(index, types.BaseTuple):
        return check_place
    return check_row if len(index) > 1 else lambda array, index, count: _check(array, index[0], count)


@_checked
def load(array: Any, index: Any) -> Any:
    _check(array, index, WIDTH)
    return intrinsics.load(array, index)


@_checked
def store(array: Any, index: Any, value: Any) -> None:
    _check(array, index, WIDTH)
    intrinsics.store(array, index, value)


@_checked
def nonzero_bytes(array: Any, index: Any) -> Any:
    _check(array, index, 64)
    return intrinsics.nonzero_bytes(array, index)


@_checked
def add_products(axes: Any, rows: Any, row: int, weight: float, values: Any) -> None:
    _check(rows, (row, 0), (len(axes) + 1) * (len(axes) + 2) // 2)
    intrinsics.add_products(axes, rows, row, weight, values.pointer)


class _ScratchType(types.Type):  # type: ignore[misc]
    """A pointer that knows how many elements it may reach."""

    def __init__(self, pointer: Any) -> None:
        self.pointer = pointer
        super().__init__(f"Scratch({pointer})")


@extending.register_model(_ScratchType)
class _ScratchModel(extending.models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _ScratchType) -> None:
        super().__init__(manager, kind, [("pointer", kind.pointer), ("length", types.intp)])


extending.make_attribute_wrapper(_ScratchType, "pointer", "pointer")
extending.make_attribute_wrapper(_ScratchType, "length", "length")


@intrinsics.intrinsic
def _scratch(typing: Any, pointer: Any, length: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        return builder.insert_value(builder.insert_value(blank, arguments[0], 0), arguments[1], 1)

    return _ScratchType(pointer)(pointer, types.intp), emit


@_overload(operator.getitem)
def _getitem_for(scratch: Any, index: Any) -> Any:
    def getitem(scratch: Any, index: int) -> Any:
        if not 0 <= index < scratch.length:
            raise IndexError("scratch index is out of bounds")
        return scratch.pointer[index]

    return getitem if isinstance(scratch, _ScratchType) else None


@_overload(operator.setitem)
def _setitem_for(scratch: Any, index: Any, value: Any) -> Any:
    def setitem(scratch: Any, index: int, value: Any) -> None:
        if not 0 <= index < scratch.length:
            raise IndexError("scratch index is out of bounds")
        scratch.pointer[index] = value

    return setitem if isinstance(scratch, _ScratchType) else None


@_checked
def lanes_in(room: Any, row: int) -> Any:
    return _scratch(intrinsics.lanes_in(room, row), len(room) - 1 - row)  # aligning can cost a row


@_checked
def floats_in(room: Any, row: int) -> Any:
    return _scratch(intrinsics.floats_in(room, row), (len(room) - 1 - row) * WIDTH)


@_checked
def doubles_in(room: Any, row: int) -> Any:
    return _scratch(intrinsics.doubles_in(room, row), (len(room) - 1 - row) * WIDTH // 2)


def _on_stack(allocate: Callable[..., Any]) -> Any:
    """Stack space must be taken in the caller's own frame, so this is inlined before it is compiled."""
    return numba.njit(inline="always")(lambda count: _scratch(allocate(count), count))


CHECKED |= {
    name: _on_stack(getattr(intrinsics, name)) for name in ("stack_lanes", "stack_floats", "stack_doubles")
}
