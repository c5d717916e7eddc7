import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

import naive
from scenes import blobs
from segment.base.planes import Points
from segment.mixture.ascent import Ascent, moments_of
from segment.mixture.cells import CellGrid, cell_points


def run(points, start, steps, shape="full", noise=1e-6):
    weighted = Points.from_rows(points, np.ones(len(points)))
    return Ascent(shape, noise).run(weighted, moments_of(*start), -np.inf, steps + 1)


def start_at(centres, variance=1.0):
    k, channels = centres.shape
    return np.full(k, 1 / k), centres + 0.5, np.tile(variance * np.eye(channels), (k, 1, 1))


@pytest.mark.parametrize("channels", [1, 2, 3, 16])
@pytest.mark.parametrize("shape", ["full", "diag", "spherical"])
@pytest.mark.parametrize("noise", [1e-6, 0.9])
def test_em_matches_numpy(channels, shape, noise):
    points, centres = blobs(3, channels, 1203)
    expected = start_at(centres)
    found = run(points, expected, 5, shape, noise)
    for _ in range(5):
        expected = naive.m_step(points, naive.posterior(points, *expected)[0], shape, noise)
    for ours, theirs in zip(found[:3], expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)
    assert found.history[-1] == pytest.approx(naive.posterior(points, *expected)[1].mean(), abs=2e-5)
    assert np.diff(found.history).min() > -1e-5


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("shape", ["full", "diag", "spherical"])
def test_em_matches_scikit_learn(shape):
    points, centres = blobs(4, 3, 2000, spread=2)
    start = start_at(centres)
    precisions = {"full": start[2], "diag": np.ones((4, 3)), "spherical": np.ones(4)}[shape]
    peer = GaussianMixture(4, covariance_type=shape, reg_covar=0, tol=0, max_iter=10)
    peer.set_params(weights_init=start[0], means_init=start[1], precisions_init=precisions).fit(points)
    ours = run(points, start, 10, shape).mixture()
    np.testing.assert_allclose(ours.weights, peer.weights_, atol=1e-5)
    np.testing.assert_allclose(ours.means, peer.means_, atol=1e-4)
    variances = ours.covariances.diagonal(axis1=1, axis2=2)
    covariances = {"full": ours.covariances, "diag": variances, "spherical": variances[:, 0]}[shape]
    np.testing.assert_allclose(covariances, peer.covariances_, atol=2e-4)
    np.testing.assert_allclose(ours.predict_proba(points), peer.predict_proba(points), atol=1e-4)
    assert ours.score(points) == pytest.approx(peer.score(points), abs=1e-5)
    assert (ours.predict(points) == peer.predict(points)).all()


def test_em_with_a_shrinking_fixed_variance_arrives_at_kmeans():
    points, centres = blobs(3, 2, 900, spread=2)
    means, distances = centres, []
    for variance in (4, 1, 0.1, 1e-6):
        for _ in range(60):
            means = run(points, start_at(means - 0.5, variance), 1).means
        distances.append(np.abs(means - naive.lloyd(points, means)).max())
    assert distances[-1] < 1e-5 < 0.02 < distances[0]


def test_cells_keep_the_moments_and_bound_the_likelihood():
    points, centres = blobs(3, 3, 20_000)
    weighted, grid = Points.from_rows(points, np.ones(len(points))), CellGrid(3, 500, 2.0**-10)
    grid.add_points(weighted.planes, weighted.weights)
    moments = grid.moments()
    assert len(moments) == len(np.unique(np.floor(points / grid.step), axis=0)) <= 500
    assert len(np.unique(np.floor(points / (grid.step / 2)), axis=0)) > 500
    whole = Ascent("full", 1e-6).run(cell_points(moments, 3), moments.sum(axis=0, keepdims=True), 0, 2)
    np.testing.assert_allclose(whole.covariances[0], np.cov(points.T, bias=True), atol=1e-4)
    fit = Ascent("full", 1e-6).run(cell_points(moments, 3), moments_of(*start_at(centres)), 0, 20)
    assert 0 < naive.posterior(points, *fit[:3])[1].mean() - fit.history[-1] < 0.1
