"""The size and shape of each object. The rows of ``steps`` are a pixel's two sides, in real units."""

import numpy as np

from segment.base.planes import Doubles
from segment.measure.polygons import rings_of
from segment.measure.region_properties import covariances
from segment.measure.runs import Places, Runs
from segment.measure.units import Scale
from segment_kernels.shapes import PIXELS, X, Y, add_fourth_powers, count_in_hulls, measure_boxes, row_extents

_LEAST_ELONGATION = 1.15  # In a rounder shape, the direction of the principal axis is mostly noise.


def perimeters_and_circularities(objects: Runs, scale: Scale) -> Doubles:
    """(2, objects): of the outer outlines; holes do not count.

    Straightening the stairs of a small round outline also cuts its curve, so it is never taken to be shorter than a
    circle of the same area.
    """
    rings = rings_of(objects)
    outer, x, y = np.unique(rings.labels, return_index=True)[1], rings.corners[:, 0], rings.corners[:, 1]
    rises = np.diff(y, append=0)
    rises[rings.firsts[1:] - 1] = y[rings.firsts[:-1]] - y[rings.firsts[1:] - 1]
    areas = np.add.reduceat(np.multiply(x, rises, dtype=np.int64), rings.firsts[:-1])[outer]
    circles = np.sqrt(areas * (4 * np.pi * scale.pixel_area))
    perimeters = np.maximum(rings.lengths(scale.steps)[outer], circles)
    return np.array([perimeters, (circles / perimeters) ** 2])


def convex_areas(objects: Runs, boxes: Places) -> Places:
    """The pixels in each object's convex hull, from the boxes of its ``moments``."""
    heights = boxes[:, 3] - boxes[:, 1]
    extents, counts = np.full((heights.sum(), 2), objects.shape[1], np.int32), np.empty_like(heights)
    row_extents(objects.starts, objects.labels, objects.shape[1], heights.cumsum() - boxes[:, 3], extents)
    count_in_hulls(extents, heights, np.empty((2 * heights.max(initial=0) + 1, 2), np.int64), counts)
    return counts


def angles(sums: Doubles, steps: Doubles) -> Doubles:
    """Of the principal axes, in degrees anticlockwise from the image's rows: from 0 to under 180."""
    (across, down), ((xx, xy), (_, yy)) = np.linalg.norm(steps, axis=1), covariances(sums).transpose(1, 2, 0)
    # Rounding keeps the noise of the sums from turning a level object by 180 degrees, or a disc by any angle.
    sine, cosine = (-2 * xy).round(6), (xx * (across / down) - yy * (down / across)).round(6) + 0.0
    return np.asarray(np.degrees(np.arctan2(sine, cosine)) / 2 % 180)


def lengths_and_widths(objects: Runs, sums: Doubles, steps: Doubles) -> Doubles:
    """(2, objects): the sides of the box along the principal axis, from the objects and their ``moments``.

    A square has no such axis. Shapes that are not elongated also try the direction of their sides, which their
    fourth moment shows, and take the smaller box.
    """
    spreads = covariances(sums)
    xx, xy, _, yy = np.kron(steps, steps).T @ spreads.reshape(-1, 4).T  # in real units
    sides = _box(objects, spreads, steps, np.arctan2(2 * xy, xx - yy) / 2)
    excess = np.hypot(2 * xy, xx - yy)
    is_round = xx + yy + excess < _LEAST_ELONGATION**2 * (xx + yy - excess)
    if is_round.any():
        powers, centres = np.zeros((len(sums), 2)), np.ascontiguousarray(sums[:, [X, Y]] / sums[:, [PIXELS]])
        add_fourth_powers(objects.starts, objects.labels, objects.shape[1], centres, steps, powers)
        other = _box(objects, spreads, steps, np.arctan2(-powers[:, 1], -powers[:, 0]) / 4)
        sides = np.where(is_round & (other.prod(axis=0) < sides.prod(axis=0)), other, sides)
    return np.array([sides.max(axis=0), sides.min(axis=0)])


def _box(objects: Runs, spreads: Doubles, steps: Doubles, angles: Doubles) -> Doubles:
    room, sides = np.empty((len(angles), 2, 4)), np.empty((2, len(angles)))
    measure_boxes(objects.starts, objects.labels, objects.shape[1], spreads, steps, angles, room, sides)
    return sides
