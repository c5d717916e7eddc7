"""The length, width and perimeter of each object. The rows of ``steps`` are a pixel's two sides, in real units."""

import numpy as np

from segment.base.planes import Doubles
from segment.measure.polygons import rings_of
from segment.measure.region_properties import covariances
from segment.measure.runs import Runs
from segment_kernels.shapes import PIXELS, X, Y, add_fourth_powers, measure_boxes

_LEAST_ELONGATION = 1.15  # In a rounder shape, the direction of the principal axis is mostly noise.


def perimeters(objects: Runs, steps: Doubles) -> Doubles:
    """Of the outer outlines; holes do not count."""
    rings = rings_of(objects)
    return rings.lengths(steps)[np.unique(rings.labels, return_index=True)[1]]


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
