import numpy as np
import pytest
from scipy import ndimage

from segment.base.journal import Journal
from segment.base.settings import Reading
from segment.base.workers import Workers
from segment.model.learning.network import blank_inputs
from segment.model.learning.pyramid import ALIGNMENT, REACH, SQUARE, FeaturePyramid, feature_kinds
from segment.model.learning.resampling import enlarge
from segment.run.sources.loading import load_pixels


def surroundings_of(image, space="bands", mask=None):
    pixels = load_pixels(image, Reading(as_stored=space == "bands"), Workers(), Journal(), mask)
    return FeaturePyramid(pixels, space, Workers())


def halved(plane):
    for axis in (0, 1):
        plane = ndimage.correlate1d(plane, np.array([1, 3, 3, 1]) / 8, axis, mode="nearest", origin=-1)
    return plane[::2, ::2]


@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (131, 257)])
def test_the_levels_are_those_of_plain_filters(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    levels, first = surroundings_of(image).levels, halved(image.astype(float))
    second = halved(first)
    assert np.allclose(levels[2][0], second, atol=1e-3)
    contrast = np.abs(first - ndimage.correlate(first, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest"))
    assert np.allclose(levels[2][2], np.log(halved(contrast) + second / 1000 + 0.0255), atol=1e-3)


def test_lines_agree_in_direction_and_noise_does_not():
    row = feature_kinds(1).index("direction")
    lines = np.sin(np.add.outer(np.arange(128), np.arange(128)) / 2) * 100 + 128
    noise = np.random.default_rng(0).integers(0, 256, (128, 128))
    middle = np.arange(40, 90)
    found = [
        surroundings_of(image.astype(np.uint8)).at(middle, middle)[row].mean() for image in (lines, noise)
    ]
    assert found[0] > 0.95 and found[1] < 0.35


@pytest.mark.parametrize("factor", [2, 4, 32])
def test_enlarging_is_bilinear_for_any_span(factor):
    small, width = np.random.default_rng(0).random((2, 5, 7), np.float32), 7 * factor - 1
    span = slice(3, 5 * factor * width - 2)
    places = (np.array(np.divmod(np.arange(span.start, span.stop), width)) + 0.5) / factor - 0.5
    planes = blank_inputs(2, span.stop)
    enlarge(small, factor, width, span, planes)
    expected = [ndimage.map_coordinates(plane, places, order=1, mode="nearest") for plane in small]
    assert np.allclose(planes[:2, : places.shape[1]], expected, atol=1e-6)


def test_uncounted_pixels_leave_no_trace(coffee):
    mask = np.random.default_rng(0).random(coffee.shape[:2]) < 0.7
    mask[100:390, 50:400] = False
    other = np.where(mask[..., None], coffee, 255 - coffee)
    first, second = (
        surroundings_of(image, "lab", mask).at(*np.divmod(np.flatnonzero(mask), 600))
        for image in (coffee, other)
    )
    assert np.isfinite(first).all() and (first == second).all()


def test_an_aligned_part_has_the_features_of_the_whole():
    image = np.random.default_rng(0).integers(0, 256, (40, 1500, 3), np.uint8)
    whole = surroundings_of(image, "lab")
    for stop in (1400, 1409, 1344):
        part = surroundings_of(image[:, ALIGNMENT:stop], "lab")
        xs = np.arange(ALIGNMENT + REACH - SQUARE, stop - REACH + SQUARE)
        assert (part.at(xs % 40, xs - ALIGNMENT) == whole.at(xs % 40, xs)).all()
