"""Connected regions: one hierarchy of merges, cut at a scale or to a count."""

import math
from functools import cached_property

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.planes import Bytes
from segment.base.settings import Merging
from segment.base.workers import Workers
from segment.color.outlines import draw_outlines
from segment.color.painting import paint_colors
from segment.color.pixels import BytePixels, Pixels
from segment.color.spaces import rgb_of
from segment.measure.polygons import Polygon, trace_polygons
from segment.measure.region_properties import Region, measure_regions
from segment.measure.runs import Runs

OUTLINE_COLOR = "#ffff00"


class Regions:
    """``labels`` is (H, W) int32: 4-connected regions, numbered from 0 in reading order; -1 is not counted."""

    def __init__(self, runs: Runs, pixels: Pixels, workers: Workers, journal: Journal) -> None:
        self.labels = runs.painted(workers)
        self.timings, self.notices = journal.timings, journal.notices
        self.pixels = pixels
        self._runs, self._threads, self._journal = runs, workers.threads, journal

    def __repr__(self) -> str:
        return f"<Regions {self.labels.shape}: {self._runs.label_count} regions>"

    @cached_property
    def regions(self) -> list[Region]:
        """Every region in id order, with its area, mean colour, centroid and box."""
        with self._journal.timed("measuring"):
            return measure_regions(self._runs, self.pixels, Workers(self._threads))

    def render(self) -> Bytes:
        """(H, W, 3) uint8 RGB: each region in its mean colour, and black where not counted."""
        palette = np.array([(0, 0, 0), *(rgb_of(region.color) for region in self.regions)], np.uint8)
        return paint_colors(self.labels + 1, palette, Workers(self._threads))

    def outlines(self) -> Bytes:
        """(H, W, 3) uint8 RGB: the photograph, with the boundaries between regions in yellow."""
        workers = Workers(self._threads)
        yellow = np.full((self._runs.label_count, 3), rgb_of(OUTLINE_COLOR), np.uint8)
        return draw_outlines(self.pixels.rgb(workers), self.labels, yellow, workers, tint=False)

    def polygons(self) -> list[Polygon]:
        """Each region's exterior and holes, in id order. Together they tile the counted pixels exactly."""
        return list(trace_polygons(self._runs))


def regions_of(pixels: Pixels, merging: Merging, seed: int, workers: Workers, journal: Journal) -> Regions:
    from segment.regions.hierarchy import build_hierarchy, fitted_cost, leaves_and_graph  # these need OpenCV
    from segment.regions.leaves import split_leaves

    scale, count = merging.scale, merging.count
    pixels = _in_color(pixels, workers)
    leaves, graph = leaves_and_graph(pixels, seed, workers, journal)
    with journal.timed("merging"):
        if count is not None and count > leaves.label_count:
            runs = split_leaves(leaves, count, workers)
        else:
            merges, levels = build_hierarchy(graph, fitted_cost())
            if count is None:
                merges = merges[: np.searchsorted(levels, math.log(scale) if scale else -math.inf)]
            runs = leaves.grouped(merges, count or 1)
    if count is not None:
        journal.notices.extend(_count_notices(count, runs.label_count, leaves.label_count))
    with journal.timed("labelling"):
        return Regions(runs, pixels, workers, journal)


def _in_color(pixels: Pixels, workers: Workers) -> Pixels:
    """Regions are merged by rules for photographs, so chosen bands become the picture that shows them."""
    if pixels.channels > 3:
        raise InvalidValue(f"regions are found in up to three bands, not in {pixels.channels}")
    if (pixels.channels, pixels.shown_white) == (3, 255):
        return pixels
    shown = BytePixels.packed(pixels.rgb(workers), 3, workers)
    shown.hide(pixels.counted(), workers)
    return shown.standing_for(pixels)


def _count_notices(wanted: int, found: int, natural: int) -> list[str]:
    if found > wanted:
        return [f"found {found} regions, not {wanted}: the counted pixels lie in that many separate pieces"]
    if found < wanted:
        return [f"found {found} of the {wanted} regions asked for: there are no more pixels"]
    if found > natural:
        return [f"the image's edges give {natural} regions; they were cut along a grid to make {wanted}"]
    return []
