import numpy as np
import pytest
from scipy.signal import correlate

from segment import cut_out
from segment.matting.review import _convolved, _correction, _layers


@pytest.mark.parametrize("side", [1, 3])
@pytest.mark.parametrize("shape", [(1, 1), (90, 1), (2, 200), (23, 37)])
def test_a_layer_is_a_rectified_correlation(side: int, shape: tuple[int, int]) -> None:
    random = np.random.default_rng(0)
    planes = random.standard_normal((5, *shape), np.float32)
    weights = random.standard_normal((8, 5 * side * side + 1), np.float32)
    framed = np.pad(planes, ((0, 0), (side // 2,) * 2, (side // 2,) * 2))
    sums = [correlate(framed, row[:-1].reshape(5, side, side), "valid")[0] + row[-1] for row in weights]
    np.testing.assert_allclose(_convolved(planes, weights, side), np.maximum(sums, 0), atol=1e-4)


def test_the_correction_moves_with_the_picture() -> None:
    features = np.zeros((_layers()[0].shape[1] - 1, 300, 300), np.float32)
    features[:, 130:150, 130:150] = np.random.default_rng(0).standard_normal((len(features), 20, 20))
    here, there = _correction(features), _correction(np.roll(features, (16, 32), (1, 2)))
    assert here[130:150, 130:150].std() > 0.01
    np.testing.assert_allclose(here[120:160, 120:160], there[136:176, 152:192], atol=1e-4)


def test_the_review_does_not_depend_on_which_class_comes_first(coffee: np.ndarray) -> None:
    marks = np.zeros(coffee.shape[:2], np.uint8)
    marks[20:380, [30, 560]] = 1
    marks[50:360, 290] = marks[220, 110:450] = 2
    swapped = np.array([0, 2, 1], np.uint8)[marks]
    assert (cut_out(coffee, marks).labels == cut_out(coffee, swapped).labels).mean() < 1e-3
