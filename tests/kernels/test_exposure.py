import numpy as np
import pytest

from segment.optics.light_search import _GEOMETRY
from segment.pixels.relighting import exposed
from segment.pixels.spaces import convert
from segment_kernels.exposure import log_stretch, refit_shares


@pytest.mark.parametrize("space", ["lab", "rgb"])
def test_the_stretch_is_the_jacobian_from_linear_rgb(space):
    colors = np.random.default_rng(0).uniform(15, 250, (3, 64)).astype(np.float32)
    ahead, behind = (
        convert(exposed(colors, step * np.eye(3)), space).reshape(3, 3, 64) for step in (0.02, -0.02)
    )
    volumes = np.linalg.det((ahead - behind).T) / (((colors / 255 + 0.055) / 1.055) ** 2.4).prod(axis=0)
    stretch = np.empty(64, np.float32)
    log_stretch(convert(colors.copy(), space), _GEOMETRY[space].curves, stretch)
    assert np.ptp(stretch - np.log2(np.abs(volumes))) < 0.03 < np.ptp(stretch)


@pytest.mark.parametrize("rounds", [0, 3])
def test_shares_are_refitted_as_by_naive_em(rounds):
    rng, priors = np.random.default_rng(0), np.array([0.2, 0.3, 0.5])
    densities, bits = rng.gamma(0.5, 1, (3, 2, 48)) * [[[9]], [[1]], [[1]]], rng.normal(4, 1, (2, 48))
    joint = densities * priors[:, None, None]
    soft = np.vstack([joint / joint.sum(axis=0), np.log(joint.sum(axis=0))[None]]).astype(np.float32)
    shares, scores = np.empty((2, 3)), np.empty((2, 48), np.float32)
    refit_shares(soft.reshape(4, -1), bits.astype(np.float32).ravel(), priors, rounds, shares, scores)
    weights = priors[:, None]
    for _ in range(rounds + 1):
        parts = densities * weights[..., None] * 2**bits
        whole = parts.sum(axis=0) + 1
        weights = (parts / whole).sum(axis=2) / (1 - 1 / whole).sum(axis=1)
    np.testing.assert_allclose(scores, np.log(whole), atol=5e-3)
    np.testing.assert_allclose(shares, weights.T, atol=2e-3)
