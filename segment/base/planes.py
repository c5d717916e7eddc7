"""Weighted points in the layout that the kernels take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment_kernels.keys import list_flagged
from segment_kernels.lanes import WIDTH

Planes = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bytes = NDArray[np.uint8]

NO_COLUMNS: Planes = np.empty((0, 0), np.float32)
CHUNK = 2000 * WIDTH  # points converted and classified at a time: their planes stay in the L2 cache

# Until glibc has seen a large block freed, it returns every mid-sized array to the system, and the page
# faults of the next one take longer than the kernels that fill it. Freeing this one raises its mmap threshold.
np.empty(30 << 20, np.uint8)


def padded(size: int) -> int:
    """The size rounded up to whole vectors."""
    return -(-size // WIDTH) * WIDTH


def empty_planes(rows: int, columns: int) -> Planes:
    """They start at a cache line, unlike NumPy's own arrays, so that no vector lies across two."""
    spare = np.empty(rows * columns + WIDTH, np.float32)
    start = -spare.__array_interface__["data"][0] // spare.itemsize % WIDTH
    return spare[start : start + rows * columns].reshape(rows, columns)


def moment_count(channels: int) -> int:
    """The length of a row of moments, and the number of a full component's parameters."""
    return (channels + 1) * (channels + 2) // 2


def axes_of(planes: NDArray[Any]) -> tuple[int, ...]:
    """(0, ..., D - 1). A tuple's length is part of its type, so a kernel is compiled for each D."""
    return tuple(range(len(planes)))


def planes_of(rows: NDArray[Any]) -> Planes:
    """(N, D) values as planes (D, N rounded up), padded with 0."""
    planes = np.zeros((rows.shape[1], padded(len(rows))), np.float32)
    planes[:, : len(rows)] = rows.T
    return planes


class Points(NamedTuple):
    """``size`` points, padded with points of weight 0. A point with a spread stands for a cell of points."""

    planes: Planes  # (D, N)
    weights: Planes  # (N,)
    spreads: Planes  # (D * (D + 1) / 2, N): the lower triangle of each cell's covariance; or NO_COLUMNS
    size: int
    mass: float  # the sum of the weights

    @classmethod
    def from_rows(cls, rows: NDArray[Any], weights: NDArray[Any]) -> "Points":
        """Points from (N, D) values and (N,) weights."""
        narrowed = planes_of(weights[:, None])[0]
        return cls(planes_of(rows), narrowed, NO_COLUMNS, len(rows), float(narrowed.sum(dtype=np.float64)))

    @property
    def axes(self) -> tuple[int, ...]:
        return axes_of(self.planes)

    @property
    def rows(self) -> Doubles:
        """The (size, D) positions."""
        return self.planes[:, : self.size].T.astype(np.float64)

    def planes_at(self, span: slice) -> Planes:
        """Contiguous planes that begin with a span of the points."""
        return self.planes if span.start == 0 else self.planes[:, span.start : padded(span.stop)].copy()

    @property
    def inner_variance(self) -> float:
        """The mean squared distance of the original points from their cells' means."""
        if not self.spreads.size:
            return 0.0
        traces = self.spreads[[axis * (axis + 3) // 2 for axis in self.axes]].sum(axis=0, dtype=np.float64)
        return max(0.0, float((traces * self.weights).sum()) / self.mass)


def flagged(flags: NDArray[np.bool_]) -> NDArray[np.int64]:
    """``np.flatnonzero`` for a contiguous array, several times faster."""
    places = np.empty(np.count_nonzero(flags) + 1, np.int64)
    list_flagged(flags.reshape(-1).view(np.uint8), places)
    return places[:-1]


def counted_up(firsts: NDArray[Any], counts: NDArray[Any]) -> NDArray[np.int64]:
    """``range(first, first + count)`` for each pair, joined."""
    return np.asarray(np.repeat(firsts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum()))
