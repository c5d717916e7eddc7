"""The kernels' blends and penalties, against SciPy's densities."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from scenes import blobs
from segment.base.planes import Points
from segment.mixture.ascent import Ascent, cluster_moments
from segment.mixture.blending import NO_PAIRS, mix_evenly, with_blends
from segment.mixture.mixture import Mixture
from segment_kernels.robust_em import SMALL, STEPS, iterate_robustly

PAIRS = np.array([[0, 1], [1, 2], [0, 3]])


def scores(rows, weights, means, covariances):
    return np.log(weights) + np.column_stack(
        [multivariate_normal(*gaussian).logpdf(rows) for gaussian in zip(means, covariances, strict=True)]
    )


@pytest.mark.parametrize("owners", [[0, 1, 2, 3], [0, 1, 1, 2]])
@pytest.mark.parametrize("channels", [2, 3])
def test_a_class_is_as_likely_as_its_components_or_its_best_blend(owners, channels):
    rows, centres = blobs(4, channels, 4000, spread=1.5)
    rows, owners = rows[np.argsort(rows[:, 0])], np.array(owners)  # so that some vectors pass over the blends
    plain = Mixture(np.full(4, 0.25), centres, np.tile(np.eye(channels), (4, 1, 1)), owners)
    mixture = with_blends(plain, PAIRS, np.full(3, 0.2), mix_evenly)
    blends = mixture.blends
    pure, blended = (
        scores(rows, plain.weights, centres, plain.covariances),
        scores(rows, blends.weights / 4, *blends[1:3]),
    )
    densities = np.exp(
        [
            np.maximum(
                logsumexp(pure[:, owners == label], 1), blended[:, owners[blends.parents] == label].max(1)
            )
            for label in range(owners.max() + 1)
        ]
    ).T
    assert mixture.predict_proba(rows) == pytest.approx(densities / densities.sum(1, keepdims=True), abs=1e-4)
    assert (mixture.predict(rows) == densities.argmax(1)).all()
    assert (mixture.predict(rows) != plain.predict(rows)).any()


def start():
    rows, centres = blobs(4, 3, 800)
    points = Points.from_rows(rows, np.ones(len(rows)))
    return rows, points, cluster_moments(points, centres.astype(np.float32))


def test_the_objective_has_its_penalty_and_its_power():
    rows, points, moments = start()
    ascent = Ascent("full", 0.1, iterate_robustly, (3.0, 1.5, 0, NO_PAIRS))
    weights, means, covariances = ascent.run(points, moments, 0.0, 0)[:3]
    penalties = ((rows[:, None] - means) ** 2).sum(axis=2) / (2 * 3.0)
    expected = logsumexp(scores(rows, (weights + SMALL) ** 1.5, means, covariances) - penalties, 1).mean()
    assert ascent.run(points, moments, 0.0, 1).history == pytest.approx([expected], abs=1e-4)


def test_momentum_reaches_the_optimum_of_plain_em_in_fewer_steps():
    rows = np.random.default_rng(0).normal(size=(4000, 3)) + np.repeat([0, 1], 2000)[:, None]
    points = Points.from_rows(rows, np.ones(len(rows)))
    moments = cluster_moments(points, np.array([[0, 0, 0], [2, 0, 0]], np.float32))
    plain, hastened = Ascent("full", 0.1), Ascent("full", 0.1, iterate_robustly, (0.0, 1.0, 0, NO_PAIRS))
    optimum = plain.run(points, moments, -1.0, 2000)
    assert hastened.run(points, moments, -1.0, 300).means == pytest.approx(optimum.means, abs=0.01)
    assert (
        hastened.run(points, moments, -1.0, 15).history[-1] > plain.run(points, moments, -1.0, 30).history[-1]
    )


def test_the_models_blends_are_those_that_were_fitted():
    _, points, moments = start()
    moments = np.vstack([moments, np.ones((STEPS, moments.shape[1]))])
    fitted = Ascent("full", 0.1, iterate_robustly, (0.0, 1.0, 0, PAIRS[:1])).run(points, moments, 0.0, 5)
    classes = Mixture(*(part[:4] for part in fitted[:3]), np.arange(4))
    blends = with_blends(classes, PAIRS[:1], fitted.weights[4:].sum(keepdims=True), mix_evenly).blends
    assert blends.means == pytest.approx(fitted.means[4:])
    assert blends.covariances == pytest.approx(fitted.covariances[4:])
    assert blends.weights * classes.weights[blends.parents] == pytest.approx(fitted.weights[4:])
