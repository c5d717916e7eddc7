"""The bounds checks really fire. ``.ci/run`` turns them on."""

import os

import numpy as np
import pytest

from segment_kernels.compiler import kernel, uses_plain_numba
from segment_kernels.declarations import Out2, helper
from segment_kernels.lanes import (
    WIDTH,
    doubles_in,
    floats_in,
    lanes_in,
    load,
    splat,
    stack_doubles,
    store,
    total,
)

pytestmark = pytest.mark.skipif(
    not uses_plain_numba() or os.environ.get("NUMBA_BOUNDSCHECK") != "1",
    reason="needs SEGMENT_PLAIN_NUMBA=1 and NUMBA_BOUNDSCHECK=1",
)


@helper
def element(rows, at):
    return rows[0, at]


@kernel
def touch(way: int, rows: Out2[np.float32], at: int) -> float:
    stack = stack_doubles(5)
    if way == 0:
        return element(rows, at)
    if way == 1:
        return total(load(rows, (0, at)))
    if way == 2:
        store(rows, (at, 0), splat(0.0))
    if way == 3:
        lanes_in(rows, 1)[at] = splat(0.0)
    if way == 4:
        return floats_in(rows, 1)[at]
    if way == 5:
        return doubles_in(rows, 1)[at]
    if way == 6:
        stack[at] = 0
    return 0.0


@pytest.mark.parametrize("way, last", list(enumerate([WIDTH - 1, 0, 3, 1, 2 * WIDTH - 1, WIDTH - 1, 4])))
def test_the_last_index_passes_and_the_next_raises(way, last):
    rows = np.zeros((4, WIDTH), np.float32)
    assert touch(way, rows, last) == 0
    for outside in (last + 1, -WIDTH - 1):
        with pytest.raises(IndexError):
            touch(way, rows, outside)
