"""Area averaging of planes that have uncounted pixels."""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In2, Out2, Out3
from segment_kernels.lanes import WIDTH, load, splat, store, where


@kernel
def shrink(
    planes: In2[np.float32],
    top: int,
    height: int,
    width: int,
    first: int,
    stop: int,
    sums: Out2[np.float32],
    small: Out3[np.float32],
) -> None:
    """Fill rows ``first`` to ``stop`` of ``small`` (D + 1, h, w): the cells' means, then their counted share.

    ``planes`` (D, N) holds the rows of a (height, width) image from ``top`` on, and WIDTH values more.
    ``sums`` (D + 1, width rounded up) is scratch space. A cell with nothing counted has mean 0.
    """
    channels, rows, columns = len(planes), small.shape[1], small.shape[2]
    for row in range(first, stop):
        sums[:] = 0
        # In units of 1 / rows of a pixel, the borders of pixels and of cells are whole numbers.
        for y in range(row * height // rows, -(-(row + 1) * height // rows)):
            overlap = min((y + 1) * rows, (row + 1) * height) - max(y * rows, row * height)
            weight, start = splat(overlap / height), (y - top) * width
            for channel in range(channels + 1):
                for x in range(0, width, WIDTH):
                    value = load(planes, (min(channel, channels - 1), start + x))
                    part = weight * value if channel < channels else weight
                    store(sums, (channel, x), load(sums, (channel, x)) + where(value == value, part, 0.0))
        for column in range(columns):
            left, right = column * width // columns, ((column + 1) * width - 1) // columns
            before = (column * width - left * columns) / columns
            after = ((right + 1) * columns - (column + 1) * width) / columns
            counted = 0.0
            for channel in range(channels, -1, -1):
                total = -before * sums[channel, left] - after * sums[channel, right]
                for x in range(np.uint64(left), np.uint64(right + 1)):
                    total += sums[channel, x]
                if channel == channels:
                    counted = total
                    small[channel, row, column] = total * columns / width
                else:
                    small[channel, row, column] = total / counted if counted > 0 else 0.0
