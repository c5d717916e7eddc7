"""EM for a Gaussian mixture, with the E step and the M step's sums fused so that N x K is never stored.

Points are planes (D, N) with weights (N,); N is a multiple of WIDTH. If they are cells, ``spreads`` (T, N) holds
the T entries of each one's covariance triangle; otherwise it has no columns. A row of M moments is laid out as in
``cell_moments``. The method is that of Bishop, Pattern Recognition and Machine Learning, section 9.2.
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

TINY = 1e-300  # This keeps the mean and the log weight of an empty component finite.
_MOST_VECTORS, _MOST_RESPONSIBILITIES = 32, 4096


@helper
def block_vectors(components: int) -> int:
    """Vectors of points in a block: enough to pay for the float64 sums, few enough for the cache."""
    return max(1, min(_MOST_VECTORS, _MOST_RESPONSIBILITIES // components))


def _moment_rows(components: int, columns: int) -> int:
    """The rows of ``room`` that a copy of the moments takes."""
    return 2 * components * columns // WIDTH + 1


moment_rows = helper(_moment_rows)


def room_for(channels: int, components: int) -> tuple[int, int]:
    """The shape of the scratch space ``room`` that ``iterate`` and its robust and variational forms take."""
    lanes = min(_MOST_VECTORS * components, _MOST_RESPONSIBILITIES) + 2 * components + _MOST_VECTORS
    copy = _moment_rows(components, (channels + 1) * (channels + 2) // 2)
    return room_rows(channels, components, lanes + copy), WIDTH


@helper
def e_step(
    axes: Axes,
    planes: Any,
    weights: Any,
    spreads: Any,
    start: int,
    stop: int,
    table: Any,
    responsibilities: Any,
    moments: Any,
) -> float:
    """Overwrite ``moments`` (K, M) with sums weighted by the responsibilities; return the log-likelihood.

    ``responsibilities`` is scratch for ``block_vectors(K) * (K + 1)`` lanes.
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
                responsibilities[at + k] = score
                best = where(score > best, score, best)
            mass = splat(0.0)
            for k in range(components):
                responsibilities[at + k] = exp2(responsibilities[at + k] - best)
                mass += responsibilities[at + k]
            responsibilities[at + components] = load(weights, i) / mass
            block_likelihood += load(weights, i) * (best + log2(mass))
        likelihood += total(block_likelihood)
        for k in range(components):
            mean = k * row_size(axes) + 1
            for column in range(1 + size + triangle_size(axes)):
                sums[column] = splat(0.0)
            for v in range(vectors):
                i, at = block + v * WIDTH, v * (components + 1)
                share, column = responsibilities[at + k] * responsibilities[at + components], 1 + size
                sums[0] += share
                for a in range(size):
                    weighted_offset = share * (load(planes, (a, i)) - table[mean + a])
                    sums[1 + a] += weighted_offset
                    for b in range(a + 1):
                        sums[column] += weighted_offset * (load(planes, (b, i)) - table[mean + b])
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
def estimate_gaussian(moments: Any, k: int, means: Any, covariances: Any) -> None:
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


@helper
def m_step(
    moments: Any,
    free: int,
    covariance_type: int,
    floor: float,
    mixing: Any,
    means: Any,
    covariances: Any,
    scratch: Any,
) -> float:
    """Set the parameters of the first ``free`` components from their moments; return the weight of all rows."""
    mass = 0.0
    for k in range(len(mixing)):
        mass += moments[k, 0]
    for k in range(free):
        mixing[k] = moments[k, 0] / mass + TINY
        estimate_gaussian(moments, k, means, covariances)
        constrain(covariances, k, covariance_type, floor, scratch)
    return mass


@kernel
def iterate(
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
    likelihoods: Out1[np.float64],
    room: Out2[np.float32],
) -> int:
    """EM iterations on the points from ``start`` to ``stop``; returns how many were made.

    Each sets ``mixing`` (K,), ``means`` (K, D) and ``covariances`` (K, D, D) from ``moments`` (K, M), then
    refills ``moments`` and writes the weighted log-likelihood to ``likelihoods``. They end when that array
    is full or the gain is under ``tolerance``. ``covariance_type`` and ``floor`` go to ``gaussians.constrain``,
    and ``room`` is scratch space of the shape that ``room_for`` gives.
    """
    components = len(mixing)
    table, scratch = floats_in(room, 0), stack_doubles(2 * len(axes) * len(axes))
    responsibilities = lanes_in(room, table_rows(axes, components))
    for iteration in range(len(likelihoods)):
        m_step(moments, components, covariance_type, floor, mixing, means, covariances, scratch)
        tabulate(axes, mixing, means, covariances, table, scratch)
        likelihoods[iteration] = e_step(
            axes, planes, weights, spreads, start, stop, table, responsibilities, moments
        )
        if iteration > 0 and likelihoods[iteration] - likelihoods[iteration - 1] < tolerance:
            return iteration + 1
    return len(likelihoods)
