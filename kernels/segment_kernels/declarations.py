"""What kernels are written with: the annotations of their signatures, and the functions that they call."""

from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeVar, cast, get_args

import numpy as np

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


def element_of(hint: Any) -> Any:
    """The type of the elements in an array's annotation; None for any other annotation."""
    if hint in (Axes, int, float, bool):
        return None
    return get_args(get_args(get_args(hint)[0])[1])[0]


class Routine:
    """A function that kernels can call."""

    def __init__(self, function: Callable[..., Any], is_inlined: bool) -> None:
        self.function, self.is_inlined = cast(FunctionType, function), is_inlined


class Variant(NamedTuple):
    """A kernel for one set of argument types."""

    function: Callable[..., Any]
    hints: list[Any]  # the arguments' annotations
    choices: dict[int, Any]  # by an argument's place, the length or dtype that its annotation leaves open
    source_digest: bytes


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call; it is inlined into them."""
    return cast(Callable[P, R], Routine(function, is_inlined=True))


@dataclass(frozen=True)
class Intrinsic:
    """Stands for the instructions of this name in ``building/intrinsics.py``, which needs Numba."""

    name: str

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"only a kernel can call {self.name}")
