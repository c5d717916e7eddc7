import numpy as np
import pytest

from segment import fit_model, segment_image
from segment.base.workers import Workers


@pytest.fixture(scope="module")
def tile(coffee):
    tile = np.dstack([coffee, np.full(coffee.shape[:2], 255, np.uint8)])[:333, :401]
    tile[:9, :, 3], tile[9:20, :, :3] = 0, (0, 255, 255)
    return tile


@pytest.mark.parametrize("options", [{}, {"min_confidence": 0.9, "reject_unfamiliar": True}])
def test_a_large_image_is_labelled_like_its_parts(coffee, tile, options):
    model = fit_model(coffee, 7)
    small, large = (model.segment(image, **options) for image in (tile, np.tile(tile, (5, 5, 1))))
    assert (large.labels == np.tile(small.labels, (5, 5))).all() and large.unfamiliar == small.unfamiliar > 0


def test_so_are_its_probability_maps(coffee, tile):
    model = fit_model(coffee, 7)
    small, large = (
        np.array([made() for made in model.segment(image).posterior.grey_maps(range(7), Workers())])
        for image in (tile, np.tile(tile, (5, 5, 1)))
    )
    assert (large == np.tile(small, (1, 5, 5))).all()


def test_probabilities_from_a_table_of_colours_are_those_of_each_pixel(coffee):
    image = coffee.repeat(4, 0).repeat(4, 1)
    mask = np.random.default_rng(0).random(image.shape[:2]) < 0.9
    fitted = segment_image(image, mask=mask)
    assert np.array_equal(fitted.probabilities(), fitted.model.segment(image, mask=mask).probabilities())
