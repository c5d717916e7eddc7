"""Variational Bayes for a Gaussian mixture (Bishop, Pattern Recognition and Machine Learning, section 10.2).

The weights have a symmetric Dirichlet prior and each component a Normal-Wishart one. The E step is EM's,
with expected log weights and precisions in the table.
"""

import math
from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import Axes, In1, In2, Out1, Out2, Out3, helper
from segment_kernels.em import TINY, e_step, estimate_gaussian
from segment_kernels.gaussians import DISTANCE_UNIT, constrain, row_size, table_rows, tabulate, triangle_size
from segment_kernels.lanes import doubles_in, floats_in, lanes_in, stack_doubles

# These index the ``prior`` array. In Bishop's notation they are alpha_0, the most components, beta_0, nu_0 and the
# diagonal of W_0's inverse; then come the effective samples in a unit of weight, and the D entries of m_0.
CONCENTRATION, SLOTS, MEAN_PRECISION, FREEDOM, SCATTER, SAMPLES_PER_WEIGHT, CENTRE = range(7)


@helper
def _digamma(x: float) -> float:
    """The recurrence raises x to where the asymptotic series is accurate."""
    shift = 0.0
    while x < 8:
        shift, x = shift - 1 / x, x + 1
    inverse = 1 / (x * x)
    return shift + math.log(x) - 0.5 / x - inverse * (1 / 12 - inverse * (1 / 120 - inverse / 252))


@helper
def _add_prior(moments: Any, k: int, prior: Any, size: int) -> None:
    """Scale a component's moments to the effective sample, and add the prior as pseudo-observations."""
    for column in range(moments.shape[1]):
        moments[k, column] *= prior[SAMPLES_PER_WEIGHT]
    moments[k, 0] += prior[MEAN_PRECISION]
    column = 1 + size
    for a in range(size):
        moments[k, 1 + a] += prior[MEAN_PRECISION] * prior[CENTRE + a]
        for b in range(a + 1):
            moments[k, column] += prior[MEAN_PRECISION] * prior[CENTRE + a] * prior[CENTRE + b]
            column += 1
        moments[k, column - 1] += prior[SCATTER]


@helper
def _gaussian_divergence(axes: Axes, table: Any, k: int, means: Any, prior: Any) -> float:
    """The part of a component's KL divergence from the prior that depends on its mean and precision."""
    entry, divergence = k * row_size(axes) + 1 + len(axes), 0.0
    for a in range(means.shape[1]):
        for b in range(a + 1):
            scatter = (
                prior[MEAN_PRECISION] * (means[k, a] - prior[CENTRE + a]) * (means[k, b] - prior[CENTRE + b])
            )
            scatter += prior[SCATTER] if a == b else 0.0
            divergence += 0.5 * scatter * table[entry + triangle_size(axes)] / DISTANCE_UNIT
            entry += 1
        divergence -= prior[FREEDOM] * math.log(table[entry - 1] / math.sqrt(DISTANCE_UNIT))
    return divergence


@kernel
def iterate_variational(
    axes: Axes,
    planes: In2[np.float32],
    weights: In1[np.float32],
    spreads: In2[np.float32],
    start: int,
    stop: int,
    covariance_type: int,
    floor: float,
    tolerance: float,
    moments: Out2[np.float64],
    mixing: Out1[np.float64],
    means: Out2[np.float64],
    covariances: Out3[np.float64],
    bounds: Out1[np.float64],
    room: Out2[np.float32],
    prior: In1[np.float64],
) -> int:
    """Like ``em.iterate``, but ``bounds`` gets the evidence lower bound (ELBO) per unit of weight.

    A span of the points bears its share of the divergence from the prior. ``mixing`` gets the posterior
    mean weights, and ``covariances`` the inverses of the posterior mean precisions. Dropped components
    count as empty ``SLOTS``, so bounds compare across any number of them.
    """
    components, size = len(mixing), means.shape[1]
    table, scratch = floats_in(room, 0), stack_doubles(2 * size * size)
    counts = doubles_in(room, table_rows(axes, components))
    responsibilities = lanes_in(room, table_rows(axes, components) + components)
    alpha, beta, nu = prior[CONCENTRATION], prior[MEAN_PRECISION], prior[FREEDOM]
    for iteration in range(len(bounds)):
        samples = 0.0
        for k in range(components):
            counts[k] = moments[k, 0] * prior[SAMPLES_PER_WEIGHT]
            samples += counts[k]
        divergence = math.lgamma(samples + alpha * prior[SLOTS]) - math.lgamma(alpha * prior[SLOTS])
        for k in range(components):
            count = counts[k]
            _add_prior(moments, k, prior, size)
            estimate_gaussian(moments, k, means, covariances)
            log_weight = _digamma(count + alpha) - _digamma(samples + alpha * prior[SLOTS])
            divergence += count * log_weight + math.lgamma(alpha) - math.lgamma(count + alpha)
            for a in range(size):
                for b in range(size):
                    covariances[k, a, b] *= (count + beta) / (count + nu)
                half = (count + nu - a) / 2
                log_weight += 0.5 * (_digamma(half) - math.log((count + nu) / 2) - 1 / (count + beta))
                divergence += 0.5 * (beta / (count + beta) - 1 + math.log(1 + count / beta))
                divergence += 0.5 * (
                    count * _digamma(half) - count - nu + nu * math.log((count + nu) / prior[SCATTER])
                )
                divergence += math.lgamma((nu - a) / 2) - math.lgamma(half)
            constrain(covariances, k, covariance_type, floor, scratch)
            mixing[k] = math.exp(log_weight) + TINY
        tabulate(axes, mixing, means, covariances, table, scratch)
        for k in range(components):
            divergence += _gaussian_divergence(axes, table, k, means, prior)
            mixing[k] = (counts[k] + alpha) / (samples + alpha * components)
        bounds[iteration] = e_step(
            axes, planes, weights, spreads, start, stop, table, responsibilities, moments
        )
        bounds[iteration] -= divergence / prior[SAMPLES_PER_WEIGHT] * (stop - start) / len(weights)
        if iteration > 0 and bounds[iteration] - bounds[iteration - 1] < tolerance:
            return iteration + 1
    return len(bounds)


@kernel
def floor_covariances(covariances: Out3[np.float64], covariance_type: int, floor: float) -> None:
    """Apply ``gaussians.constrain`` to each of (K, D, D) covariances, in place."""
    scratch = stack_doubles(2 * covariances.shape[1] * covariances.shape[1])
    for k in range(len(covariances)):
        constrain(covariances, k, covariance_type, floor, scratch)
