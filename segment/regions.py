"""Connected regions: one hierarchy of merges, cut at a scale or to a count."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from segment.color.painting import paint_colors
from segment.color.pixels import Pixels
from segment.color.points import Bytes
from segment.color.sources import ImageSource, load_pixels
from segment.color.spaces import rgb_of
from segment.context import Context, timed
from segment.options import checked_options
from segment.spatial.measures import Region, measure_regions
from segment.spatial.polygons import Polygon, trace_polygons
from segment.spatial.runs import Runs
from segment.workers import Workers

OUTLINE_COLOR = "#ffff00"
_SIDE_PER_OUTLINE_PIXEL = 1000  # outlines thicken with the photograph, so that they show on a screen


class Regions:
    """``labels`` is (H, W) int32: 4-connected regions, numbered from 0 in reading order; -1 is not counted."""

    def __init__(self, runs: Runs, pixels: Pixels, context: Context) -> None:
        self.labels = runs.painted(context.workers)
        self.timings, self.notices = context.timings, context.notices
        self.pixels = pixels
        self._runs, self._threads = runs, context.options.threads

    def __repr__(self) -> str:
        return f"<Regions {self.labels.shape}: {self._runs.label_count} regions>"

    @cached_property
    def regions(self) -> list[Region]:
        """Every region in id order, with its area, mean colour, centroid and box."""
        with timed(self.timings, "measuring"):
            return measure_regions(self._runs, self.pixels, Workers(self._threads))

    def render(self) -> Bytes:
        """(H, W, 3) uint8 RGB: each region in its mean colour, and black where not counted."""
        palette = np.array([(0, 0, 0), *(rgb_of(region.color) for region in self.regions)], np.uint8)
        return paint_colors(self.labels + 1, palette, Workers(self._threads))

    def outlines(self) -> Bytes:
        """(H, W, 3) uint8 RGB: the photograph, with the boundaries between regions in yellow."""
        import cv2

        labels, picture = self.labels, self.pixels.rgb(Workers(self._threads))
        lines = np.zeros(labels.shape, np.bool_)
        lines[:, :-1] = labels[:, :-1] != labels[:, 1:]
        lines[:-1] |= labels[:-1] != labels[1:]
        thickness = max(1, round(max(labels.shape) / _SIDE_PER_OUTLINE_PIXEL))
        thickened = cv2.dilate(lines.view(np.uint8), np.ones((thickness, thickness), np.uint8))
        picture.reshape(-1, 3)[np.flatnonzero(thickened.view(np.bool_))] = rgb_of(OUTLINE_COLOR)
        return picture

    def polygons(self) -> list[Polygon]:
        """Each region's exterior and holes, in id order. Together they tile the counted pixels exactly."""
        return trace_polygons(self.labels)


def find_regions(
    image: ImageSource, *, scale: float = 1.0, count: int | None = None, **options: Any
) -> Regions:
    """Divide a path, PIL image or array into connected regions of like colour and texture.

    A larger ``scale`` gives fewer regions, each a union of those at a smaller one. ``count`` asks for exactly
    that many instead.

    >>> found = find_regions("images/coffee.png", count=12)
    >>> found.labels.shape, len(found.regions)
    ((400, 600), 12)
    """
    context = Context(checked_options({**options, "scale": scale, "count": count}, "pixels", "regions"))
    return regions_of(load_pixels(image, context), context)


def regions_of(pixels: Pixels, context: Context) -> Regions:
    """``find_regions`` for pixels that are loaded already."""
    from segment.spatial.hierarchy import build_hierarchy, fitted_cost, leaves_and_graph  # these need OpenCV
    from segment.spatial.leaves import split_leaves

    scale, count = context.options.scale, context.options.count
    leaves, graph = leaves_and_graph(pixels, context)
    with timed(context.timings, "merging"):
        if count is not None and count > leaves.label_count:
            runs = split_leaves(leaves, count, context.workers)
        else:
            merges, levels = build_hierarchy(graph, fitted_cost())
            if count is None:
                merges = merges[: np.searchsorted(levels, math.log(scale) if scale else -math.inf)]
            runs = leaves.grouped(merges, count or 1)
    if count is not None:
        context.notices.extend(_count_notices(count, runs.label_count, leaves.label_count))
    with timed(context.timings, "labelling"):
        return Regions(runs, pixels, context)


def _count_notices(wanted: int, found: int, natural: int) -> list[str]:
    if found > wanted:
        return [f"found {found} regions, not {wanted}: the counted pixels lie in that many separate pieces"]
    if found < wanted:
        return [f"found {found} of the {wanted} regions asked for: there are no more pixels"]
    if found > natural:
        return [f"the image's edges give {natural} regions; they were cut along a grid to make {wanted}"]
    return []
