import numpy as np
import pytest
from skimage.measure import label as connected

from segment import segment_image
from segment.base.workers import Workers
from segment.measure.specks import absorb_specks


def areas_of(labels: np.ndarray) -> np.ndarray:
    patches = connected(labels, background=-1, connectivity=1)
    return np.bincount(patches.ravel())[patches]


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (90, 1), (41, 67)])
@pytest.mark.parametrize(("classes", "min_area"), [(2, 2), (3, 9), (200, 30), (4, 10**12)])
@pytest.mark.parametrize("hidden", [0, 0.4])
def test_only_isolated_specks_remain(
    shape: tuple[int, int], classes: int, min_area: int, hidden: float
) -> None:
    random = np.random.default_rng(1)
    before = random.integers(0, classes, shape, np.uint8)
    before[random.random(shape) < hidden] = 255
    after, counted = absorb_specks(before, min_area, Workers()), before != 255
    kept = ~counted | (areas_of(before) >= min_area)
    assert np.array_equal(after[kept], before[kept])
    assert np.array_equal(after != 255, counted)
    specks = counted & (areas_of(after) < min_area)
    assert np.array_equal(areas_of(after)[specks], areas_of(counted.astype(int))[specks])


def test_a_speck_joins_the_neighbour_that_surrounds_most_of_it() -> None:
    labels = np.zeros((20, 40), np.uint8)
    labels[:, 30:] = 1
    expected = labels.copy()
    labels[5:8, 30:33] = 2
    assert np.array_equal(absorb_specks(labels, 10, Workers()), expected)
    assert np.array_equal(absorb_specks(labels, 9, Workers()), labels)


def test_the_option_changes_labels_and_counts() -> None:
    image = np.zeros((30, 30), np.uint8)
    image[:10], image[20:22, 20:22] = 255, 255
    assert [c.pixels for c in segment_image(image, 2, min_area=5).classes] == [600, 300]
