"""Concave-point analysis, for splitting clumps of convex objects.

Where two objects touch, the outline has two notches. It widens on both sides of the neck, the line between them.
"""

import math
from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, In3, Out1, Out2, helper

# A notch's row: its corner, and the points one arm's length before and after it along the outline.
X, Y, BEFORE_X, BEFORE_Y, AFTER_X, AFTER_Y, LABEL, RING = range(8)
# Lowering any of the next four limits splits more clumps, and also more single objects.
_LEAST_DEPTH = 1.0  # The stairs of a convex outline are at most this many pixels deep.
_LEAST_BEND = 0.3  # The bend is a notch's depth over half the distance between its arms' ends.
_LEAST_WIDENING = 0.2  # The outline must widen this much per pixel on each side of a neck.
_LEAST_FACING = (
    0.8  # The facing is the sum of the cosines between a notch's arms and the way back along its cut.
)
_SHORTEST_RING = 10  # A ring of fewer pixels is too coarse to show a notch.
_ARMS_PER_RING = 6  # Arms shrink until a ring holds this many, so that the corners of a small gap show.
LONGEST_NECK = 8  # This is in arm lengths.


@kernel
def find_notches(
    corners: In2[np.int32],
    firsts: In1[np.int64],
    arms: In1[np.int64],
    points: Out2[np.int32],
    depths: Out1[np.float64],
    notches: Out2[np.int32],
) -> int:
    """List in ``notches`` (corners, 8) the deepest corner of each sharp inward bend of the rings; count them.

    ``arms`` has each label's arm length. ``points`` (N, 2) and ``depths`` (N,) are scratch space for the longest ring.
    """
    count = 0
    for number in range(len(firsts) - 1):
        ring = corners[firsts[number] : firsts[number + 1]]
        size, arm = 0, arms[ring[0, 2]]
        for i in range(len(ring)):
            across, down = ring[i, 0] - ring[i - 1, 0], ring[i, 1] - ring[i - 1, 1]
            for left in range(abs(across + down) - 1, -1, -1):
                points[size, 0] = ring[i, 0] - left * np.sign(across)
                points[size, 1] = ring[i, 1] - left * np.sign(down)
                depths[size] = left == 0
                size += 1
        if size < _SHORTEST_RING:
            continue
        path, depth, arm = points[:size], depths[:size], min(arm, max(2, size // _ARMS_PER_RING))
        for i in range(size):
            if depth[i]:
                before, after = i - arm, i + arm - size
                across, down = path[after, 0] - path[before, 0], path[after, 1] - path[before, 1]
                chord = math.sqrt(across * across + down * down)
                inward = (
                    across * (path[i, 1] - path[before, 1]) - down * (path[i, 0] - path[before, 0])
                ) / chord
                depth[i] = inward / chord if inward > max(_LEAST_DEPTH, _LEAST_BEND * chord / 2) else 0
        for i in range(size):
            is_deepest = depth[i] > 0
            for offset in range(1, arm // 2 + 1 if is_deepest else 0):
                is_deepest &= depth[i - offset] < depth[i] >= depth[i + offset - size]
            if is_deepest:
                for axis in range(2):
                    notches[count, X + axis] = path[i, axis]
                    notches[count, BEFORE_X + axis] = path[i - arm, axis]
                    notches[count, AFTER_X + axis] = path[i + arm - size, axis]
                notches[count, LABEL], notches[count, RING] = ring[0, 2], number
                count += 1
    return count


@helper
def _arm_cosine(notch: Any, end: int, across: float, down: float) -> float:
    """The cosine between a notch's arm and a direction."""
    x, y = notch[end] - notch[X], notch[end + 1] - notch[Y]
    return float((x * across + y * down) / math.sqrt(x * x + y * y))


@kernel
def pair_notches(
    notches: In2[np.int32], arms: In1[np.int64], nearby: In3[np.int64], partners: Out1[np.int64]
) -> None:
    """Write to ``partners`` (notches,) the notch with which each makes the best neck, or -1.

    ``nearby`` (notches, 3, 2) has ranges that hold all the notches of its label within ``LONGEST_NECK`` arms.
    """
    for i in range(len(notches)):
        own, least = notches[i], np.inf
        reach, partners[i] = LONGEST_NECK * arms[own[LABEL]], -1
        for band in range(3):
            for j in range(nearby[i, band, 0], nearby[i, band, 1]):
                other = notches[j]
                across, down = other[X] - own[X], other[Y] - own[Y]
                length = math.sqrt(across * across + down * down)
                if not 0 < length <= min(reach, least):
                    continue
                x, y = across / length, down / length
                comes, goes = _arm_cosine(own, BEFORE_X, x, y), _arm_cosine(own, AFTER_X, x, y)
                other_comes, other_goes = (
                    _arm_cosine(other, BEFORE_X, x, y),
                    _arm_cosine(other, AFTER_X, x, y),
                )
                widening = min(other_goes - comes, other_comes - goes) / 2
                is_facing = comes + goes < 0 < other_comes + other_goes
                if is_facing and widening >= _LEAST_WIDENING and length / widening < least:
                    least, partners[i] = length / widening, j


@kernel
def face_notches(
    corners: In2[np.int32], firsts: In1[np.int64], notches: In2[np.int32], ends: Out2[np.int32]
) -> None:
    """``ends`` (notches, 2) gets the nearest corner that each notch points at, on its own ring, if there is one."""
    for i in range(len(notches)):
        own, least = notches[i], np.inf
        for corner in range(firsts[own[RING]], firsts[own[RING] + 1]):
            across, down = corners[corner, 0] - own[X], corners[corner, 1] - own[Y]
            length = math.sqrt(across * across + down * down)
            if 0 < length < least:
                comes = _arm_cosine(own, BEFORE_X, across / length, down / length)
                goes = _arm_cosine(own, AFTER_X, across / length, down / length)
                if max(comes, goes) < 0 and comes + goes < -_LEAST_FACING:
                    least, ends[i, 0], ends[i, 1] = length, corners[corner, 0], corners[corner, 1]


@helper
def _separates(a: Any, b: Any, c: Any, d: Any) -> bool:
    """Whether the line through a and b has c and d on opposite sides."""
    across, down = float(b[X] - a[X]), float(b[Y] - a[Y])
    to_c, to_d = across * (c[Y] - a[Y]) - down * (c[X] - a[X]), across * (d[Y] - a[Y]) - down * (d[X] - a[X])
    return bool(to_c * to_d < 0)


@kernel
def mark_crossings(
    notches: In2[np.int32], nearby: In3[np.int64], partners: In1[np.int64], crossed: Out1[np.bool_]
) -> None:
    """Set ``crossed`` (notches,) for the necks that cross one from a nearby notch, as in a star."""
    for i in range(len(notches)):
        for band in range(3 if partners[i] >= 0 else 0):
            for j in range(max(i + 1, nearby[i, band, 0]), nearby[i, band, 1]):
                a, b, c, d = notches[i], notches[partners[i]], notches[j], notches[partners[j]]
                if partners[j] >= 0 and _separates(a, b, c, d) and _separates(c, d, a, b):
                    crossed[i] = crossed[j] = True
