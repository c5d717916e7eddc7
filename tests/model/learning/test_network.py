import numpy as np

from segment.model.learning.network import BATCH, Network
from segment_kernels.networks import apply_plain_colors


def test_plain_colours_are_heeded_as_far_as_they_are_dense():
    random = np.random.default_rng(0)
    given, shares = np.float32(random.dirichlet([0.2] * 5, (2, 64))).transpose(0, 2, 1).copy()
    likelihoods = np.linspace(-60, 20, 64, dtype=np.float32)
    given[:, 0], shares[:, 0], likelihoods[0] = 0, 0, np.nan  # not counted
    trust = np.nan_to_num(1 / (1 + np.exp(-9 - likelihoods)))
    expected = (given + 0.03 * shares * trust) * np.minimum(1, 3 * (shares * trust + 1 - trust))
    apply_plain_colors(np.vstack([shares, likelihoods]), -9.0, given)
    assert np.allclose(given, expected / (expected.sum(axis=0) + 1e-30), atol=1e-4)


def test_scores_are_those_of_plain_matrices():
    random = np.random.default_rng(0)
    first, second, features = (
        random.standard_normal(shape, np.float32) for shape in ((12, 8), (5, 12), (7, 333))
    )
    expected = second @ np.maximum(first[:, :-1] @ features + first[:, -1:], 0)
    assert np.allclose(Network(first, second).scores_of(features), expected, atol=1e-4)


def test_training_finds_the_true_probabilities_of_a_curved_rule():
    random = np.random.default_rng(0)
    features = random.standard_normal((2, 64 * BATCH), np.float32)
    chances = 1 / (1 + np.exp(-3 * features[0] * features[1]))
    is_second = random.random(len(chances)) < chances
    network = Network.trained(features, np.float32([~is_second, is_second]), 32, 700, random)
    found = 1 / (1 + np.exp(-np.diff(network.scores_of(features), axis=0)[0]))
    assert np.abs(found - chances).mean() < 0.03
