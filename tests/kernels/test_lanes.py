import numpy as np
import pytest

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, Out2
from segment_kernels.elementary import cbrt, exp2, log2
from segment_kernels.lanes import WIDTH, load, store, total


@kernel
def evaluate(values: In1[np.float32], results: Out2[np.float32]) -> float:
    added = 0.0
    for i in range(0, len(values), WIDTH):
        x = load(values, i)
        store(results, (0, i), exp2(0.0 - x))
        store(results, (1, i), log2(x))
        store(results, (2, i), cbrt(x))
        added += total(x)
    return added


def test_elementary_functions_match_numpy():
    values = np.geomspace(1e-3, 60, 4096, dtype=np.float32)
    results = np.empty((3, len(values)), np.float32)
    added, exact = evaluate(values, results), values.astype(float)
    np.testing.assert_allclose(results[0], np.exp2(-exact), rtol=5e-7)
    np.testing.assert_allclose(results[1], np.log2(exact), rtol=2e-7, atol=3e-7)
    np.testing.assert_allclose(results[2], np.cbrt(exact), rtol=6e-7)
    assert added == pytest.approx(exact.sum(), rel=1e-14)
