"""Sums and extents over the runs of each label. A negative label is passed over."""

import math

import numpy as np

from segment_kernels.classify import UNCOUNTED
from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, In3, Out1, Out2, Out3

PIXELS, X, Y, XX, XY, YY = range(6)


@kernel
def add_moments(
    starts: In1[np.int64], labels: In1[np.int32], width: int, sums: Out2[np.float64], boxes: Out2[np.int64]
) -> None:
    """Add to ``sums`` (labels, 6) the raw image moments up to the second order.

    ``boxes`` (labels, 4) grow to hold the pixels: left, top, right, bottom.
    """
    y = 0
    for run in range(len(labels)):
        y += starts[run] == (y + 1) * width
        label = labels[run]
        if label >= 0:
            left, count = starts[run] - y * width, starts[run + 1] - starts[run]
            x = left + (count - 1) / 2
            sums[label, PIXELS] += count
            sums[label, X] += count * x
            sums[label, Y] += count * y
            sums[label, XX] += count * (x * x + (count * count - 1) / 12)
            sums[label, XY] += count * x * y
            sums[label, YY] += count * y * y
            boxes[label, 0], boxes[label, 1] = min(boxes[label, 0], left), min(boxes[label, 1], y)
            boxes[label, 2], boxes[label, 3] = max(boxes[label, 2], left + count), y + 1


@kernel
def add_fourth_powers(
    starts: In1[np.int64],
    labels: In1[np.int32],
    width: int,
    centres: In2[np.float64],
    steps: In2[np.float64],
    sums: Out2[np.float64],
) -> None:
    """Add to ``sums`` (labels, 2) the integral of z ** 4, for the complex position z about the label's centre."""
    across, down = complex(steps[0, 0], steps[0, 1]), complex(steps[1, 0], steps[1, 1])
    factor, y = across.conjugate() * (0.2 / (steps[0, 0] ** 2 + steps[0, 1] ** 2)), 0
    for run in range(len(labels)):
        y += starts[run] == (y + 1) * width
        label = labels[run]
        if label >= 0:
            a = across * (starts[run] - y * width - 0.5 - centres[label, 0]) + down * (y - centres[label, 1])
            b = a + across * (starts[run + 1] - starts[run])
            integral = (b * b * b * b * b - a * a * a * a * a) * factor
            sums[label, 0] += integral.real
            sums[label, 1] += integral.imag


@kernel
def measure_boxes(
    starts: In1[np.int64],
    labels: In1[np.int32],
    width: int,
    spreads: In3[np.float64],
    steps: In2[np.float64],
    angles: In1[np.float64],
    room: Out3[np.float64],
    sides: Out2[np.float64],
) -> None:
    """Write to ``sides`` (2, labels) each label's extents along its angle and across it, in the units of ``steps``.

    The outermost pixels give an extent to within a pixel. The covariances ``spreads`` (labels, 2, 2) give a finer one,
    as of an ellipse or a rectangle, if that agrees. ``room`` (labels, 2, 4) is scratch space.
    """
    for label in range(len(angles)):
        cosine, sine = math.cos(angles[label]), math.sin(angles[label])
        for side, (u, v) in enumerate(((cosine, sine), (-sine, cosine))):
            # A row holds what a step in x and one in y add along this side, then the least and greatest position.
            axis = room[label, side]
            axis[0], axis[1] = u * steps[0, 0] + v * steps[0, 1], u * steps[1, 0] + v * steps[1, 1]
            axis[2], axis[3] = np.inf, -np.inf
    y = 0
    for run in range(len(labels)):
        y += starts[run] == (y + 1) * width
        if labels[run] >= 0:
            for side in range(2):
                axis = room[np.uint64(labels[run]), side]
                first = (starts[run] - y * width) * axis[0] + y * axis[1]
                last = first + (starts[run + 1] - starts[run] - 1) * axis[0]
                axis[2], axis[3] = min(axis[2], first, last), max(axis[3], first, last)
    for label in range(len(angles)):
        for side in range(2):
            axis, spread = room[label, side], spreads[label]
            u, v = axis[0], axis[1]
            pixel = max(abs(u), abs(v))
            outermost = axis[3] - axis[2] + pixel
            deviation = math.sqrt(u * u * spread[0, 0] + 2 * u * v * spread[0, 1] + v * v * spread[1, 1])
            as_ellipse, as_rectangle = 4 * deviation - outermost, math.sqrt(12) * deviation - outermost
            refinement = as_ellipse if abs(as_ellipse) < abs(as_rectangle) else as_rectangle
            sides[side, label] = outermost + (refinement if abs(refinement) <= 1.25 * pixel else 0.0)


@kernel
def row_extents(
    starts: In1[np.int64], labels: In1[np.int32], width: int, offsets: In1[np.int64], extents: Out2[np.int32]
) -> None:
    """Lower ``extents[offsets[label] + y]`` to the label's least x in row y, and to minus its greatest."""
    y = 0
    for run in range(len(labels)):
        y += starts[run] == (y + 1) * width
        if labels[run] >= 0:
            row = np.uint64(offsets[labels[run]] + y)
            extents[row, 0] = min(extents[row, 0], starts[run] - y * width)
            extents[row, 1] = y * width + 1 - starts[run + 1]


@kernel
def count_in_hulls(
    extents: In2[np.int32], heights: In1[np.int64], chain: Out2[np.int64], counts: Out1[np.int64]
) -> None:
    """Write to ``counts`` how many pixel centres lie in the convex hull of the middles of each label's pixels' sides.

    ``extents`` are from ``row_extents``, ``heights`` rows for each label. Each side of a hull is Andrew's monotone
    chain, in half pixels. ``chain`` (2 * the greatest height + 1, 2) is scratch space.
    """
    first = 0
    for label in range(len(heights)):
        rows, count = extents[first : first + heights[label]], heights[label]
        for side in range(2):
            size = 0
            for y in range(2 * len(rows) + 1):  # odd at the rows' centres
                upper, lower = rows[max(y - 1, 0) >> 1, side], rows[min(y >> 1, len(rows) - 1), side]
                x = 2 * np.int64(min(upper, lower)) - (y & 1)
                while size > 1:
                    x0, y0 = chain[size - 2, 0], chain[size - 2, 1]
                    if (chain[size - 1, 0] - x0) * (y - y0) < (x - x0) * (chain[size - 1, 1] - y0):
                        break
                    size -= 1
                chain[size, 0], chain[size, 1] = x, y
                size += 1
            for i in range(size - 1):
                x0, y0 = chain[i, 0], chain[i, 1]
                across, down = chain[i + 1, 0] - x0, chain[i + 1, 1] - y0
                for y in range(y0 | 1, y0 + down, 2):
                    count += -(x0 * down + across * (y - y0)) // (2 * down)
        counts[label], first = count, first + len(rows)


@kernel
def count_in_spans(labels: In2[np.uint8], spans: In2[np.int32], counts: Out2[np.int64]) -> None:
    """Add to ``counts`` (owners, classes + 1) the labels under ``spans`` (N, 4): owner, row, left, right.

    The last column gets the unsure pixels; uncounted ones are passed over.
    """
    for i in range(len(spans)):
        owner, row, x, right = spans[i, 0], labels[spans[i, 1]], np.int64(spans[i, 2]), spans[i, 3]
        while x < right:
            label, first = row[np.uint64(x)], x
            while x < right and row[np.uint64(x)] == label:
                x += 1
            if label != UNCOUNTED:
                counts[owner, min(label, counts.shape[1] - 1)] += x - first
