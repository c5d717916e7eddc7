"""The rings of pixel corners around the regions of a label map."""

import numpy as np

from segment_kernels.compiler import In2, Out2, kernel

# East, south, west and north: the step, and the pixel ahead and to the right of a corner, as (y, x).
_STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))
_AHEAD_RIGHT = ((1, 1), (1, 0), (0, 0), (0, 1))


@kernel
def trace_rings(labels: In2[np.int32], seen: Out2[np.bool_], corners: Out2[np.int32]) -> int:
    """Walk around each region of ``labels`` (H + 2, W + 2, framed by -1), keeping it to the right.

    Returns the number of corners, which include the points where three regions meet. While there is room,
    ``corners`` (N, 4) gets x, y, the label and the ring's number. A region's first ring is its outer one.
    ``seen``, shaped like the labels, must be false and is overwritten.
    """
    count, ring = 0, 0
    for top in range(len(labels) - 2):
        for left in range(labels.shape[1] - 2):
            label = labels[top + 1, left + 1]
            if label < 0 or label == labels[top, left + 1] or seen[top, left]:
                continue
            y, x, heading, outside = top, left, 0, labels[top, left + 1]
            while not (heading == 0 and seen[y, x]):
                seen[y, x] |= heading == 0
                y, x = y + _STEPS[heading][0], x + _STEPS[heading][1]
                to_right, to_left = _AHEAD_RIGHT[heading], _AHEAD_RIGHT[(heading + 3) % 4]
                # Turning left first keeps a ring to one piece of the outside, so it never touches itself.
                if labels[y + to_left[0], x + to_left[1]] == label:
                    turn = 3
                else:
                    turn = 0 if labels[y + to_right[0], x + to_right[1]] == label else 1
                heading = (heading + turn) % 4
                to_left = _AHEAD_RIGHT[(heading + 3) % 4]
                before, outside = outside, labels[y + to_left[0], x + to_left[1]]
                if turn or outside != before:
                    if count < len(corners):
                        corners[count, 0], corners[count, 1] = x, y
                        corners[count, 2], corners[count, 3] = label, ring
                    count += 1
            ring += 1
    return count
