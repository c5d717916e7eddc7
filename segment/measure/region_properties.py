"""The area, colour, centroid and box of each label, from every one of its pixels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import CHUNK, Doubles
from segment.base.workers import Workers, row_spans
from segment.color.pixels import Pixels, shown_planes
from segment.measure.runs import Ints, Places, Runs
from segment_kernels.run_lengths import sum_runs
from segment_kernels.shapes import PIXELS, XX, XY, YY, X, Y, add_moments


@dataclass(frozen=True)
class Region:
    """One connected region. Positions are x, y in pixel indices; the box's right and bottom lie outside it."""

    id: int
    area: int
    color: str
    centroid: tuple[float, float]
    box: tuple[int, int, int, int]  # left, top, right, bottom


def measure_regions(runs: Runs, pixels: Pixels, workers: Workers) -> list[Region]:
    runs = runs.relabelled(np.arange(runs.label_count, dtype=np.int32), runs.label_count)
    (sums, boxes), (owners, run_sums) = moments(runs), run_colors(runs, pixels, workers)
    colors = np.array([np.bincount(owners, channel) for channel in run_sums])
    areas = sums[:, PIXELS]
    columns = areas.astype(int), hex_colors(colors / areas), sums[:, [X, Y]] / areas[:, None], boxes
    return [
        Region(label, area, color, tuple(centroid), tuple(box))
        for label, (area, color, centroid, box) in enumerate(zip(*(c.tolist() for c in columns), strict=True))
    ]


def moments(runs: Runs) -> tuple[Doubles, Places]:
    """Each label's sums (labels, 6) and box (labels, 4), as ``add_moments`` has them."""
    sums, boxes = np.zeros((runs.label_count, 6)), np.zeros((runs.label_count, 4), np.int64)
    boxes[:, :2] = max(runs.shape)
    add_moments(runs.starts, runs.labels, runs.shape[1], sums, boxes)
    return sums, boxes


def on_edge(boxes: Places, shape: tuple[int, int]) -> NDArray[np.bool_]:
    return np.asarray((boxes == (0, 0, *shape[::-1])).any(axis=1))


def covariances(sums: Doubles) -> Doubles:
    """(labels, 2, 2): of x and y over each label's area, from its ``moments``."""
    pixels, spreads = sums[:, PIXELS], np.empty((len(sums), 2, 2))
    x, y = sums[:, X] / pixels, sums[:, Y] / pixels
    spreads[:, 0, 1] = spreads[:, 1, 0] = sums[:, XY] / pixels - x * y
    spreads[:, 0, 0] = sums[:, XX] / pixels - x * x + 1 / 12  # a pixel is a square, not a point
    spreads[:, 1, 1] = sums[:, YY] / pixels - y * y + 1 / 12
    return spreads


def run_colors(runs: Runs, pixels: Pixels, workers: Workers) -> tuple[Ints, Doubles]:
    """The counted runs' labels, and their sums (3, N) of red, green and blue as those are shown."""

    def add_up(rows: slice) -> Doubles:
        span = slice(rows.start * pixels.shape[1], rows.stop * pixels.shape[1])
        first, last = np.searchsorted(runs.starts, [span.start, span.stop])
        sums, planes = np.empty((3, last - first)), pixels.planes(span)
        planes = planes if len(planes) >= 3 else shown_planes(planes, 255)
        sum_runs(planes, runs.starts[first : last + 1], runs.labels[first:last], sums)
        return np.asarray(sums.compress(runs.labels[first:last] >= 0, axis=1) * (255 / pixels.shown_white))

    sums = np.hstack(workers.map(add_up, row_spans(pixels.shape, 2 * CHUNK)))
    return runs.labels[runs.labels >= 0], sums


def hex_colors(rgb: Doubles) -> NDArray[np.str_]:
    """The text "#rrggbb" for each column of (3, N) values."""
    levels = np.rint(rgb.T).clip(0, 255).astype(np.uint8)
    return np.strings.add("#", np.frombuffer(levels.tobytes().hex().encode("utf-32-le"), "<U6"))
