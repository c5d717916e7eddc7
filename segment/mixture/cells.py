"""A summary of any number of points in bounded memory: the moments of each cell of a grid."""

import math
from typing import Any

import numpy as np

from segment.base.planes import NO_COLUMNS, Doubles, Planes, Points, moment_count, padded
from segment.base.workers import Workers, part_count, spans
from segment_kernels import cell_moments

_POINTS_PER_CELL = 64  # a further grid must save more than it costs to fill and to merge
MOST_GRIDS = 8


def finest_step(magnitude: float) -> float:
    """A step that keeps apart any values, up to this magnitude, that differ by more than float32 noise."""
    return 2.0 ** (math.frexp(max(magnitude, 1e-30))[1] - 20)


class CellGrid:
    """At most ``limit`` cells. ``step`` doubles whenever there would be more."""

    def __init__(self, channels: int, limit: int, step: float) -> None:
        self.axes, self.limit, self.step = tuple(range(channels)), limit, step
        self._used = 0
        self._slots = np.zeros(4 << (limit - 1).bit_length(), np.uint32)
        self._marks = np.empty(limit + 1, np.int64)
        self._moments = np.empty((limit + 1, moment_count(channels)))

    def add_points(
        self, planes: Planes, weights: Planes, spreads: Planes = NO_COLUMNS, start: int = 0
    ) -> None:
        """Add the columns from ``start`` to the end of ``weights``."""
        self._add(cell_moments.add_points, start, len(weights), planes, weights, spreads)

    def add_cells(self, moments: Doubles, step: float) -> None:
        """Add another grid's ``moments()``."""
        if step > self.step:
            self._coarsen(step)
        self._add(cell_moments.add_cells, 0, len(moments), moments)

    def moments(self) -> Doubles:
        """A row for each cell, in an order that does not depend on the order of the points."""
        rows = slice(1, self._used + 1)
        return self._moments[rows].take(np.argsort(self._marks[rows]), axis=0)

    def _add(self, kernel: Any, done: int, size: int, *source: Any) -> None:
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
        self._add(cell_moments.add_cells, 0, len(old), old)


def merged(grids: list[CellGrid]) -> CellGrid:
    """The first grid, with the others added to it."""
    for grid in grids[1:]:
        grids[0].add_cells(grid.moments(), grid.step)
    return grids[0]


def gridded(points: Points, limit: int, step: float, workers: Workers) -> CellGrid:
    """The points in one grid. They are shared out by their number alone, so the sums ignore the threads."""

    def add(span: slice) -> CellGrid:
        grid = CellGrid(len(points.axes), limit, step)
        grid.add_points(points.planes, points.weights[: span.stop], points.spreads, span.start)
        return grid

    parts = part_count(points.size, _POINTS_PER_CELL * limit, MOST_GRIDS)
    return merged(workers.map(add, spans(points.size, -(-points.size // parts) or 1) or [slice(0, 0)]))


def cell_points(moments: Doubles, channels: int) -> Points:
    """Rows of moments as points with spreads."""
    values = np.zeros((moments.shape[1], padded(len(moments))), np.float32)
    planes, weights, spreads = values[1 : 1 + channels], values[0], values[1 + channels :]
    cell_moments.describe(tuple(range(channels)), moments, planes, weights, spreads)
    return Points(planes, weights, spreads, len(moments), float(weights.sum(dtype=np.float64)))
