import numpy as np
import pytest

from segment_kernels.keys import paint_rows


@pytest.mark.parametrize("length", [1, 6, 16, 37])
@pytest.mark.parametrize("size", [1, 16, 100])
def test_rows_are_painted_as_by_indexing(length, size):
    random = np.random.default_rng(0)
    table, places = random.random((9 + 16, length), np.float32), random.integers(0, 9, 50, np.uint32)
    keys, rows = random.integers(0, 50, size, np.uint32), np.zeros((size + 16, length), np.float32)
    paint_rows(keys, places, table.ravel(), rows[:size].ravel())
    assert (rows[:size] == table[places[keys]]).all() and not rows[size:].any()
