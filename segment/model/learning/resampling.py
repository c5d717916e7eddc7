"""Halving and enlarging (D, h, w) planes, in bands of rows."""

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes
from segment.base.workers import Workers, spans
from segment_kernels.lanes import WIDTH
from segment_kernels.pyramids import enlarge_span, halve

_BAND_VALUES = 1 << 17  # More repeats fewer rows at the bands' ends, and overflows the cache.


def bands(height: int, width: int) -> list[slice]:
    """Rows in pieces that stay in the cache."""
    return spans(height, max(8, _BAND_VALUES // width))


def rows_around(rows: slice, height: int) -> NDArray[np.int64]:
    """The rows that halve into those, and one more at each end; beyond the image, its outer rows repeat."""
    return np.arange(2 * rows.start - 1, 2 * rows.stop + 1, dtype=np.int64).clip(0, height - 1)


def halve_rows(planes: Planes, rows: NDArray[np.int64], width: int, first: int, small: Planes) -> None:
    """Write those rows of (D, ...) planes, blurred and halved, to ``small`` from row ``first`` on."""
    halve(planes.reshape(len(planes), -1), rows * width, first, np.empty(width + 3, np.float32), small)


def halved(planes: Planes, workers: Workers) -> Planes:
    """Blurred, with a value for each square of 2 x 2. NaN is left out."""
    height, width = planes.shape[1:]
    small = np.empty((len(planes), -(-height // 2), -(-width // 2)), np.float32)

    def fill(rows: slice) -> None:
        wanted = rows_around(rows, height)
        band = np.ascontiguousarray(planes[:, wanted[0] : wanted[-1] + 1])
        halve_rows(band, wanted - wanted[0], width, rows.start, small)

    workers.map(fill, bands(small.shape[1], width))
    return small


def lines_for(small: Planes) -> Planes:
    """The scratch space of the kernels that enlarge it."""
    return np.empty((len(small), small.shape[2] + WIDTH + 3), np.float32)


def enlarge(small: Planes, factor: int, width: int, span: slice, planes: Planes) -> None:
    """Write (D, h, w) values, interpolated at a span of a finer grid, to planes with WIDTH columns to spare."""
    if factor == 1:
        planes[:, : span.stop - span.start] = small.reshape(len(small), -1)[:, span]
    else:
        enlarge_span(small, factor, width, span.start, span.stop, lines_for(small), planes)
