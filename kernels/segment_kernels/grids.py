"""Recursive edge-aware filtering and geodesic distances on a grid of cells."""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In2, Out2

_ROWS_AT_ONCE = 8  # Each step along a row waits for the last, so several rows take turns.
_DIAGONAL = np.float32(2**0.5)


@kernel
def spread(across: In2[np.float32], down: In2[np.float32], values: Out2[np.float32]) -> None:
    """Replace each of (h, w) ``values`` by a sum along its row, and then by a sum along its column.

    A term's weight is the product of the links on the way to it: ``across[y, x]`` joins a cell to the one
    on its right, ``down[y, x]`` to the one below. Two recursive passes each way give the sums exactly.
    """
    height, width = values.shape
    one, step = np.float32(1), np.uint64(1)
    for top in range(0, height, _ROWS_AT_ONCE):
        first, stop = np.uint64(top), np.uint64(min(top + _ROWS_AT_ONCE, height))
        for x in range(np.uint64(width - 1)):
            for y in range(first, stop):
                values[y, x + step] += across[y, x] * values[y, x]
        for back in range(width - 1):
            left = np.uint64(width - 2 - back)
            for y in range(first, stop):
                link = across[y, left]
                values[y, left] = link * values[y, left + step] + (one - link * link) * values[y, left]
    for y in range(height - 1):
        row, below, links = values[y], values[y + 1], down[y]
        for x in range(width):
            below[x] += links[x] * row[x]
    for y in range(height - 2, -1, -1):
        row, below, links = values[y], values[y + 1], down[y]
        for x in range(width):
            row[x] = links[x] * below[x] + (one - links[x] * links[x]) * row[x]


@kernel
def shorten_paths(costs: In2[np.float32], sweeps: int, distances: Out2[np.float32]) -> None:
    """Lower (h, w) ``distances`` along paths through eight neighbours, sweeping down and up in turn.

    This is a geodesic distance transform by raster scans.
    A step costs its length times the sum of the ``costs`` (h, w) at its two ends.
    """
    height, width = costs.shape
    for sweep in range(sweeps):
        for turn in range(height):
            y = height - 1 - turn if sweep & 1 else turn
            row, cost = distances[y], costs[y]
            if turn:
                behind = y + 1 if sweep & 1 else y - 1
                last, last_cost = distances[behind], costs[behind]
                for x in range(width):
                    row[x] = min(row[x], last[x] + (last_cost[x] + cost[x]))
                for x in range(width - 1):
                    row[x] = min(row[x], last[x + 1] + (last_cost[x + 1] + cost[x]) * _DIAGONAL)
                for x in range(width - 1):
                    row[x + 1] = min(row[x + 1], last[x] + (last_cost[x] + cost[x + 1]) * _DIAGONAL)
            # Both directions share a loop, so that their chains of dependent steps overlap.
            rightward, leftward = row[0], row[width - 1]
            for x in range(width - 1):
                back = np.uint64(width - 2 - x)
                rightward = min(row[x + 1], rightward + (cost[x] + cost[x + 1]))
                row[x + 1] = rightward
                leftward = min(row[back], leftward + (cost[back] + cost[back + np.uint64(1)]))
                row[back] = leftward
