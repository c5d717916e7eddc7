"""A summary of any number of points in bounded memory: the moments of each cell of a grid."""

import math
from typing import Any

import numpy as np

from segment.color.points import NO_COLUMNS, Doubles, Planes, Points, padded
from segment_kernels import cells


def finest_step(magnitude: float) -> float:
    """A step that keeps apart any values, up to this magnitude, that differ by more than float32 noise."""
    return 2.0 ** (math.frexp(max(magnitude, 1e-30))[1] - 20)


class CellGrid:
    """At most ``limit`` cells. ``step``, a power of two, doubles whenever there would be more."""

    def __init__(self, channels: int, limit: int, step: float) -> None:
        self.axes, self.limit, self.step = tuple(range(channels)), limit, step
        self._used = 0
        self._slots = np.zeros(4 << (limit - 1).bit_length(), np.uint32)
        self._marks = np.empty(limit + 1, np.int64)
        self._moments = np.empty((limit + 1, (channels + 1) * (channels + 2) // 2))

    def add_points(self, planes: Planes, weights: Planes, spreads: Planes = NO_COLUMNS) -> None:
        self._add(cells.add_points, len(weights), planes, weights, spreads)

    def add_cells(self, moments: Doubles, step: float) -> None:
        """Add another grid's ``moments()``."""
        if step > self.step:
            self._coarsen(step)
        self._add(cells.add_cells, len(moments), moments)

    def moments(self) -> Doubles:
        """A row for each cell, in an order that does not depend on the order of the points."""
        rows = slice(1, self._used + 1)
        return self._moments[rows].take(np.argsort(self._marks[rows]), axis=0)

    def _add(self, kernel: Any, size: int, *source: Any) -> None:
        done = 0
        while True:
            done, self._used = kernel(
                self.axes, *source, done, self.step, self._used, self._slots, self._marks, self._moments
            )
            if done == size:
                return
            self._coarsen(2 * self.step)

    def _coarsen(self, step: float) -> None:
        old = self._moments[1 : self._used + 1]
        self.step, self._used = step, 0
        self._slots.fill(0)
        self._add(cells.add_cells, len(old), old)


def cell_points(moments: Doubles, channels: int) -> Points:
    """Rows of moments as points with spreads."""
    values = np.zeros((moments.shape[1], padded(len(moments))), np.float32)
    planes, weights, spreads = values[1 : 1 + channels], values[0], values[1 + channels :]
    cells.describe(tuple(range(channels)), moments, planes, weights, spreads)
    return Points(planes, weights, spreads, len(moments), float(weights.sum(dtype=np.float64)))
