"""A bounded summary of weighted points: the moments of those in each cell of a grid.

A row of moments is the weight, the D weighted sums, then the lower triangle of the weighted sums of
products. Whenever the cells outgrow their table, the grid's step doubles, so the final step is the finest
that fits, in whatever order the points came.
"""

import math
from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import Axes, In1, In2, Out1, Out2, helper
from segment_kernels.lanes import add_products, stack_doubles

_GOLDEN = -0x61C8864680B583EB  # Fibonacci hashing multiplies by 2**64 over the golden ratio.


@helper
def moment_count(axes: Axes) -> int:
    return (len(axes) + 1) * (len(axes) + 2) // 2


@helper
def _cell_hash(axes: Axes, position: Any, inverse_step: float) -> Any:
    """A 64-bit hash that stands for the cell at a position."""
    hashed: Any = 0
    for axis in range(len(axes)):
        hashed = (hashed + np.int64(np.floor(position[axis] * inverse_step))) * _GOLDEN
    return (hashed ^ (hashed >> 29)) * _GOLDEN


@helper
def _slot(hashed: int, slots: Any, hashes: Any) -> Any:
    """Where a cell's row number is in ``slots``, or belongs, by linear probing."""
    slot = np.uint64((hashed >> 40) & (len(slots) - 1))
    while slots[slot] != 0 and hashes[slots[slot]] != hashed:
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


@kernel
def add_points(
    axes: Axes,
    planes: In2[np.float32],
    weights: In1[np.float32],
    spreads: In2[np.float32],
    start: int,
    step: float,
    used: int,
    slots: Out1[np.uint32],
    hashes: Out1[np.int64],
    moments: Out2[np.float64],
) -> tuple[int, int]:
    """Add planes (D, at least N) with weights (N,) from ``start`` on, passing over NaN and weights of 0.

    ``spreads`` is as in ``em``. Rows 1 to ``used`` of ``moments`` and ``hashes`` are cells.
    ``slots`` is their hash table, whose length is a power of two. All three are updated.
    Returns the point at which the rows ran out (N if they did not) and the new ``used``.
    """
    position = stack_doubles(len(axes))
    for i in range(np.uint64(start), np.uint64(len(weights))):
        weight, check = np.float64(weights[i]), 0.0
        for axis in range(len(axes)):
            position[axis] = planes[axis, i]
            check += position[axis]
        if weight == 0 or math.isnan(check):
            continue
        hashed = _cell_hash(axes, position, 1 / step)
        slot = _slot(hashed, slots, hashes)
        if slots[slot] == 0:
            if used + 1 == len(hashes):
                return np.int64(i), used  # type: ignore[return-value]
            used += 1
            slots[slot], hashes[used] = used, hashed
            for column in range(moment_count(axes)):
                moments[used, column] = 0
        row = slots[slot]
        add_products(axes, moments, row, weight, position)
        for entry in range(len(spreads) if spreads.shape[1] else 0):
            moments[row, 1 + len(axes) + entry] += weight * spreads[entry, i]
    return len(weights), used


@kernel
def add_cells(
    axes: Axes,
    cells: In2[np.float64],
    start: int,
    step: float,
    used: int,
    slots: Out1[np.uint32],
    hashes: Out1[np.int64],
    moments: Out2[np.float64],
) -> tuple[int, int]:
    """Like ``add_points`` for rows of moments from a grid no coarser; they may be ``moments[1:]`` itself."""
    position = stack_doubles(len(axes))
    for i in range(start, len(cells)):
        for axis in range(len(axes)):
            position[axis] = np.float32(cells[i, 1 + axis] / cells[i, 0])
        hashed = _cell_hash(axes, position, 1 / step)
        slot = _slot(hashed, slots, hashes)
        new = slots[slot] == 0
        if new:
            if used + 1 == len(hashes):
                return i, used
            used += 1
            slots[slot], hashes[used] = used, hashed
        for column in range(moment_count(axes)):
            moments[slots[slot], column] = cells[i, column] + (0.0 if new else moments[slots[slot], column])
    return len(cells), used


@kernel
def describe(
    axes: Axes,
    moments: In2[np.float64],
    planes: Out2[np.float32],
    weights: Out1[np.float32],
    spreads: Out2[np.float32],
) -> None:
    """Write the mean (D, N), weight (N,) and covariance triangle (T, N) of N rows of moments."""
    for i in range(len(moments)):
        weights[i], entry = moments[i, 0], 0
        share = 1 / moments[i, 0]
        for a in range(len(axes)):
            planes[a, i] = moments[i, 1 + a] * share
            for b in range(a + 1):
                product = moments[i, 1 + a] * share * moments[i, 1 + b]
                spreads[entry, i] = (moments[i, 1 + len(axes) + entry] - product) * share
                entry += 1
