"""EM for a Gaussian mixture, with the E step and the M step's sums fused so that N x K is never stored.

Points are planes (D, N) with weights (N,); N is a multiple of WIDTH. If they are cells, ``spreads`` (T, N)
holds each one's covariance triangle; otherwise it has no columns. Moments are laid out as in ``cells``.
"""

from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import Axes, In1, In2, Out1, Out2, Out3, helper
from segment_kernels.elementary import exp2, log2
from segment_kernels.gaussians import (
    LN2,
    constrain,
    distance,
    room_rows,
    row_size,
    table_rows,
    tabulate,
    triangle_size,
)
from segment_kernels.lanes import (
    WIDTH,
    floats_in,
    lanes_in,
    load,
    registers,
    splat,
    stack_doubles,
    total,
    where,
)

TINY = 1e-300
_MOST_VECTORS, _MOST_SHARES = 32, 4096


@helper
def block_vectors(components: int) -> int:
    """Vectors of points in a block: enough to pay for the float64 sums, few enough for the cache."""
    return max(1, min(_MOST_VECTORS, _MOST_SHARES // components))


def room_for(channels: int, components: int) -> tuple[int, int]:
    """The shape of the scratch space ``room`` that ``iterate`` and its kin take."""
    return room_rows(
        channels, components, min(_MOST_VECTORS * components, _MOST_SHARES) + 2 * components + _MOST_VECTORS
    ), WIDTH


@helper
def expect(
    axes: Axes,
    planes: Any,
    weights: Any,
    spreads: Any,
    start: int,
    stop: int,
    table: Any,
    shares: Any,
    moments: Any,
) -> float:
    """Overwrite ``moments`` (K, M) with each component's share of the points; return their log-likelihood.

    ``shares`` is scratch for ``block_vectors(K) * (K + 1)`` lanes.
    """
    components, size, sums = len(moments), len(axes), registers()
    block_size, has_spreads = block_vectors(components) * WIDTH, spreads.shape[1] > 0
    for k in range(components):
        for column in range(moments.shape[1]):
            moments[k, column] = 0
    likelihood = 0.0
    for block in range(start, stop, block_size):
        vectors = min(block_size, stop - block) // WIDTH
        block_likelihood = splat(0.0)
        for v in range(vectors):
            i, at, best = block + v * WIDTH, v * (components + 1), splat(-np.inf)
            for k in range(components):
                row = k * row_size(axes)
                score = table[row] - distance(axes, planes, i, table, row)
                if has_spreads:
                    for entry in range(triangle_size(axes)):
                        score -= (
                            load(spreads, (entry, i)) * table[row + 1 + size + triangle_size(axes) + entry]
                        )
                shares[at + k] = score
                best = where(score > best, score, best)
            mass = splat(0.0)
            for k in range(components):
                shares[at + k] = exp2(shares[at + k] - best)
                mass += shares[at + k]
            shares[at + components] = load(weights, i) / mass
            block_likelihood += load(weights, i) * (best + log2(mass))
        likelihood += total(block_likelihood)
        for k in range(components):
            mean = k * row_size(axes) + 1
            for column in range(1 + size + triangle_size(axes)):
                sums[column] = splat(0.0)
            for v in range(vectors):
                i, at = block + v * WIDTH, v * (components + 1)
                share, column = shares[at + k] * shares[at + components], 1 + size
                sums[0] += share
                for a in range(size):
                    pull = share * (load(planes, (a, i)) - table[mean + a])
                    sums[1 + a] += pull
                    for b in range(a + 1):
                        sums[column] += pull * (load(planes, (b, i)) - table[mean + b])
                        column += 1
                if has_spreads:
                    for entry in range(triangle_size(axes)):
                        sums[1 + size + entry] += share * load(spreads, (entry, i))
            for column in range(1 + size + triangle_size(axes)):
                moments[k, column] += total(sums[column])
    for k in range(components):
        _uncentre(moments, k, table, k * row_size(axes) + 1, size)
    return likelihood * LN2


@helper
def _uncentre(moments: Any, k: int, table: Any, mean: int, size: int) -> None:
    """Turn moments about a component's mean into moments about 0, which add across threads."""
    column = 1 + size
    for a in range(size):
        for b in range(a + 1):
            shift_a, shift_b = np.float64(table[mean + a]), np.float64(table[mean + b])
            moments[k, column] += shift_a * moments[k, 1 + b] + shift_b * (
                moments[k, 1 + a] + shift_a * moments[k, 0]
            )
            column += 1
    for a in range(size):
        moments[k, 1 + a] += moments[k, 0] * table[mean + a]


@helper
def summarise(moments: Any, k: int, means: Any, covariances: Any) -> None:
    """Write the mean and covariance of row k of the moments."""
    size, mass = means.shape[1], moments[k, 0] + TINY
    column = 1 + size
    for a in range(size):
        means[k, a] = moments[k, 1 + a] / mass
        for b in range(a + 1):
            covariances[k, a, b] = covariances[k, b, a] = (
                moments[k, column] / mass - means[k, a] * means[k, b]
            )
            column += 1


@kernel
def iterate(
    axes: Axes,
    planes: In2[np.float32],
    weights: In1[np.float32],
    spreads: In2[np.float32],
    start: int,
    stop: int,
    shape: int,
    floor: float,
    tolerance: float,
    moments: Out2[np.float64],
    mixing: Out1[np.float64],
    means: Out2[np.float64],
    covariances: Out3[np.float64],
    likelihoods: Out1[np.float64],
    room: Out2[np.float32],
) -> int:
    """EM iterations on the points from ``start`` to ``stop``; returns how many were made.

    Each sets ``mixing`` (K,), ``means`` (K, D) and ``covariances`` (K, D, D) from ``moments`` (K, M), then
    refills ``moments`` and writes the weighted log-likelihood to ``likelihoods``. They end when that array
    is full or the gain is under ``tolerance``.
    """
    components = len(mixing)
    table, scratch = floats_in(room, 0), stack_doubles(2 * len(axes) * len(axes))
    shares = lanes_in(room, table_rows(axes, components))
    for iteration in range(len(likelihoods)):
        mass = 0.0
        for k in range(components):
            mass += moments[k, 0]
        for k in range(components):
            mixing[k] = moments[k, 0] / mass + TINY
            summarise(moments, k, means, covariances)
            constrain(covariances, k, shape, floor, scratch)
        tabulate(axes, mixing, means, covariances, table, scratch)
        likelihoods[iteration] = expect(axes, planes, weights, spreads, start, stop, table, shares, moments)
        if iteration > 0 and likelihoods[iteration] - likelihoods[iteration - 1] < tolerance:
            return iteration + 1
    return len(likelihoods)
