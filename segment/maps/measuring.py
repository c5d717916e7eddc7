"""The area, colour, centroid and box of each region, from every one of its pixels."""

from dataclasses import dataclass

import numpy as np

from segment.base.workers import Workers, row_spans
from segment.maps.runs import Places, Runs
from segment.pixels.pixels import Pixels
from segment.pixels.spaces import hex_color
from segment.points.planes import CHUNK, Doubles
from segment_kernels.runs import sum_runs


@dataclass(frozen=True)
class Region:
    """One connected region. Positions are x, y in pixel indices; the box's right and bottom lie outside it."""

    id: int
    area: int
    color: str
    centroid: tuple[float, float]
    box: tuple[int, int, int, int]  # left, top, right, bottom


def measure_regions(runs: Runs, pixels: Pixels, workers: Workers) -> list[Region]:
    starts, labels = runs.fused()
    counted = labels >= 0
    owners, lengths = labels[counted].astype(np.intp), np.diff(starts)[counted]
    rows, lefts = np.divmod(starts[:-1][counted], runs.shape[1])
    areas = np.bincount(owners, lengths)
    sums = [
        *_color_sums(starts, pixels, workers)[:, counted],
        (lefts + (lengths - 1) / 2) * lengths,
        rows * lengths,
    ]
    means = np.column_stack([np.bincount(owners, values) / areas for values in sums])
    boxes = np.zeros((4, runs.label_count), np.int64)
    boxes[:2] = max(runs.shape)
    np.minimum.at(boxes[0], owners, lefts)
    np.minimum.at(boxes[1], owners, rows)
    np.maximum.at(boxes[2], owners, lefts + lengths)
    np.maximum.at(boxes[3], owners, rows + 1)
    return [
        Region(
            label,
            int(area),
            hex_color(mean[:3]),
            (float(mean[3]), float(mean[4])),
            (left, top, right, bottom),
        )
        for label, (area, mean, (left, top, right, bottom)) in enumerate(
            zip(areas, means, boxes.T.tolist(), strict=True)
        )
    ]


def _color_sums(starts: Places, pixels: Pixels, workers: Workers) -> Doubles:
    """(3, runs)."""

    def add_up(rows: slice) -> Doubles:
        span = slice(rows.start * pixels.shape[1], rows.stop * pixels.shape[1])
        first, last = np.searchsorted(starts, [span.start, span.stop])
        sums = np.empty((3, last - first))
        sum_runs(pixels.planes(span), starts[first : last + 1], sums)
        return sums

    return np.hstack(workers.map(add_up, row_spans(pixels.shape, 2 * CHUNK)))
