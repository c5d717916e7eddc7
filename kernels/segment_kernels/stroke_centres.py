"""How near a painted pixel is to the middle of its stroke."""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out1, helper

_STEPS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)])


@helper
def _to_ground(painted: In2[np.uint8], y: int, x: int, down: int, across: int, most: float) -> float:
    """How far the first unpainted pixel lies that way; ``most`` if that is farther, or the image ends first."""
    distance = stride = (down * down + across * across) ** 0.5
    while distance < most:
        y, x = y + down, x + across
        if not (0 <= y < painted.shape[0] and 0 <= x < painted.shape[1]):
            break
        if not painted[y, x]:
            return float(distance)
        distance += stride
    return most


@kernel
def centrality(
    painted: In2[np.uint8], ys: In1[np.int64], xs: In1[np.int64], radius: float, shares: Out1[np.float32]
) -> None:
    """Fill ``shares`` (N,) with each pixel's depth in the paint, over the stroke's half-width or ``radius`` if less.

    The width is measured in whichever of eight directions the edge is nearest. An unpainted pixel gets 1.
    """
    for i in range(len(ys)):
        depth, nearest = radius, -1
        for way in range(len(_STEPS) if painted[ys[i], xs[i]] else 0):
            distance = _to_ground(painted, ys[i], xs[i], _STEPS[way, 0], _STEPS[way, 1], depth)
            if distance < depth:
                depth, nearest = distance, way
        shares[i] = 1
        if nearest >= 0:
            beyond = _to_ground(
                painted, ys[i], xs[i], -_STEPS[nearest, 0], -_STEPS[nearest, 1], 2 * radius - depth
            )
            shares[i] = min(1.0, (depth + 1) / ((depth + beyond) / 2))  # a pixel off the middle is no spill
