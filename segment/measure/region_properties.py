"""The area, colour, centroid and box of each label, from every one of its pixels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import CHUNK, Doubles, Planes
from segment.base.workers import Workers, row_spans
from segment.color.pixels import Pixels, shown_planes
from segment.measure.runs import Ints, Places, Runs
from segment_kernels.run_lengths import pack_runs, sum_runs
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
    (sums, boxes), (owners, values) = moments(runs), run_sums(runs, pixels, workers)
    colors = shown_planes(np.array([np.bincount(owners, channel) for channel in values]), pixels.shown_white)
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


def typical_area(ordered: Doubles | Places) -> float:
    """The median of sorted areas, weighted by their roots: neither much dust nor one large card decides it."""
    weights = np.cumsum(np.sqrt(ordered))
    return float(ordered[np.searchsorted(weights, weights[-1] / 2)])


def covariances(sums: Doubles) -> Doubles:
    """(labels, 2, 2): of x and y over each label's area, from its ``moments``."""
    pixels, spreads = sums[:, PIXELS], np.empty((len(sums), 2, 2))
    x, y = sums[:, X] / pixels, sums[:, Y] / pixels
    spreads[:, 0, 1] = spreads[:, 1, 0] = sums[:, XY] / pixels - x * y
    spreads[:, 0, 0] = sums[:, XX] / pixels - x * x + 1 / 12  # a pixel is a square, not a point
    spreads[:, 1, 1] = sums[:, YY] / pixels - y * y + 1 / 12
    return spreads


def run_sums(
    runs: Runs, pixels: Pixels, workers: Workers, derive: Callable[[Planes], Planes] = np.ascontiguousarray
) -> tuple[Ints, Doubles]:
    """The counted runs' labels, and the sums (channels, N) of their values, or of what ``derive`` makes of those."""

    def add_up(rows: slice) -> Doubles:
        span = slice(rows.start * pixels.shape[1], rows.stop * pixels.shape[1])
        first, last = np.searchsorted(runs.starts, [span.start, span.stop])
        starts, counted = runs.starts[first : last + 1], runs.labels[first:last] >= 0
        lengths = np.diff(starts)[counted]
        planes = pixels.planes(span if len(lengths) else slice(0, 1))
        planes = derive(planes[:, : pack_runs(starts[:-1][counted] - span.start, lengths, planes)])
        sums = np.empty((len(planes), len(lengths)))
        sum_runs(planes, lengths, sums)
        return sums

    sums = np.hstack(workers.map(add_up, row_spans(pixels.shape, 2 * CHUNK)))
    return runs.labels[runs.labels >= 0], sums


def hex_colors(rgb: Doubles) -> NDArray[np.str_]:
    """The text "#rrggbb" for each column of (3, N) values."""
    levels = np.rint(rgb.T).clip(0, 255).astype(np.uint8)
    return np.strings.add("#", np.frombuffer(levels.tobytes().hex().encode("utf-32-le"), "<U6"))
