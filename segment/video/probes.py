"""Short runs of pixels at the same places in every frame. They show what changes from one to the next."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes
from segment.color.pixels import Pixels
from segment.light.sampling import even_places
from segment_kernels.lanes import WIDTH

PROBES = 512  # More runs would notice smaller parts of a frame, and cost time in every frame.


@lru_cache(4)
def _places(height: int, width: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    _, down, across = even_places(PROBES)
    lefts = (across * width - WIDTH / 2).clip(0, max(0, width - WIDTH)).astype(np.intp)
    return (down * height).astype(np.intp)[:, None], (lefts[:, None] + np.arange(WIDTH)) % width


def probes_of(pixels: Pixels) -> Planes:
    """(channels, PROBES * WIDTH) stored values, NaN where not counted."""
    return pixels.take(*_places(*pixels.shape)).planes(slice(0, PROBES * WIDTH))


def shifted_probes(pixels: Pixels, down: int, across: int) -> Planes:
    """Like ``probes_of``, so many pixels further on; NaN beyond the frame."""
    (height, width), (rows, columns) = pixels.shape, _places(*pixels.shape)
    rows, columns = rows + down, columns + across
    inside = rows.clip(0, height - 1), columns.clip(0, width - 1)
    probes = pixels.take(*inside).planes(slice(0, PROBES * WIDTH))
    return np.where(((rows == inside[0]) & (columns == inside[1])).ravel(), probes, np.float32(np.nan))


def run_means(planes: Planes) -> Planes:
    """(..., PROBES): the mean of each run."""
    return planes.reshape(*planes.shape[:-1], PROBES, WIDTH) @ np.full(WIDTH, 1 / WIDTH, np.float32)


def quantile(values: NDArray[Any], share: float) -> float:
    """Of a flat array, in a tenth of the time of NumPy's own."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
