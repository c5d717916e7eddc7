"""Regions and objects as polygons that follow the sides of pixels."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from segment.base.planes import Doubles
from segment.measure.runs import Ints, Places, Runs
from segment_kernels import rings as kernels


class Polygon(NamedTuple):
    """Rings are (N, 2) arrays of x, y that end where they begin; pixel (0, 0) spans 0 to 1 on both axes.

    By the shoelace formula the exterior's area is positive and a hole's negative, as GeoJSON wants.
    """

    id: int
    exterior: Ints
    holes: list[Ints]


class Rings(NamedTuple):
    corners: Ints  # (N, 4): x, y, the label and the ring's number
    firsts: Places  # (rings + 1,): each ring's first corner, then N

    @property
    def labels(self) -> Ints:
        return self.corners[:, 2].take(self.firsts[:-1])

    def lengths(self, steps: Doubles) -> Doubles:
        """Without the staircase's excess, for a pixel whose sides are the rows of ``steps``."""
        lengths, points = np.empty(len(self.firsts) - 1), np.empty((np.diff(self.firsts).max(initial=0), 2))
        kernels.ring_lengths(self.corners, self.firsts, steps, points, lengths)
        return lengths


def rings_of(runs: Runs, junctions: bool = False) -> Rings:
    """A label's first ring is its outer one. ``junctions`` adds the points where three labels meet."""
    starts, labels, width = runs.starts, runs.labels, runs.shape[1]
    above, below = np.empty((2, len(starts)), np.int32)
    kernels.runs_at_offset(starts, -width, above)
    kernels.runs_at_offset(starts, width, below)
    count = 4 * int(np.count_nonzero(labels >= 0))  # only junctions can make more
    while True:
        corners, seen = np.empty((count, 4), np.int32), np.zeros(2 * len(starts), np.bool_)
        count = kernels.trace_rings(starts, labels, above, below, width, junctions, seen, corners)
        if count <= len(corners):
            firsts = np.flatnonzero(np.diff(corners[:count, 3], prepend=-1))
            return Rings(corners[:count], np.append(firsts, count))


def trace_polygons(runs: Runs, first_id: int = 0) -> Iterator[Polygon]:
    """One polygon for each label, in id order."""
    rings = rings_of(runs, junctions=True)
    corners, firsts, labels = rings.corners[:, :2], rings.firsts, rings.labels
    closed = np.insert(corners, firsts[1:], corners[firsts[:-1]], axis=0)
    bounds = firsts + np.arange(len(firsts))
    for label, numbers in groupby(np.argsort(labels, kind="stable"), labels.item):
        exterior, *holes = (closed[bounds[number] : bounds[number + 1]] for number in numbers)
        yield Polygon(first_id + label, exterior, holes)
