import numpy as np
import pytest

from segment_kernels.hdr import hdr_to_srgb


@pytest.mark.parametrize(("gain", "power"), [(1.0, 0.0), (4.9, 0.2)])
@pytest.mark.parametrize("size", [1, 64, 1001])
def test_the_conversion_agrees_with_numpy(gain, power, size):
    levels = np.random.default_rng(0).integers(0, 1024, (size, 3), np.uint16)
    levels[1:3] = 0
    to_light, to_srgb = np.linspace(0, 1.1, 1024, dtype=np.float32) ** 3, np.arange(4096, dtype=np.uint16)
    matrix = np.float32([[1.66, -0.59, -0.07], [-0.12, 1.13, -0.01], [-0.02, -0.1, 1.12]])
    scratch, found = (np.zeros((3, 32), np.float32), np.empty((3, 32), np.int32)), np.empty_like(levels)
    hdr_to_srgb(levels.ravel(), to_light, gain, power, matrix, to_srgb, *scratch, found.ravel())
    light = to_light[levels].astype(float)
    light *= gain * (light @ [0.2627, 0.678, 0.0593])[:, None] ** power
    np.testing.assert_allclose(found, (light.clip(max=1) @ matrix.T).clip(0, 1) * 4095, atol=0.51)
