"""Colour histograms. They add, so one image, a folder and a tiled slide are all fitted the same way."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.planes import CHUNK, NO_COLUMNS, Bytes, Doubles, Planes, Points, moment_count, padded
from segment.base.rules import ValueRange
from segment.base.workers import ONE_THREAD, Workers, spans
from segment.color.ranges import agreed_range
from segment.color.spaces import convert, convert_cells
from segment.mixture.cells import CellGrid, cell_points, finest_step
from segment.mixture.mixture import Mixture, Prediction
from segment_kernels import keys as key_kernels

# Each counting thread has a table of its own, of 16 MB, and needs this many pixels to repay adding it in.
_MOST_TABLES = 8
_PIXELS_PER_EXTRA_TABLE = 2_000_000
_PIXELS_PER_TASK = 500_000  # More would leave one thread working after the others.
_MOST_PIXELS_TO_SORT = 60_000  # beyond this, a table is quicker
_CELL_TABLE_BYTES = 5 << 20


def cell_limit(channels: int) -> int:
    """How many cells summarise 16-bit, float or many-band pixels."""
    return int(np.clip(_CELL_TABLE_BYTES // (8 * moment_count(channels)), 1 << 14, 1 << 15))


def key_planes(keys: NDArray[np.uint32], span: slice, channels: int) -> Planes:
    """The stored values of a span of keys, which must go on to the end of its last vector."""
    planes = np.empty((3, padded(span.stop - span.start)), np.float32)
    key_kernels.unpack(keys[span.start : span.start + planes.shape[1]], planes, 0)
    return planes[:channels]


def _count_by_sorting(keys: NDArray[np.uint32]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    distinct, counts = np.empty(padded(len(keys)), np.uint32), np.empty(len(keys), np.int64)
    ordered = distinct[: len(keys)]
    ordered[:] = keys
    ordered.sort()
    return distinct, counts[: key_kernels.count_runs(ordered, counts)]


def _count_in_tables(
    keys: NDArray[np.uint32], workers: Workers
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    parts = min(workers.threads, _MOST_TABLES, len(keys) // _PIXELS_PER_EXTRA_TABLE + 1)
    # The allocator keeps memory for arrays of this size, but would map a single one afresh each time.
    tables = [np.empty(key_kernels.UNCOUNTED_KEY + key_kernels.BLOCK, np.uint8) for _ in range(parts)]
    is_used = np.zeros((parts, key_kernels.BLOCKS + 1), np.bool_)
    waiting, spilled = iter(spans(len(keys), _PIXELS_PER_TASK)), [keys[:0]]

    def count(part: int) -> None:
        for span in waiting:
            # Every counter may be about to overflow, from the spans before.
            full = np.empty(span.stop - span.start, np.uint32)
            spills = key_kernels.count(keys[span], tables[part], is_used[part].view(np.uint8), full)
            spilled.append(full[:spills].copy())

    workers.map(count, range(parts))
    common, spills = _count_by_sorting(np.concatenate(spilled))
    distinct, counts = _collect(tables, is_used[:, :-1])
    counts[np.searchsorted(distinct[: len(counts)], common[: len(spills)])] += spills * key_kernels.SPILL
    return distinct, counts


def _collect(tables: list[Bytes], is_used: NDArray[np.bool_]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The keys in the tables, and their summed counters."""
    blocks = np.flatnonzero(is_used.any(axis=0)).astype(np.int64, copy=False)
    present = np.zeros((len(blocks), key_kernels.BLOCK // 64), np.int64)
    for table, is_cleared in zip(tables, is_used, strict=True):
        if len(tables) > 1:
            table.reshape(-1, key_kernels.BLOCK)[blocks[~is_cleared[blocks]]] = 0
        key_kernels.mark_present(blocks, table, present)
    size = int(np.bitwise_count(present.view(np.uint64)).sum(dtype=np.uint32))
    distinct, counters = np.empty(padded(size + 1), np.uint32), np.empty((len(tables), size), np.uint8)
    key_kernels.list_present(blocks, present, distinct)
    for table, row in zip(tables, counters, strict=True):
        key_kernels.paint(distinct, table, row)
    return distinct, sum(counters[1:], counters[0].astype(np.int64))


@dataclass(frozen=True)
class ExactHistogram:
    """The count of every distinct 8-bit colour, in the order of their keys."""

    keys: NDArray[np.uint32]  # padded with key 0
    counts: NDArray[np.int64]
    channels: int = 3  # 1 for a single band, which is packed as a grey
    white: float = 255.0
    value_range: ValueRange | None = None  # of the samples, if they had no white of their own
    # The latest of ``predicted``: a fit needs it for the classes' colours, and then labelling does.
    _latest: dict[Any, Prediction] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of_keys(cls, keys: NDArray[np.uint32], channels: int, workers: Workers) -> "ExactHistogram":
        """Count (N,) keys: few by sorting, so that small images pay for no table."""
        few = len(keys) <= _MOST_PIXELS_TO_SORT
        distinct, counts = _count_by_sorting(keys) if few else _count_in_tables(keys, workers)
        distinct[len(counts) : padded(len(counts))] = 0
        return cls(distinct[: padded(len(counts))], counts, channels)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def pixels(self) -> int:
        return int(self.counts.sum())

    def stored_planes(self, span: slice) -> Planes:
        return key_planes(self.keys, span, self.channels)

    def points(self, space: str, workers: Workers) -> Points:
        planes, weights = np.empty((3, len(self.keys)), np.float32), np.empty(len(self.keys), np.float32)
        weights[len(self) :] = 0

        def fill(span: slice) -> Planes:
            key_kernels.unpack(self.keys[span], planes, span.start)
            weights[: len(self)][span] = self.counts[span]
            return convert(planes, space, span)

        converted = workers.map(fill, spans(len(self.keys), 3 * CHUNK) or [slice(0, 0)])[0]
        return Points(converted[: self.channels], weights, NO_COLUMNS, len(self), self.pixels)

    def predicted(
        self,
        mixture: Mixture,
        space: str,
        workers: Workers,
        min_confidence: float = 0.0,
        points: Points | None = None,
    ) -> Prediction:
        """Each colour's label, and whether it is unfamiliar. ``points`` spares converting the colours again."""
        if (known := self._latest.get((mixture, min_confidence))) is not None:
            return known

        def planes_at(span: slice) -> Planes:
            return points.planes_at(span) if points else convert(self.stored_planes(span), space)

        prediction = mixture.classify_spans(planes_at, len(self), workers, min_confidence)
        self._latest.clear()
        return self._latest.setdefault((mixture, min_confidence), prediction)

    def thinned(self, size: int) -> "ExactHistogram":
        """About that many colours that stand for all, and one more for each block, so that no rare colour is lost."""
        keys, counts = (
            np.empty(padded(size + key_kernels.BLOCKS), np.uint32),
            np.empty(size + key_kernels.BLOCKS, np.int64),
        )
        kept = key_kernels.thin(self.keys, self.counts, -(-self.pixels // size), keys, counts)
        keys[kept : padded(kept)] = 0
        return replace(self, keys=keys[: padded(kept)], counts=counts[:kept], _latest={})

    def sums(self, labels: Bytes) -> Doubles:
        """(256, 1 + channels): the pixels with each label, given for each colour, and their stored sums."""
        sums = np.zeros((256, 4), np.int64)
        key_kernels.sum_colors(self.keys, self.counts, labels, sums)
        return sums[:, : 1 + self.channels].astype(np.float64)


@dataclass(frozen=True)
class CellHistogram:
    """Pixels with too many distinct values to list: every one is in the moments of a small cell."""

    moments: Doubles
    step: float
    channels: int
    white: float  # the stored value that shows as white
    value_range: ValueRange | None = None
    merged_colors: int = 0  # how many distinct colours went into the cells, if they were counted

    def __len__(self) -> int:
        return len(self.moments)

    @cached_property
    def pixels(self) -> int:
        return int(self.moments[:, 0].sum())

    def points(self, space: str, workers: Workers) -> Points:
        return convert_cells(cell_points(self.moments, self.channels), space)

    def sums(self, labels: Bytes) -> Doubles:
        columns = self.moments.T[: 1 + self.channels]
        return np.stack([np.bincount(labels[: len(column)], column, 256) for column in columns], axis=1)


Histogram = ExactHistogram | CellHistogram


class HistogramPool:
    """The sum of any number of histograms, in memory that does not grow with their number."""

    def __init__(self) -> None:
        self._first: Histogram | None = None
        self._counts: NDArray[Any] | None = None  # by key; in half the memory until a count could overflow
        self._counted = 0
        self._grid: CellGrid | None = None
        self._ranges: set[ValueRange | None] = set()

    def add(self, histogram: Histogram) -> None:
        self._ranges.add(histogram.value_range)
        if self._first is None:
            self._first = histogram
            return
        if (histogram.channels, histogram.white) != (self._first.channels, self._first.white):
            raise InvalidValue("its bands differ in number or depth from those of the images before it")
        if self._counts is None and self._grid is None:
            self._absorb(self._first)
        self._absorb(histogram)

    def total(self) -> Histogram:
        """Images on different scales are refused here, because none of them is more at fault than another."""
        return replace(self._sum(), value_range=agreed_range(self._ranges))

    def _sum(self) -> Histogram:
        if self._first is None:
            raise InvalidValue("there is no image to fit")
        channels, white = self._first.channels, self._first.white
        total = self._first
        if self._counts is not None:
            found = np.flatnonzero(self._counts != 0)
            keys = np.pad(found.astype(np.uint32), (0, padded(len(found)) - len(found)))
            total = ExactHistogram(keys, self._counts[found].astype(np.int64), channels)
        if self._grid is None:
            return total
        grid = CellGrid(
            channels, self._grid.limit, self._grid.step if self._counts is None else finest_step(255)
        )
        grid.add_cells(self._grid.moments(), self._grid.step)
        if self._counts is not None:
            grid.add_points(*total.points("rgb", ONE_THREAD)[:2])
        return CellHistogram(grid.moments(), grid.step, channels, white)

    def _absorb(self, histogram: Histogram) -> None:
        if isinstance(histogram, ExactHistogram):
            if self._counts is None:
                self._counts = np.zeros(key_kernels.UNCOUNTED_KEY, np.uint32)
            self._counted += histogram.pixels
            if self._counted > np.iinfo(self._counts.dtype).max:
                self._counts = self._counts.astype(np.int64)
            np.add.at(
                self._counts, histogram.keys[: len(histogram)], histogram.counts.astype(self._counts.dtype)
            )
        else:
            self._grid = self._grid or CellGrid(
                histogram.channels, cell_limit(histogram.channels), histogram.step
            )
            self._grid.add_cells(histogram.moments, histogram.step)
