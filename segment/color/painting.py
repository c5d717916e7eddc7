"""Whole-image passes through a table: counting labels, and painting colours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Bytes
from segment.base.workers import Workers, spans
from segment.color.pixels import BytePixels
from segment_kernels.classify import count_labels
from segment_kernels.keys import UNCOUNTED_KEY, paint_rgb, to_rgb
from segment_kernels.lanes import WIDTH


def label_counts(labels: Bytes, workers: Workers) -> NDArray[np.int64]:
    """(256,): the pixels with each label."""
    flat = labels.reshape(-1)
    pieces = spans(flat.size, 1 << 21)
    counts = np.zeros((len(pieces), 8, 256), np.int64)
    workers.map(lambda i: count_labels(flat[pieces[i]], counts[i]), range(len(pieces)))
    total: NDArray[np.int64] = counts.sum(axis=(0, 1))
    return total


def paint_colors(labels: NDArray[Any], palette: Bytes, workers: Workers) -> Bytes:
    """``palette[labels]`` for (H, W) labels and an (N, 3) palette, several times faster."""
    flat = np.ascontiguousarray(labels).reshape(-1)
    picture = np.empty((flat.size, 3), np.uint8)
    palette = palette.ravel()
    workers.map(lambda span: paint_rgb(flat[span], palette, picture[span].ravel()), spans(flat.size, 1 << 18))
    return picture.reshape(*labels.shape, 3)


def recolor(image: Bytes, convert: Callable[[Bytes], Bytes], workers: Workers) -> Bytes:
    """``convert(image)`` for an (H, W, 3) image and a slow conversion, which sees each colour only once."""
    pixels = BytePixels.packed(image, 3, workers)
    keys = pixels.histogram(workers).keys
    colors = np.empty((len(keys) // WIDTH, WIDTH, 3), np.uint8)
    to_rgb(keys, colors.ravel())
    table = np.empty((UNCOUNTED_KEY, 3), np.uint8)
    table.view("V3")[keys, 0] = np.ascontiguousarray(convert(colors)).view("V3").ravel()
    return paint_colors(pixels.grid, table, workers)


def class_mask(labels: Bytes, class_id: int) -> Bytes:
    return np.negative(np.equal(labels, class_id).view(np.uint8))
