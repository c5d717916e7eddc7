import numpy as np
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from scenes import blobs
from segment import fit_points, segment_image
from segment.mixture.spectral import laplacian_spectrum

SHAPES = {
    "moons": lambda size: make_moons(size, noise=0.06, random_state=0),
    "rings": lambda size: make_circles(size, noise=0.05, factor=0.5, random_state=0),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [400, 10_000])
@pytest.mark.parametrize("k", [2, "auto"])
def test_spectral_separates_what_kmeans_cannot(shape, size, k):
    points, truth = SHAPES[shape](size)
    assert adjusted_rand_score(truth, fit_points(points, k, method="spectral").predict(points)) >= 0.99
    assert adjusted_rand_score(truth, fit_points(points, 2, method="kmeans").predict(points)) < 0.4


def test_colours_on_interleaved_arcs():
    points, truth = SHAPES["moons"](10_000)
    image = (
        np.column_stack([100 + 50 * points, np.full(10_000, 120)])
        .round()
        .astype(np.uint8)
        .reshape(100, 100, 3)
    )
    result = segment_image(image, 2, method="spectral")
    assert adjusted_rand_score(truth, result.labels.ravel()) >= 0.99
    assert (result.probabilities().argmax(axis=2) == result.labels).all()
    assert adjusted_rand_score(truth, segment_image(image, 2, method="kmeans").labels.ravel()) < 0.6


def test_more_classes_than_the_kernels_have_dimensions():
    truth = np.arange(2500) % 25
    points = np.column_stack(divmod(truth, 5)) + np.random.default_rng(0).normal(0, 0.05, (2500, 2))
    assert adjusted_rand_score(truth, fit_points(points, 25, method="spectral").predict(points)) == 1


def test_the_spectrum_is_that_of_the_repeated_points():
    centres, counts = blobs(2, 2, 30)[0], np.arange(30) % 3 + 1
    squares = np.square(centres[:, None] - centres).sum(axis=2)
    scales = np.sqrt(np.sort(squares)[:, 3])
    repeated = np.repeat(np.arange(30), counts)
    affinity = np.exp(-squares / np.outer(scales, scales))[np.ix_(repeated, repeated)]
    degrees = affinity.sum(axis=1)
    expected = np.linalg.eigvalsh(np.eye(len(repeated)) - affinity / np.sqrt(np.outer(degrees, degrees)))
    np.testing.assert_allclose(laplacian_spectrum(centres, counts, 3)[0][:8], expected[:8], atol=1e-9)
