import numpy as np

from segment_kernels.keys import paint_rows


def test_rows_are_painted_as_by_indexing(length, size):
    random = np.random.default_rng(0)
    table, places = random.random((9 + 16, length), np.float32), random.integers(0, 9, 50, np.uint32)
    keys, rows = random.integers(0, 50, size, np.uint32), np.zeros((size + 16, length), np.float32)
    paint_rows(keys, places, table.ravel(), rows[:size].ravel())
    assert (rows[:size] == table[places[keys]]).all() and not rows[size:].any()
