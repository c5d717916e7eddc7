import sys
import threading
from typing import Any
from unittest.mock import Mock

import numpy as np
import pytest

from segment import segment_image
from segment_kernels.compiler import kernel, uses_plain_numba
from segment_kernels.declarations import Axes, In1, Out1, Out2, Strided2


@kernel
def copy(source: Strided2[np.int64], target: Out2[np.int64], step: int) -> None:
    for y in range(0, len(source), step):
        for x in range(source.shape[1]):
            target[y, x] = source[y, x]


@kernel
def echo(axes: Axes, values: In1[Any], whole: int, real: float, flag: bool) -> tuple[int, float, float, bool]:
    return whole + axes[-1], real, values[-1] / 2, not flag


@kernel
def wait_for_answer(flags: Out1[np.int64], first: int, second: int) -> bool:
    """Raise one flag and watch the other. The two places are arguments, so LLVM must read memory each time."""
    for turn in range(1, 1 << 33):
        flags[first + (turn & 1)] = turn
        if flags[second]:
            return True
    return False


def unaligned(array):
    return np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def square(dtype=np.int64):
    return np.arange(9, dtype=dtype).reshape(3, 3)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "source",
    [square().T, square()[::-1], read_only(square()), square(np.longlong), np.broadcast_to(7, (3, 3))],
)
def test_arrays_of_any_strides_are_read(source):
    target = np.zeros((3, 3), np.int64)
    assert copy(source, target, 1) is None and (target == source).all()


@pytest.mark.parametrize(
    "target",
    [
        square(np.float64),
        square(np.uint64),
        square(np.dtype(np.int64).newbyteorder()),
        square().T,
        square().ravel(),
        square().tolist(),
        read_only(square()),
        None,
        Mock(np.ndarray),  # which isinstance would believe
    ],
)
def test_an_array_of_another_kind_is_refused(target):
    with pytest.raises(TypeError, match=None if uses_plain_numba() else "for target"):
        copy(square(), target, 1)


@pytest.mark.skipif(uses_plain_numba(), reason="Numba's own dispatcher casts numbers")
@pytest.mark.parametrize("rest", [(), (1, 1), (1.5,), ("1",), (1 << 70,), (0,)])
def test_wrong_numbers_are_refused(rest):
    with pytest.raises(TypeError):
        copy(square(), square(), *rest)


def test_numbers_pass_both_ways():
    assert echo((0, 1, 2), np.array([5], np.uint8), -(1 << 40), 0.1, True) == (2 - (1 << 40), 0.1, 2.5, False)
    found = echo((0,), np.array([-3], np.float32), np.uint8(9), 2, np.False_)
    assert found == (9, 2, -1.5, True) and list(map(type, found)) == [int, float, float, bool]


def test_python_runs_while_a_kernel_does():
    flags, answers = np.zeros(3, np.int64), []
    thread = threading.Thread(target=lambda: answers.append(wait_for_answer(flags, 0, 2)))
    thread.start()
    while thread.is_alive() and not flags[0]:
        thread.join(0.001)
    flags[2] = 1
    thread.join()
    assert answers == [True]


def test_calls_leak_no_references():
    source, target = square(), square()
    copy(source, target, 1)
    before = [sys.getrefcount(each) for each in (source, target, None, np.ndarray)]
    for _ in range(10_000):
        copy(source, target, 1)
    after = [sys.getrefcount(each) for each in (source, target, None, np.ndarray)]
    np.testing.assert_allclose(after, before, atol=100)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_an_image_behind_a_header_of_odd_length(dtype):
    image = (np.random.default_rng(0).random((64, 64, 3)) * (65535 if dtype == np.uint16 else 1)).astype(
        dtype
    )
    assert (segment_image(unaligned(image), 3).labels == segment_image(image, 3).labels).all()
