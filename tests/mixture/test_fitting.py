import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

import naive
from scenes import blobs
from segment import SegmentError, fit_model, fit_points, segment_image
from segment.base.settings import METHODS


def test_kmeans_matches_numpy_and_scikit_learn_from_the_same_start():
    points, _ = blobs(4, 3, 1500, spread=2)
    ours = fit_points(points, init=points[:4], method="kmeans", tol=0)
    peer = KMeans(4, init=points[:4], n_init=1, tol=0).fit(points)
    np.testing.assert_allclose(ours.means, naive.lloyd(points, points[:4]), atol=1e-5)
    np.testing.assert_allclose(ours.means, peer.cluster_centers_, atol=1e-5)
    assert ours.history[-1] == pytest.approx(peer.inertia_ / len(points), rel=1e-5)
    assert (ours.predict(points) == peer.labels_).all()


def test_kmeans_reseeds_empty_clusters():
    points, _ = blobs(3, 2)
    mixture = fit_points(points, init=[[0, 0], [500, 500], [500, 500], [-900, 0]], method="kmeans")
    assert np.bincount(mixture.predict(points), minlength=4).min() > 10


def test_the_mixture_starts_from_the_kmeans_clusters():
    points, _ = blobs(3, 2, spread=2)
    clusters = np.eye(3)[naive.nearest(points, naive.lloyd(points, points[:3]))]
    expected = naive.m_step(points, clusters)
    found = fit_points(points, init=points[:3], max_iter=1)
    for ours, theirs in zip((found.weights, found.means, found.covariances), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("method", ["gmm", "kmeans", "bayes"])
def test_weights_equal_repeated_rows(method):
    points, _ = blobs(3, 3, 400, spread=1.5)
    weights = np.random.default_rng(0).integers(0, 6, len(points))
    weighted = fit_points(points, 3, weights=weights, method=method)
    repeated = fit_points(np.repeat(points, weights, axis=0), 3, method=method)
    np.testing.assert_allclose(weighted.means, repeated.means, atol=1e-4)
    np.testing.assert_allclose(weighted.covariances, repeated.covariances, atol=1e-4)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("init", ["kmeans++", "random"])
def test_history_improves_and_ends_at_the_score_over_all_points(seed, init):
    points, _ = blobs(2 + seed, 1 + seed % 3, 6000, seed, spread=2)
    mixture = fit_points(points, 4, seed=seed, init=init, noise=seed * 0.4)
    truth = naive.posterior(points, mixture.weights, mixture.means, mixture.covariances)[1].mean()
    assert mixture.converged and (np.diff(mixture.history) >= 0).all()
    assert mixture.history[-1] == pytest.approx(truth, abs=1e-5)
    assert np.linalg.eigvalsh(mixture.covariances).min() >= (seed * 0.4) ** 2 * (1 - 1e-9)
    centres = fit_points(points, 4, seed=seed, init=init, method="kmeans")
    error = np.square(points - centres.means[naive.nearest(points, centres.means)]).sum(axis=1).mean()
    assert (np.diff(centres.history) <= 0).all()
    assert centres.history[-1] == pytest.approx(error, rel=1e-5)


def test_the_fit_is_to_every_pixel_and_as_good_as_scikit_learns(coffee):
    image = coffee[::2, ::2]
    rows = image.reshape(-1, 3).astype(float)
    mixture = fit_model(image, 5, space="rgb", noise=0.29, robust=False).mixture
    assert mixture.history[-1] == pytest.approx(mixture.score(rows), abs=1e-5)
    assert (
        mixture.score(rows)
        > GaussianMixture(5, reg_covar=1 / 12, random_state=0).fit(rows).score(rows) - 0.01
    )


def test_kmeans_probabilities_are_of_equal_spheres_and_peak_at_its_labels(coffee):
    result = segment_image(coffee[::4, ::4], 4, method="kmeans", space="rgb")
    mixture, rows = result.model.mixture, coffee[::4, ::4].reshape(-1, 3).astype(float)
    assert (mixture.weights == 0.25).all() and (
        mixture.covariances == mixture.covariances[0, 0, 0] * np.eye(3)
    ).all()
    expected = naive.posterior(rows, mixture.weights, mixture.means, mixture.covariances)[0]
    np.testing.assert_allclose(result.probabilities().reshape(-1, 4), expected, atol=1e-5)
    assert (result.labels.ravel() == naive.nearest(rows, mixture.means)).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1, 1e8), (1e9, 0)])
def test_points_may_have_any_scale_and_place(method, scale, offset):
    points, _ = blobs(3, 2, spread=0.3, seed=3)
    plain = fit_points(points, 3, method=method).predict(points)
    moved = points * scale + offset
    assert (fit_points(moved, 3, method=method).predict(moved) == plain).all()


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        ([], {}, "shape"),
        (np.zeros((5, 17)), {}, "16"),
        ([[0.0], [np.nan]], {}, "finite"),
        ([["a"]], {}, "numbers"),
        ([[0], [1]], {"weights": [1]}, "one for each point"),
        ([[0], [1]], {"weights": [1, -1]}, "0 or more"),
        ([[0], [1]], {"init": [[0, 1], [1, 1]]}, "dimensions"),
        ([[0], [1]], {"space": "lab"}, "no meaning"),
    ],
)
def test_bad_points_are_refused(points, options, cause):
    with pytest.raises(SegmentError, match=cause):
        fit_points(points, 2, **options)
