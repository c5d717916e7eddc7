"""The rings of pixel corners around the pieces of a label map that is held as runs."""

import math
from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out1, Out2, helper

_EAST, _SOUTH, _WEST, _NORTH = range(4)
# A short outline may stray half a pixel from straight. Each so many points allow a pixel more, up to 1.5 in all.
_POINTS_PER_JITTER = 400


@kernel
def runs_at_offset(starts: In1[np.int64], offset: int, found: Out1[np.int32]) -> None:
    """``found[i]`` gets the run of pixel ``starts[i] + offset``: -1 before the first, and one more after the last."""
    run = -1
    for i in range(len(starts)):
        while run + 1 < len(starts) and starts[run + 1] <= starts[i] + offset:
            run += 1
        found[i] = run


@helper
def _either_side(starts: Any, labels: Any, run: Any, pixel: int, x: int, width: int) -> tuple[Any, Any, Any]:
    """The labels of the pixel before this one and of itself, -1 off the image, and the run of the former."""
    if run < 0:
        return -1, -1, run
    before = run - 1 if starts[run] == pixel else run
    west = labels[before] if x > 0 and 0 <= before < len(labels) else -1
    return west, labels[run] if x < width and run < len(labels) else -1, before


@kernel
def trace_rings(
    starts: In1[np.int64],
    labels: In1[np.int32],
    above: In1[np.int32],
    below: In1[np.int32],
    width: int,
    junctions: bool,
    seen: Out1[np.bool_],
    corners: Out2[np.int32],
) -> int:
    """Walk around each 4-connected label, keeping it to the right, and return the number of corners.

    ``above`` and ``below`` are from ``runs_at_offset``. While there is room, ``corners`` (N, 4) gets x, y, the label
    and the ring's number; with ``junctions``, also where three labels meet. A label's first ring is its outer one.
    ``seen`` (2 * runs + 1,) must be false and is overwritten.
    """
    count, ring = 0, 0
    for first in range(len(labels)):
        label = labels[first]
        for over in range(above[first], above[first + 1] + 1 if label >= 0 else -1):
            pixel = max(starts[first], starts[over] + width) if over >= 0 else starts[first]
            outside = np.int64(labels[over] if over >= 0 else -1)
            if pixel >= starts[first + 1] or outside == label or seen[over + first + 1]:
                continue
            # At the corner (x, y), these runs hold the pixels to the north-east and the south-east.
            upper, lower, heading = np.int64(over), np.int64(first), _EAST
            y, x = pixel // width, pixel % width
            while not (heading == _EAST and seen[upper + lower + 1]):
                pixel = y * width + x
                if heading == _EAST:
                    seen[upper + lower + 1] = True
                    step = min(starts[upper + 1] + width, starts[lower + 1]) - pixel
                    upper += starts[upper + 1] + width == pixel + step
                    lower += starts[lower + 1] == pixel + step
                    x += step
                elif heading == _WEST:
                    upper = _either_side(starts, labels, upper, pixel - width, x, width)[2]
                    lower = _either_side(starts, labels, lower, pixel, x, width)[2]
                    x -= pixel - max(starts[upper] + width, starts[lower])
                elif heading == _SOUTH:
                    upper, lower, y = lower, below[lower], y + 1
                else:
                    upper, lower, y = above[upper], upper, y - 1
                north_west, north_east, _ = _either_side(starts, labels, upper, (y - 1) * width + x, x, width)
                south_west, south_east, _ = _either_side(starts, labels, lower, y * width + x, x, width)
                ahead_left = (north_east, south_east, south_west, north_west)
                # Turning left first keeps a ring to one piece of the outside, so it never touches itself.
                turn = 3 if ahead_left[heading] == label else int(ahead_left[(heading + 1) & 3] != label)
                heading = (heading + turn) & 3
                before, outside = outside, ahead_left[heading]
                if turn or (junctions and outside != before):
                    if count < len(corners):
                        corners[count, 0], corners[count, 1] = x, y
                        corners[count, 2], corners[count, 3] = label, ring
                    count += 1
            ring += 1
    return count


@helper
def _side(ring: Any, i: int) -> tuple[int, int]:
    """The step from a corner to the next. ``i`` may be up to a turn of the ring too low."""
    return ring[i + 1, 0] - ring[i, 0], ring[i + 1, 1] - ring[i, 1]


@helper
def _is_stair(ring: Any, i: int) -> bool:
    """Whether a side is one pixel long, and the sides before and after it go the same way."""
    before, side, after = _side(ring, i - 1), _side(ring, i), _side(ring, i + 1)
    return abs(side[0] + side[1]) == 1 and (before[0] + before[1] > 0) == (after[0] + after[1] > 0)


@helper
def _length(across: float, down: float, steps: Any) -> float:
    x, y = across * steps[0, 0] + down * steps[1, 0], across * steps[0, 1] + down * steps[1, 1]
    return math.sqrt(x * x + y * y)


@kernel
def ring_lengths(
    corners: In2[np.int32],
    firsts: In1[np.int64],
    steps: In2[np.float64],
    points: Out2[np.float64],
    lengths: Out1[np.float64],
) -> None:
    """The length of each ring, ``corners[firsts[i] : firsts[i + 1]]`` without junctions, with its stairs made ramps.

    ``lengths`` (rings,) gets them.
    The path goes through the middle of each stair and through every corner that no stair touches, so slopes lose
    the staircase's excess and a rectangle keeps its corners. The rows of ``steps`` are a pixel's two sides.
    ``points`` (N, 2) is scratch space for the ring with the most corners.
    """
    for number in range(len(lengths)):
        ring = corners[firsts[number] : firsts[number + 1]]
        count, follows_stair = 0, _is_stair(ring, -3)
        for i in range(-2, len(ring) - 2):
            is_stair, side = _is_stair(ring, i), _side(ring, i)
            if is_stair or not follows_stair:
                points[count, 0] = ring[i, 0] + is_stair * side[0] / 2
                points[count, 1] = ring[i, 1] + is_stair * side[1] / 2
                count += 1
            follows_stair = is_stair
        path, total, jitter = points[:count], 0.0, min(0.5 + count / _POINTS_PER_JITTER, 1.5)
        for i in range(count):
            x, y = path[i - 1, 0] - path[i - 2, 0], path[i - 1, 1] - path[i - 2, 1]
            next_x, next_y = path[i, 0] - path[i - 1, 0], path[i, 1] - path[i - 1, 1]
            # A point this close to the line between its neighbours is only the jitter of the grid, or of JPEG.
            if (x * next_y - y * next_x) ** 2 < jitter**2 * ((x + next_x) ** 2 + (y + next_y) ** 2):
                total += _length(x + next_x, y + next_y, steps) / 2
            else:
                total += (_length(x, y, steps) + _length(next_x, next_y, steps)) / 2
        lengths[number] = total
