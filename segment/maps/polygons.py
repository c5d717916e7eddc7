"""Regions as polygons that follow the sides of pixels."""

from typing import NamedTuple

import numpy as np

from segment.maps.runs import Ints
from segment_kernels.rings import trace_rings


class Polygon(NamedTuple):
    """Rings are (N, 2) arrays of x, y that end where they begin; pixel (0, 0) spans 0 to 1 on both axes.

    By the shoelace formula the exterior's area is positive and a hole's negative, as GeoJSON wants.
    """

    id: int
    exterior: Ints
    holes: list[Ints]


def trace_polygons(labels: Ints) -> list[Polygon]:
    """One polygon for each of the 4-connected regions in (H, W) labels, in id order."""
    framed = np.pad(labels, 1, constant_values=-1)
    count = trace_rings(framed, np.zeros(framed.shape, np.bool_), np.empty((0, 4), np.int32))
    corners = np.empty((count, 4), np.int32)
    trace_rings(framed, np.zeros(framed.shape, np.bool_), corners)
    firsts = np.flatnonzero(np.diff(corners[:, 3], prepend=-1))
    ends = np.append(firsts[1:], count)
    closed = np.insert(corners[:, :2], ends, corners[firsts, :2], axis=0)
    rings = np.split(closed, (ends + np.arange(1, len(ends) + 1))[:-1])
    polygons: dict[int, Polygon] = {}
    for label, ring in zip(corners[firsts, 2].tolist(), rings, strict=True):
        if label in polygons:
            polygons[label].holes.append(ring)
        else:
            polygons[label] = Polygon(label, ring, [])
    return [polygons[label] for label in sorted(polygons)]
