"""Label images as colour pictures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.color.points import Bytes
from segment.workers import Workers, spans
from segment_kernels.keys import paint_rgb


def paint_colors(labels: NDArray[Any], palette: Bytes, workers: Workers) -> Bytes:
    """``palette[labels]`` for (H, W) labels and an (N, 3) palette, several times faster."""
    flat = np.ascontiguousarray(labels).reshape(-1)
    picture = np.empty((flat.size, 3), np.uint8)
    palette = np.ascontiguousarray(palette)
    workers.map(lambda span: paint_rgb(flat[span], palette, picture[span]), spans(flat.size, 1 << 18))
    return picture.reshape(*labels.shape, 3)
