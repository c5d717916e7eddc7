"""Colour histograms. They add, so one image, a folder and a tiled slide are all fitted the same way."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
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
_MOST_PIXELS_TO_SORT = 60_000  # beyond this, a table is quicker
_MOST_PIXELS_TO_MARK = (
    2_000_000  # beyond this, clearing and scanning all of it is quicker than finding its used blocks
)
_BLOCKS_PER_TASK = 8192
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
    pieces = spans(len(keys), -(-len(keys) // parts))
    tables = np.empty((parts, key_kernels.BLOCKS + 1, key_kernels.BLOCK), np.uint8)
    is_used = np.full(key_kernels.BLOCKS + 1, is_whole := len(keys) > _MOST_PIXELS_TO_MARK)
    if not is_whole:
        key_kernels.mark_blocks(keys, is_used.view(np.uint8))

    def count(part: int) -> NDArray[np.uint32]:
        tables[part, slice(None) if is_whole else np.flatnonzero(is_used)] = 0
        spilled = np.empty(len(keys[pieces[part]]) // key_kernels.SPILL, np.uint32)
        return spilled[: key_kernels.count(keys[pieces[part]], tables[part].ravel(), spilled)]

    common, spills = _count_by_sorting(np.concatenate(workers.map(count, range(parts))))
    blocks = np.flatnonzero(is_used[:-1]).astype(np.int64, copy=False)
    distinct, counts = _collect(blocks, tables.reshape(parts, -1), workers)
    counts[np.searchsorted(distinct[: len(counts)], common[: len(spills)])] += spills * key_kernels.SPILL
    return distinct, counts


def _collect(
    blocks: NDArray[np.int64], tables: Bytes, workers: Workers
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The keys in the tables and their counts. Each thread takes some blocks, once it knows where their keys go."""
    present = np.empty((len(blocks), key_kernels.BLOCK // 64), np.int64)
    pieces = spans(len(blocks), _BLOCKS_PER_TASK)

    def count_present(some: slice) -> int:
        key_kernels.mark_present(blocks[some], tables, present[some])
        return int(np.bitwise_count(present[some].view(np.uint64)).sum(dtype=np.uint32))

    def collect(piece: int) -> None:
        some, at = pieces[piece], offsets[piece]
        key_kernels.collect(blocks[some], tables, present[some], distinct[at:], counts[at:])

    offsets = [0, *accumulate(workers.map(count_present, pieces))]
    distinct, counts = np.empty(padded(offsets[-1]), np.uint32), np.zeros(offsets[-1], np.int64)
    workers.map(collect, range(len(pieces)))
    return distinct, counts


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
        self, mixture: Mixture, space: str, workers: Workers, min_confidence: float = 0.0
    ) -> Prediction:
        """Each colour's label, and whether it is unfamiliar."""
        if (known := self._latest.get((mixture, min_confidence))) is not None:
            return known
        labels, unfamiliar = np.empty((2, len(self)), np.uint8)

        def predict(span: slice) -> None:
            planes, size = convert(self.stored_planes(span), space), span.stop - span.start
            labels[span], unfamiliar[span], _ = mixture.classify(planes, size, min_confidence=min_confidence)

        workers.map(predict, mixture.spans(len(self)))
        self._latest.clear()
        return self._latest.setdefault((mixture, min_confidence), Prediction(labels, unfamiliar, NO_COLUMNS))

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
