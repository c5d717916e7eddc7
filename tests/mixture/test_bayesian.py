import numpy as np
import pytest
from PIL import Image
from scipy import stats
from scipy.special import multigammaln
from sklearn.mixture import BayesianGaussianMixture

from scenes import ROOT, blobs
from segment import Mixture, fit_model, fit_points
from segment.mixture.gibbs import aligned

CENTRES = np.array([(1, 1), (-1, -1), (-1, 0.7), (1, -0.8), (0, 0)])


def five_gaussians(seed):
    rng = np.random.default_rng(seed)
    which = rng.integers(0, 5, 500)
    return CENTRES[which] + rng.normal(size=(500, 2)) * rng.uniform(0.17, 0.23, (5, 2))[which]


@pytest.mark.parametrize(
    "options", [{"k": 10, "method": "bayes"}, {"k": 10, "method": "gibbs"}, {"k": "auto"}]
)
def test_five_gaussians_are_found(options):
    fits = [fit_points(five_gaussians(seed), **options).means for seed in range(20)]
    right = [
        len(m) == 5 and np.linalg.norm(m[:, None] - CENTRES, axis=2).min(axis=0).max() < 0.1 for m in fits
    ]
    assert sum(right) >= 18


@pytest.mark.parametrize(
    "options", [{"k": 14, "method": "bayes"}, {"k": "auto"}, {"k": "auto", "method": "kmeans"}]
)
def test_the_number_of_noisy_colours_is_found(options):
    corners = np.array(np.meshgrid(*[[30, 128, 225]] * 3)).reshape(3, -1).T
    right = []
    for seed in range(45):
        rng, k = np.random.default_rng(seed), 2 + seed % 9
        image = rng.permutation(corners)[rng.integers(0, k, (80, 80))] + rng.normal(
            0, 3 + seed // 6, (80, 80, 3)
        )
        right.append(len(fit_model(image.round().clip(0, 255).astype(np.uint8), **options).names) == k)
    assert np.mean(right) >= 0.95


@pytest.mark.parametrize("name", ["coffee.png", "chelsea.png", "rocket.jpg", "astronaut.png"])
def test_an_enlargement_gets_the_same_k(name):
    with Image.open(ROOT / "images" / name) as photo:
        small, large = (
            fit_model(image, "auto") for image in (photo, photo.resize((4 * photo.width, 4 * photo.height)))
        )
    curve = small.mixture.details["selection"]
    assert 2 <= len(small.names) == len(large.names) <= 10
    assert curve["k"][np.argmin(curve["values"])] == len(small.names)


def conjugate_posterior(points):
    """The documented prior, updated by hand: strength, freedom and scatter, then the prior's scatter."""
    size, channels = points.shape
    prior_scatter = 0.01 * points.var(axis=0).sum() * np.eye(channels)
    return size + 0.01, size + channels, prior_scatter + size * np.cov(points.T, bias=True), prior_scatter


def test_the_bound_for_one_component_is_the_exact_evidence():
    points, _ = blobs(1, 3, 40)
    strength, freedom, scatter, prior_scatter = conjugate_posterior(points)
    posterior = (
        -60 * np.log(np.pi)
        + multigammaln(freedom / 2, 3)
        - multigammaln(3 / 2, 3)
        + (3 * np.linalg.slogdet(prior_scatter)[1] - freedom * np.linalg.slogdet(scatter)[1]) / 2
        + 1.5 * np.log(0.01 / strength)
    )
    assert fit_points(points, 1, method="bayes").history[-1] * 40 == pytest.approx(posterior, abs=2e-3)


def test_variational_bayes_matches_scikit_learn_under_the_same_prior():
    points, _ = blobs(3, 2, 900, seed=3, spread=1.2)
    ours = fit_points(points, 3, method="bayes", tol=1e-7)
    peer = BayesianGaussianMixture(
        n_components=3,
        weight_concentration_prior_type="dirichlet_distribution",
        weight_concentration_prior=0.01,
        mean_precision_prior=0.01,
        covariance_prior=conjugate_posterior(points)[3],
        reg_covar=0,
        tol=1e-9,
        max_iter=2000,
        random_state=0,
    ).fit(points)
    order = np.argsort(peer.means_[:, 0])
    np.testing.assert_allclose(ours.weights, peer.weights_[order], atol=2e-3)
    np.testing.assert_allclose(ours.means, peer.means_[order], atol=1e-2)
    np.testing.assert_allclose(ours.covariances, peer.covariances_[order], atol=2e-2)


@pytest.mark.parametrize("covariance", ["full", "diag", "spherical"])
def test_the_sampler_matches_the_conjugate_posterior(covariance):
    points, _ = blobs(1, 2, 20)
    strength, freedom, scatter, _ = conjugate_posterior(points)
    if covariance == "full":
        expected, freedom = scatter / (freedom - 3), freedom - 1
    elif covariance == "diag":
        expected = np.diag(np.diag(scatter)) / (freedom - 2)
    else:
        scatter, freedom = np.trace(scatter) * np.eye(2), 2 * freedom
        expected = scatter / (freedom - 2)
    width = np.sqrt(np.diag(scatter) / (strength * freedom))
    interval = np.column_stack(stats.t(freedom, points.mean(axis=0), width).interval(0.95))
    mixture = fit_points(points, 1, method="gibbs", covariance=covariance, draws=6000)
    np.testing.assert_allclose(mixture.means[0], points.mean(axis=0), atol=0.015)
    np.testing.assert_allclose(mixture.covariances[0], expected, rtol=0.02, atol=0.01)
    np.testing.assert_allclose(mixture.details["components"][0]["mean_interval"], interval, atol=0.03)


def test_the_samplers_weights_have_their_beta_posterior():
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.normal(0, 1, 30), rng.normal(40, 1, 70)])
    mixture = fit_points(points, 2, method="gibbs", draws=4000)
    assert mixture.weights == pytest.approx([0.3, 0.7], abs=0.005)
    interval = mixture.details["components"][0]["weight_interval"]
    assert interval == pytest.approx(stats.beta(30.01, 70.01).interval(0.95), abs=0.01)


def test_switched_labels_are_put_back():
    rng, sweeps = np.random.default_rng(0), []
    for _ in range(50):
        means = rng.permutation(CENTRES) + rng.normal(0, 0.02, CENTRES.shape)
        sweeps.append(Mixture.of_spheres(means, 0.04))
    draws = aligned([*sweeps, Mixture.of_spheres(CENTRES[:4], 0.04)])
    assert len(draws.means) == 50 and draws.means.std(axis=0).max() < 0.03
