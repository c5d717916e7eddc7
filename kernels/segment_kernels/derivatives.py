"""Gradients and Hessians of a plane, by central differences.

A ``framed`` plane of (H, W) values is (H + 2, W + 2 + WIDTH): its edges repeat once, and a vector can be read from
any column. A value never depends on where in the array it lies.
"""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In2, Out2, Out3, helper
from segment_kernels.lanes import WIDTH, Lanes, load, splat, sqrt, store, where

POOL = 4  # the side of the squares over which ``pool_derivatives`` averages
POOLED = 5  # its planes
DESCRIBED = 4  # the planes of ``describe_span``
_GAIN = 4.0  # derivatives beyond its inverse are compressed


@helper
def _magnitude(value: Lanes) -> Lanes:
    return where(value > 0.0, value, 0.0 - value)


@helper
def _compressed(value: Lanes) -> Lanes:
    """Linear near 0 and a square root far from it, so that strong edges do not drown faint lines."""
    return value * _GAIN / sqrt(_magnitude(value) * _GAIN + 1.0)


@helper
def _derivatives(framed: In2[np.float32], y: int, x: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The gradient's length, half the Hessian's trace, and the two terms of the rest, which turn with a line."""
    centre, left, right = load(framed, (y + 1, x + 1)), load(framed, (y + 1, x)), load(framed, (y + 1, x + 2))
    above, below = load(framed, (y, x + 1)), load(framed, (y + 2, x + 1))
    across, down = right - left, below - above
    falling = load(framed, (y, x)) + load(framed, (y + 2, x + 2))
    rising = load(framed, (y, x + 2)) + load(framed, (y + 2, x))
    return (
        sqrt(across * across + down * down) * 0.5,
        ((left + right) + (above + below)) * 0.5 - (centre + centre),
        ((left + right) - (above + below)) * 0.5,
        (falling - rising) * 0.25,
    )


@kernel
def blur(framed: In2[np.float32], blurred: Out2[np.float32]) -> None:
    """Fill ``blurred`` (H, W rounded up) with weights of 1, 2 and 1 each way. NaN counts as 0."""
    for y in range(len(blurred)):
        for x in range(0, blurred.shape[1], WIDTH):
            mean = splat(0.0)
            for i in range(3):
                for j in range(3):
                    value = load(framed, (y + i, x + j))
                    mean += where(value == value, value, 0.0) * ((1 + i % 2) * (1 + j % 2) / 16)
            store(blurred, (y, x), mean)


@kernel
def describe_span(framed: In2[np.float32], start: int, stop: int, planes: Out2[np.float32]) -> None:
    """For pixels ``start`` to ``stop`` in row order: the value, the Hessian's eigenvalues and the gradient's length.

    ``planes`` (DESCRIBED, N) needs WIDTH columns to spare.
    """
    width = framed.shape[1] - 2 - WIDTH
    for y in range(start // width, (stop - 1) // width + 1):
        offset = y * width - start
        # A vector may run past the row's end; the next row overwrites that part.
        for x in range(max(0, -offset), min(width, stop - y * width), WIDTH):
            slope, mean, straight, slanted = _derivatives(framed, y, x)
            gap = sqrt(straight * straight + slanted * slanted)
            store(planes, (0, offset + x), load(framed, (y + 1, x + 1)))
            store(planes, (1, offset + x), _compressed(mean + gap))
            store(planes, (2, offset + x), _compressed(mean - gap))
            store(planes, (3, offset + x), _compressed(slope))


@kernel
def pool_derivatives(
    framed: In2[np.float32], first: int, stop: int, sums: Out2[np.float32], pooled: Out3[np.float32]
) -> None:
    """Fill rows ``first`` to ``stop`` of ``pooled`` (POOLED, H / POOL, W / POOL, rounded up) with means over squares.

    They are of the gradient's length, half the gap between the Hessian's eigenvalues, the size of their mean, and
    the two terms that turn with a line. ``sums`` (POOLED, W rounded up) is scratch space.
    """
    height, width = len(framed) - 2, framed.shape[1] - 2 - WIDTH
    for row in range(first, stop):
        sums[:] = 0
        for y in range(row * POOL, (row + 1) * POOL):
            for x in range(0, width, WIDTH):
                slope, mean, straight, slanted = _derivatives(framed, min(y, height - 1), x)
                store(sums, (0, x), load(sums, (0, x)) + slope)
                store(sums, (1, x), load(sums, (1, x)) + sqrt(straight * straight + slanted * slanted))
                store(sums, (2, x), load(sums, (2, x)) + _magnitude(mean))
                store(sums, (3, x), load(sums, (3, x)) + straight)
                store(sums, (4, x), load(sums, (4, x)) + slanted)
        for plane in range(POOLED):
            line, out = sums[plane], pooled[plane, row]
            line[width:] = line[width - 1]
            for x in range(np.uint64(len(out))):
                total = np.float32(0)
                for step in range(POOL):
                    total += line[x * np.uint64(POOL) + np.uint64(step)]
                out[x] = total * np.float32(1 / POOL**2)
