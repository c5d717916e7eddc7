"""Absorbing specks: connected patches of one label that are too small to keep."""

import numpy as np

from segment.base.planes import Bytes
from segment.base.workers import Workers, row_spans
from segment.measure.runs import connected, encoded
from segment_kernels.classify import UNCOUNTED
from segment_kernels.speck_merging import join_specks


def absorb_specks(labels: Bytes, min_area: int, workers: Workers) -> Bytes:
    """New (H, W) labels in which no 4-connected patch under ``min_area`` pixels has a counted neighbour.

    Unsure pixels form patches as a class does. Every two passes at least halve the number of specks.
    """
    shape = labels.shape[0], labels.shape[1]
    bands = workers.map(lambda rows: encoded(labels[rows], rows.start), row_spans(shape))
    for _, values in bands:
        values[values == UNCOUNTED] = -1
    while True:
        values, patches = np.concatenate([band[1] for band in bands]), connected(bands, shape)
        work = np.empty((patches.label_count, 4), np.int64)
        if not join_specks(
            patches.starts, patches.labels, patches.links, shape[1], min(min_area, labels.size), work, values
        ):
            return np.repeat(values.astype(np.uint8), np.diff(patches.starts)).reshape(shape)
        starts, values = patches._replace(labels=values).fused()
        bands = [(starts[:-1], values)]
