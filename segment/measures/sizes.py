"""The length, width and perimeter of each object. The rows of ``steps`` are a pixel's two sides, in real units."""

import numpy as np

from segment.maps.measuring import covariances
from segment.maps.polygons import rings_of
from segment.maps.runs import Runs
from segment.points.planes import Doubles
from segment_kernels.shapes import PIXELS, X, Y, add_fourth_powers, widen_ranges

_LEAST_ELONGATION = 1.15  # of a shape whose principal axis means something
_EXTENTS_PER_DEVIATION = np.array([4, 12**0.5])  # of an ellipse, and of a rectangle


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
    (xx, xy), (_, yy) = np.einsum("nab,ac,bd->cdn", spreads, steps, steps, optimize=True)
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
    cosines, sines = np.cos(angles), np.sin(angles)
    directions = np.column_stack([cosines, sines]), np.column_stack([-sines, cosines])
    return np.array([_extents(objects, spreads, direction @ steps.T) for direction in directions])


def _extents(objects: Runs, spreads: Doubles, axes: Doubles) -> Doubles:
    """The outermost pixels give an extent to within a pixel. Moments are finer, if they agree with that."""
    ranges = np.tile([np.inf, -np.inf], (len(axes), 1))
    widen_ranges(objects.starts, objects.labels, objects.shape[1], axes, ranges)
    pixel = np.maximum(*abs(axes.T))
    outermost = ranges[:, 1] - ranges[:, 0] + pixel
    deviations = np.sqrt(np.einsum("na,nab,nb->n", axes, spreads, axes))
    as_ellipse, as_rectangle = _EXTENTS_PER_DEVIATION[:, None] * deviations - outermost
    refinement = np.where(abs(as_ellipse) < abs(as_rectangle), as_ellipse, as_rectangle)
    return np.asarray(outermost + refinement * (abs(refinement) <= 1.25 * pixel))
