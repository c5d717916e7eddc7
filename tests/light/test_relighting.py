import numpy as np
import pytest

from scenes import under_light
from segment.base.workers import Workers
from segment.io.arrays import pixels_from_array
from segment.light.relighting import relit
from segment.light.sampling import SAMPLE_SIZE, joined, sample_of, sample_part

WORKERS = Workers(2)


def pixels_of(array, *masks):
    return pixels_from_array(array, False, False, WORKERS, masks)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("is_deep", [False, True])
def test_relit_pixels_follow_the_formula(seed, is_deep):
    rng = np.random.default_rng(seed)
    image, stops, mask = (
        rng.integers(0, 255, (30, 41, 3), np.uint8),
        rng.normal(0, 1, 3),
        rng.random((30, 41)) > 0.3,
    )
    changed = relit(pixels_of(image / 255 + 1e-5 if is_deep else image, mask), stops, WORKERS)
    expected = under_light(image, stops, np.float32(255))
    np.testing.assert_allclose(changed.rgb(WORKERS)[mask], expected[mask], atol=0.53)
    assert np.array_equal(changed.counted(), mask)


def test_a_clipped_channel_is_darkened_less():
    row = relit(pixels_of(np.array([[254, 255]], np.uint8)), np.full(3, -1.0), WORKERS).rgb(WORKERS)[0, :, 0]
    assert row[0] == 187 and 210 < row[1] < 255


@pytest.mark.parametrize("stops", [(1, 0.2, -0.6), (-0.3, -1, -2)])
def test_burnt_out_white_stays_neutral(stops):
    white = pixels_of(np.full((1, 1, 3), 255, np.uint8))
    assert np.ptp(relit(white, np.array(stops), WORKERS).rgb(WORKERS)) == 0


@pytest.mark.parametrize("counted", [1, 0.1])
def test_tiles_give_the_sample_of_the_whole(coffee, counted):
    mask = np.random.default_rng(0).random((400, 600)) < counted
    corners = [(top, left) for top in range(0, 400, 133) for left in range(0, 600, 250)]
    tiles = [np.s_[top : top + 133, left : left + 250] for top, left in corners]
    parts = [
        sample_part(pixels_of(coffee[tile], mask[tile]), corner, (400, 600))
        for tile, corner in zip(tiles, corners, strict=True)
    ]
    whole = sample_of(pixels_of(coffee, mask))
    assert whole.shape == (3, SAMPLE_SIZE) and np.array_equal(joined(parts[::-1]), whole)
    np.testing.assert_allclose(whole.mean(axis=1), coffee.mean(axis=(0, 1)), atol=3)
