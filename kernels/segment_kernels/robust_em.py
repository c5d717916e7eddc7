"""EM for a mixture that allows for blended colours, and whose components are kept from spreading wide.

Points and moments are as in ``em``. The first K rows are free components. ``STEPS`` blends follow for each
pair of them in ``pairs``: thin components along the line between the two means, which share one weight.
"""

import math
from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import Axes, In1, In2, Out1, Out2, Out3, helper
from segment_kernels.em import TINY, e_step, m_step, moment_rows
from segment_kernels.gaussians import table_rows, tabulate
from segment_kernels.lanes import doubles_in, floats_in, lanes_in, stack_doubles

STEPS = 4  # More blends to a pair follow the line more closely, and each costs as much time as a component.
# A blend's deviation is this share of the line's length, so that neighbours just overlap.
ALONG = 0.4 / STEPS
ACROSS = 0.05  # Across the line it is this share, because JPEG and curved colour spaces bend the line.
# This is added to each weight under a power above 1, which would otherwise starve small components.
SMALL = 0.03
# A rare component has this share of the penalty's variance. With more, it drifts towards the commoner colours.
_RARE_VARIANCE = 0.1
_MOST_SHRINKAGE = (
    1.5  # Momentum would leave next to no weight to a component that shrinks faster in one step.
)


@helper
def _place_blends(moments: Any, pairs: Any, mass: float, mixing: Any, means: Any, covariances: Any) -> None:
    """Place each pair's blends between its components."""
    size = means.shape[1]
    for pair in range(len(pairs)):
        first, one, other = len(mixing) - STEPS * (len(pairs) - pair), pairs[pair, 0], pairs[pair, 1]
        blended = square_length = 0.0
        for step in range(STEPS):
            blended += moments[first + step, 0]
        for a in range(size):
            square_length += (means[other, a] - means[one, a]) ** 2
        for step in range(STEPS):
            k, part = first + step, (step + 0.5) / STEPS
            mixing[k] = blended / (STEPS * mass) + TINY
            for a in range(size):
                gap = means[other, a] - means[one, a]
                means[k, a] = means[one, a] + part * gap
                for b in range(a + 1):
                    covariances[k, a, b] = covariances[k, b, a] = (
                        (1 - part) ** 2 * covariances[one, a, b]
                        + part**2 * covariances[other, a, b]
                        + (ALONG**2 - ACROSS**2) * gap * (means[other, b] - means[one, b])
                        + (ACROSS**2 * square_length if a == b else 0.0)
                    )


@helper
def _penalise(k: int, variance: float, mixing: Any, covariances: Any, column: Any) -> None:
    """Multiply component k by exp(-offset ** 2 / (2 variance)), axis by axis, which leaves it a Gaussian."""
    size = covariances.shape[1]
    for axis in range(size if variance > 0 else 0):
        joint_variance = covariances[k, axis, axis] + variance
        mixing[k] *= math.sqrt(variance / joint_variance)
        for a in range(size):
            column[a] = covariances[k, a, axis]
        for a in range(size):
            for b in range(size):
                covariances[k, a, b] -= column[a] * column[b] / joint_variance


@helper
def _extrapolate(moments: Any, previous: Any, momentum: float) -> None:
    """Carry the moments on the way that they last moved, and keep them as they were in ``previous``."""
    for k in range(len(moments)):
        row = k * moments.shape[1]
        is_safe = momentum > 0 and previous[row] < _MOST_SHRINKAGE * moments[k, 0]
        for column in range(moments.shape[1]):
            step = momentum * (moments[k, column] - previous[row + column]) if is_safe else 0.0
            previous[row + column] = moments[k, column]
            moments[k, column] += step


@kernel
def iterate_robustly(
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
    objectives: Out1[np.float64],
    room: Out2[np.float32],
    penalty_variance: float,
    power: float,
    rare: int,
    pairs: In2[np.int64],
) -> int:
    """Like ``em.iterate``, with the weights to a ``power`` and a penalty on each point's offset from the mean.

    The penalty is offset ** 2 / (2 ``penalty_variance``), or none if that is 0; it is stronger for the last ``rare``
    free components. ``pairs`` is (P, 2). The parameters that it leaves are those of the last ``moments``,
    without power or penalty. With no room in ``objectives``, that is all it does.
    Nesterov's momentum, restarted whenever the objective falls (O'Donoghue and Candes, 2015), halves the iterations.
    """
    components = len(mixing)
    table, scratch = floats_in(room, 0), stack_doubles(2 * len(axes) * len(axes))
    responsibilities = lanes_in(room, table_rows(axes, components))
    previous = doubles_in(room, len(room) - 1 - moment_rows(components, moments.shape[1]))
    free, done, streak = components - STEPS * len(pairs), 0, 0
    while True:
        gain = objectives[done - 1] - objectives[done - 2] if done > 1 else np.inf
        has_overshot = gain < 0 and streak > 1
        is_over = done == len(objectives) or (gain < tolerance and not has_overshot)
        if done and not is_over:
            streak = 0 if has_overshot else streak
            _extrapolate(moments, previous, streak / (streak + 1))
            streak += 1
        mass = m_step(moments, free, covariance_type, floor, mixing, means, covariances, scratch)
        _place_blends(moments, pairs, mass, mixing, means, covariances)
        if is_over:
            return done
        for k in range(components):
            # The power scales a blend's weight as it would that of a component of average size.
            mixing[k] = (
                (mixing[k] + SMALL) ** power if k < free and power > 1 else mixing[k] / free ** (power - 1)
            )
            variance = penalty_variance * (_RARE_VARIANCE if free - rare <= k < free else 1.0)
            _penalise(k, variance, mixing, covariances, scratch)
        tabulate(axes, mixing, means, covariances, table, scratch)
        objectives[done] = e_step(
            axes, planes, weights, spreads, start, stop, table, responsibilities, moments
        )
        done += 1
