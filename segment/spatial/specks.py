"""Absorbing specks: connected patches of one label that are too small to keep."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.color.points import Bytes
from segment_kernels.specks import join_specks


def absorb_specks(labels: Bytes, min_area: int) -> Bytes:
    """New (H, W) labels in which no 4-connected patch under ``min_area`` pixels has a counted neighbour.

    Unsure pixels form patches as a class does. Every two passes at least halve the number of specks.
    """
    flat, width = labels.reshape(-1), labels.shape[1]
    begins = np.empty(flat.size + 1, np.bool_)
    np.not_equal(flat[1:], flat[:-1], out=begins[1:-1])
    begins[::width] = True
    starts: NDArray[Any] = np.flatnonzero(begins).astype(np.int32 if flat.size < 2**31 else np.int64)
    runs = flat[starts[:-1]]
    while join_specks(starts, width, min(min_area, flat.size), runs, np.empty((4, len(runs)), starts.dtype)):
        kept = starts % width == 0
        kept[1:-1] |= runs[1:] != runs[:-1]
        starts, runs = starts[kept], runs[kept[:-1]]
    return np.repeat(runs, np.diff(starts)).reshape(labels.shape)
