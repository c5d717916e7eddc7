"""Samples of the features under one image's labels. They stay valid until its labels change."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles, Planes
from segment.base.rules import ValueRange
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.color.ranges import recorded_range
from segment.color.spaces import convert
from segment.io.annotations.label_pictures import LabelPicture, Numbers, Value
from segment.model.learning.pyramid import FeaturePyramid
from segment.model.learning.spills import at_edges

_FOR_EACH_VALUE = 1500  # samples for every label value, so that a small class has enough
_BY_AREA = 8000  # further samples, shared by area, so that a large class's rare colours are among them
_GOLDEN = 0.6180339887498949


class Samples(NamedTuple):
    """One image's samples, grouped by value. The first few of any group are spread as evenly as all of it."""

    image: str
    shape: tuple[int, int]
    white: float
    values: list[Value]
    areas: Numbers  # of each value, in counted pixels
    counts: Numbers  # of its samples
    rows: Planes  # (colour and then surroundings, N)
    channels: int  # of the colour
    stored_means: Doubles  # (values, stored channels)
    value_range: ValueRange | None
    counted: int  # pixels
    places: Numbers  # of the samples, in row order
    at_edge: NDArray[np.bool_]  # of a stroke; meaningless if the labels turn out to be masks

    def thinned(self, share: float) -> "Samples":
        counts = np.ceil(self.counts * share).astype(np.int64)
        ranks = np.arange(self.rows.shape[1]) - np.repeat(self.counts.cumsum() - self.counts, self.counts)
        kept = ranks < np.repeat(counts, self.counts)
        return self._replace(
            counts=counts, rows=self.rows[:, kept], places=self.places[kept], at_edge=self.at_edge[kept]
        )


def sample_labels(
    image: str, pixels: Pixels, labels: LabelPicture, space: str, texture: bool, workers: Workers
) -> Samples:
    """The cost follows the number of runs in the labels. Without ``texture``, only colours are taken."""
    pyramid = FeaturePyramid.of(pixels, space, workers) if texture else None
    lengths, codes, counted = labels.lengths, labels.codes, pixels.size
    if pixels.has_uncounted:
        is_counted = pixels.counted().reshape(-1)
        (lengths, codes), counted = _counted_runs(labels, is_counted), int(np.count_nonzero(is_counted))
    ends = lengths.cumsum()
    areas = np.bincount(codes + 1, lengths, len(labels.values) + 1)[1:].astype(np.int64)
    present = np.flatnonzero(areas)
    areas = areas[present]
    counts = np.minimum(areas, _FOR_EACH_VALUE + _BY_AREA * areas // max(1, areas.sum()))
    places = [np.empty(0, np.int64)]
    for code, area, count in zip(present, areas, counts, strict=True):
        runs = np.flatnonzero(codes == code)
        passed, ranks = lengths[runs].cumsum(), _spread_ranks(area, count)
        within = np.searchsorted(passed, ranks, side="right")
        places.append(ends[runs[within]] - (passed[within] - ranks))
    ys, xs = np.divmod(np.concatenate(places), pixels.shape[1])
    stored = pixels.take(ys[None], xs[None]).planes(slice(0, len(ys)))
    starts = counts.cumsum() - counts
    means = (np.add.reduceat(stored[:, : len(ys)], starts, axis=1, dtype=np.float64) / counts).T
    colors = convert(stored, space)[:, : len(ys)]
    rows = colors if pyramid is None else np.concatenate([colors, pyramid.at(ys, xs)])
    values = [labels.values[code] for code in present]
    return Samples(
        image,
        pixels.shape,
        pixels.white,
        values,
        areas,
        counts,
        rows,
        len(colors),
        means,
        recorded_range(pixels.levels),
        counted,
        np.concatenate(places),
        at_edges(labels, pixels.shape, ys, xs),
    )


def _spread_ranks(area: int, count: int) -> Numbers:
    """A stratified sample of ``count`` ranks below ``area``, ordered so that any prefix is evenly spread too."""
    turns = np.arange(count) * _GOLDEN % 1
    bounds = np.arange(count + 1) * area // count
    ranks: Numbers = bounds[:-1] + (np.diff(bounds) * turns).astype(np.int64)
    return ranks[np.argsort(np.arange(count) * 2**0.5 % 1)]


def _counted_runs(labels: LabelPicture, counted: NDArray[np.bool_]) -> tuple[Numbers, Numbers]:
    """The runs' lengths and codes, once the pixels that are not counted have lost their labels."""
    ends = labels.lengths.cumsum()
    starts = np.union1d(ends - labels.lengths, np.flatnonzero(counted[1:] != counted[:-1]) + 1)
    codes = labels.codes[np.searchsorted(ends, starts, side="right")]
    return np.diff(starts, append=len(counted)), np.where(counted[starts], codes, -1)
