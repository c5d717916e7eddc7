import numpy as np
import pytest

from segment.base.journal import Journal
from segment.base.settings import Reading
from segment.base.workers import Workers
from segment.model.grid.reduced import reduce_pixels, shape_within
from segment.run.sources.loading import load_pixels


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(23, 37), (7, 10), (1, 1), (22, 5)])
def test_cells_are_the_means_of_their_counted_pixels(dtype: type, shape: tuple[int, int]) -> None:
    random = np.random.default_rng(0)
    white = np.iinfo(dtype).max
    image, mask = random.integers(0, white, (23, 37, 3), dtype), random.random((23, 37)) > 0.3
    mask[:9, :15] = False
    reduced = reduce_pixels(load_pixels(image, Reading(), Workers(1), Journal(), mask), shape, Workers())

    def means(plane: np.ndarray) -> np.ndarray:
        stretched = plane.repeat(shape[0], axis=0).repeat(shape[1], axis=1)
        return stretched.reshape(shape[0], 23, shape[1], 37).mean(axis=(1, 3))

    assert np.array_equal(reduced.counted, means(mask) > 0)
    np.testing.assert_allclose(reduced.coverage, means(mask), atol=1e-6)
    for channel, plane in enumerate(reduced.planes):
        expected = means(image[..., channel] * (255 / white) * mask) / np.maximum(means(mask), 1e-9)
        np.testing.assert_allclose(plane, expected, atol=1e-2)


def test_shapes_shrink_in_proportion_and_never_grow() -> None:
    assert shape_within((3000, 4000), 120_000) == (300, 400)
    assert shape_within((30, 40), 120_000) == (30, 40)
    assert shape_within((1, 1_000_000), 100) == (1, 100)
