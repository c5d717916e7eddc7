import numpy as np
import pytest

from segment import Segmentation, fit_model, segment_frames, segment_image
from segment.base.workers import Workers


@pytest.fixture(scope="module")
def tile(coffee):
    tile = np.dstack([coffee, np.full(coffee.shape[:2], 255, np.uint8)])[:333, :401]
    tile[:9, :, 3], tile[9:20, :, :3] = 0, (0, 255, 255)
    return tile


@pytest.mark.parametrize("options", [{}, {"min_confidence": 0.9, "reject_unfamiliar": True}])
def test_a_large_image_is_labelled_like_its_parts(coffee, tile, options):
    model = fit_model(coffee, 7)
    small, large = (model.segment(image, threads=1, **options) for image in (tile, np.tile(tile, (5, 5, 1))))
    assert (large.labels == np.tile(small.labels, (5, 5))).all() and large.unfamiliar == small.unfamiliar > 0


def test_so_are_its_probability_maps(coffee, tile):
    model = fit_model(coffee, 7)
    small, large = (
        np.array([made() for made in model.segment(image).posterior.grey_maps(range(7), Workers())])
        for image in (tile, np.tile(tile, (5, 5, 1)))
    )
    assert (large == np.tile(small, (1, 5, 5))).all()


@pytest.mark.parametrize(
    "made", [Segmentation.probabilities, Segmentation.confidence, lambda of: of.probabilities(2)]
)
def test_probabilities_from_a_table_of_colours_are_those_of_each_pixel(coffee, tile, made):
    model = fit_model(coffee, 7)
    small, large = (made(model.segment(image, threads=1)) for image in (tile, tile.repeat(4, 0).repeat(4, 1)))
    assert np.array_equal(large, small.repeat(4, 0).repeat(4, 1))


def test_a_masked_fit_has_the_probabilities_of_its_model(coffee):
    image = coffee.repeat(4, 0).repeat(4, 1)
    mask = np.random.default_rng(0).random(image.shape[:2]) < 0.9
    fitted = segment_image(image, mask=mask)
    assert np.array_equal(fitted.probabilities(), fitted.model.segment(image, mask=mask).probabilities())


def test_a_large_frame_with_nothing_counted_has_no_probability(coffee):
    frames = [np.full((1200, 1600, 4), alpha, np.uint8) for alpha in (255, 0)]
    _, empty = segment_frames(frames, model=fit_model(coffee, 7), threads=1)
    assert (empty.labels == 255).all() and not empty.confidence().any() and not empty.probabilities().any()


@pytest.mark.parametrize(
    "rows", [np.arange(333), np.arange(2, 333, 3), np.array([7, 7, 8, 8]), np.array([0, 332])]
)
def test_a_grid_has_the_probabilities_of_its_pixels(coffee, tile, rows):
    result, columns = fit_model(coffee, 7).segment(tile), np.arange(1, 401, 9)
    expected = result.probabilities()[np.ix_(rows, columns)].transpose(2, 0, 1)
    np.testing.assert_array_equal(result.posterior.sampled(rows, columns), expected)


def test_the_tiniest_probabilities_do_not_depend_on_a_pixel_s_neighbours(coffee):
    model, order = fit_model(coffee, 40), np.random.default_rng(0).permutation(coffee.shape[1])
    in_order, shuffled = (model.segment(image).probabilities() for image in (coffee[:40], coffee[:40, order]))
    assert np.array_equal(in_order[:, order], shuffled)
