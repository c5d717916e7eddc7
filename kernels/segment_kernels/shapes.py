"""Sums and extents over the runs of each label. A negative label is passed over."""

import numpy as np

from segment_kernels.classify import UNCOUNTED
from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out2

PIXELS, X, Y, XX, XY, YY = range(6)


@kernel
def add_moments(
    starts: In1[np.int64], labels: In1[np.int32], width: int, sums: Out2[np.float64], boxes: Out2[np.int64]
) -> None:
    """Add to ``sums`` (labels, 6) the pixels, and their indices' first and second powers.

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
def widen_ranges(
    starts: In1[np.int64], labels: In1[np.int32], width: int, axes: In2[np.float64], ranges: Out2[np.float64]
) -> None:
    """``ranges`` (labels, 2) grow to hold the least and greatest of x * axes[label, 0] + y * axes[label, 1]."""
    y = 0
    for run in range(len(labels)):
        y += starts[run] == (y + 1) * width
        label = labels[run]
        if label >= 0:
            first = (starts[run] - y * width) * axes[label, 0] + y * axes[label, 1]
            last = first + (starts[run + 1] - starts[run] - 1) * axes[label, 0]
            ranges[label, 0] = min(ranges[label, 0], first, last)
            ranges[label, 1] = max(ranges[label, 1], first, last)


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
