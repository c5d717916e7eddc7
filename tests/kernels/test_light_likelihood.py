import numpy as np
import pytest

from scenes import ROOT
from segment import fit_model, read_image
from segment.color.spaces import convert
from segment.light.relighting import brightened
from segment.light.search import _GEOMETRY, _Likelihood
from segment_kernels.light_likelihood import refit_shares, transform_sample


def placed(colors, stops, space):
    planes, bits = np.empty_like(colors), np.empty(colors.shape[1], np.float32)
    transform_sample(colors, *stops, space == "lab", _GEOMETRY[space].curves, planes, bits)
    return planes, bits


@pytest.mark.parametrize("space", ["lab", "rgb"])
def test_the_jacobian_is_that_from_linear_rgb(space):
    colors = np.random.default_rng(0).uniform(15, 250, (3, 64)).astype(np.float32)
    slopes = [placed(colors, step, space)[0] - placed(colors, -step, space)[0] for step in 0.02 * np.eye(3)]
    volumes = np.linalg.det(np.array(slopes).T) / (((colors / 255 + 0.055) / 1.055) ** 2.4).prod(axis=0)
    bits = placed(colors, np.zeros(3), space)[1]
    assert np.ptp(bits - np.log2(np.abs(volumes))) < 0.03 < np.ptp(bits)


@pytest.mark.parametrize("space", ["lab", "rgb"])
def test_colours_are_placed_where_a_relit_image_has_them(space):
    colors = np.random.default_rng(0).integers(0, 256, (3, 1024)).astype(np.float32)
    stops = np.array([-0.3, -1, -2])
    expected = convert(brightened(colors, stops), space)
    np.testing.assert_allclose(placed(colors, stops, space)[0], expected, atol=0.01)


@pytest.mark.parametrize("rounds", [0, 3])
def test_shares_are_refitted_as_by_naive_em(rounds):
    rng, priors = np.random.default_rng(0), np.array([0.2, 0.3, 0.5])
    densities, bits = rng.gamma(0.5, 1, (3, 48)) * [[9], [1], [1]], rng.normal(4, 1, 48)
    joint = densities * priors[:, None]
    soft = np.vstack([joint / joint.sum(axis=0), np.log(joint.sum(axis=0))]).astype(np.float32)
    shares, scores = np.empty(3), np.empty(48, np.float32)
    mean = refit_shares(soft, bits.astype(np.float32), priors, rounds, shares, scores)
    weights = priors
    for _ in range(rounds + 1):
        parts = densities * weights[:, None] * 2**bits
        whole = parts.sum(axis=0) + 1
        weights = (parts / whole).sum(axis=1) / (1 - 1 / whole).sum()
    np.testing.assert_allclose(scores, np.log(whole), atol=5e-3)
    np.testing.assert_allclose(shares, weights, atol=2e-3)
    assert mean == pytest.approx(scores.mean())


def test_the_search_ends_where_a_general_optimiser_does():
    from scipy.optimize import minimize

    photo = read_image(ROOT / "images" / "coffee.png")
    sample = np.random.default_rng(0).choice(photo.reshape(-1, 3), 1024).T.astype(np.float32, order="C")
    likelihood = _Likelihood(
        brightened(sample, np.array([-0.4, -0.6, -0.9])), fit_model(photo).mixture, "lab"
    )
    start = np.full(3, 0.5)
    peak, peer = (
        likelihood.maximize(start, 1e-6, 50),
        minimize(lambda x: -likelihood.at(x), start, method="Powell"),
    )
    assert peak.value == likelihood.at(peak.stops) > likelihood.at(start) + 0.1
    assert peak.value > -peer.fun - 1e-3
