"""A full-resolution label map, held as runs of equal labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import counted_up, flagged
from segment.base.workers import Workers, spans
from segment.color.pixels import centres
from segment_kernels import run_lengths as kernels

Ints = NDArray[np.int32]
Places = NDArray[np.int64]
NO_LINKS = np.empty((0, 2), np.int32)
_RUNS_PER_SPAN = 1 << 16  # Fewer would spend more time on handing work to threads.


class Neighbours(NamedTuple):
    pairs: Ints  # (N, 2): the labels that touch
    places: Places  # (N,): a pixel where they do
    table: Ints  # finds a pair's row, for ``slot_of``


class Runs(NamedTuple):
    """Labels that are each connected, numbered in the order of their first pixels; -1 is not counted."""

    shape: tuple[int, int]
    starts: Places  # (runs + 1,): each run's first pixel in row order, then the number of pixels
    labels: Ints  # (runs,)
    links: Ints  # (N, 2): the runs that lie one above the other
    label_count: int

    def grouped(self, pairs: Ints, wanted: int) -> "Runs":
        """The map after joining the pairs of labels in order, until only ``wanted`` labels are left."""
        groups = np.full(self.label_count + 1, -1, np.int32)
        count = kernels.unite(pairs, wanted, groups[:-1])
        return self._replace(labels=groups.take(self.labels), label_count=count)

    def neighbours(self) -> Neighbours:
        most = 3 * self.label_count  # the graph is planar
        table = np.full(2 << most.bit_length(), -1, np.int32)
        pairs, places = np.empty((most, 2), np.int32), np.empty(most, np.int64)
        found = kernels.list_neighbours(
            self.starts, self.labels, self.links, self.shape[1], table, pairs, places
        )
        return Neighbours(pairs[:found], places[:found], table)

    def corner_contacts(self) -> Places:
        """(N, 2): the pixels of different labels that touch at a corner, where the right one begins a run."""
        width = self.shape[1]
        rights = self.starts[:-1][(self.labels >= 0) & (self.starts[:-1] % width > 0)]
        pairs = np.vstack([np.column_stack([rights + step - 1, rights]) for step in (-width, width)])
        pairs = pairs[(pairs[:, 0] >= 0) & (pairs[:, 0] < self.starts[-1])]
        left, right = self.at(pairs[:, 0]), self.at(pairs[:, 1])
        return np.asarray(pairs[(left >= 0) & (left != right)])

    def first_pixels(self) -> Places:
        """Where each label begins."""
        highest = np.maximum.accumulate(self.labels)
        return self.starts[np.searchsorted(highest, np.arange(self.label_count, dtype=np.int32))]

    def areas(self) -> Places:
        return np.bincount(self.labels + 1, np.diff(self.starts), self.label_count + 1)[1:].astype(np.int64)

    def fused(self) -> tuple[Places, Ints]:
        """The starts and labels, with neighbours of one label in a row made one run."""
        begins = np.ones(len(self.starts), np.bool_)
        begins[1:-1] = self.labels[1:] != self.labels[:-1]
        begins[np.searchsorted(self.starts, np.arange(self.shape[0]) * self.shape[1])] = True
        return self.starts[begins], self.labels[begins[:-1]]

    def relabelled(self, labels: Ints, count: int) -> "Runs":
        """The fused map, without links, in which label i has become ``labels[i]``; that may be -1."""
        starts, fused = self._replace(labels=np.append(labels, np.int32(-1)).take(self.labels)).fused()
        return Runs(self.shape, starts, fused, NO_LINKS, count)

    def kept(self, wanted: NDArray[np.bool_]) -> "Runs":
        """The fused map of only the wanted labels, numbered anew."""
        return self.relabelled(np.where(wanted, wanted.cumsum(dtype=np.int32) - 1, -1), int(wanted.sum()))

    def at(self, pixels: Places) -> Ints:
        """The labels of pixels, given by their places in row order."""
        return self.labels[np.searchsorted(self.starts, pixels, "right") - 1]

    def overlaid(self, other: "Runs") -> tuple[Places, Ints, Ints]:
        """The starts of the runs in which neither map changes, and their labels in this one and in the other."""
        most = len(self.labels) + len(other.labels)
        starts, labels = np.empty(most, np.int64), np.empty((2, most), np.int32)
        count = kernels.overlay_runs(self.starts, self.labels, other.starts, other.labels, starts, labels)
        return starts[:count], labels[0, :count], labels[1, :count]

    def cropped(self, top: int, left: int, height: int, width: int) -> "Runs":
        """A window of the map, without links; its labels keep their numbers."""
        if (height, width) == self.shape:
            return self
        edges = np.arange(top, top + height) * self.shape[1] + left
        firsts = np.searchsorted(self.starts, edges, "right") - 1
        counts = np.searchsorted(self.starts, edges + width) - firsts
        runs = counted_up(firsts, counts)
        columns = (self.starts[runs] - edges.repeat(counts)).clip(0)
        starts = np.append((np.arange(height) * width).repeat(counts) + columns, height * width)
        return Runs((height, width), starts, self.labels[runs], NO_LINKS, self.label_count)

    def sampled(self, shape: tuple[int, int]) -> Ints:
        """The labels at the centres of a grid of another shape."""
        rows, columns = map(centres, self.shape, shape)
        samples = np.empty(shape, np.int32)
        kernels.sample_runs(self.starts, self.labels, rows * self.shape[1], columns, samples)
        return samples

    def painted(self, workers: Workers) -> Ints:
        """The (H, W) labels."""
        flat = np.empty(self.starts[-1], np.int32)
        workers.map(
            lambda span: kernels.paint_runs(self.starts[span.start :], self.labels[span], flat),
            spans(len(self.labels), _RUNS_PER_SPAN),
        )
        return flat.reshape(self.shape)


def encoded(values: NDArray[Any], top: int = 0) -> tuple[Places, Ints]:
    """The starts and values of the runs in a band (rows, W) of integers that begins at row ``top``."""
    begins = np.empty(values.shape, np.bool_)
    begins[:, 0] = True
    np.not_equal(values[:, 1:], values[:, :-1], out=begins[:, 1:])
    starts = flagged(begins)
    return starts + top * values.shape[1], values.take(starts).astype(np.int32, copy=False)


def connected(
    bands: Sequence[tuple[Places, Ints]],
    shape: tuple[int, int],
    least_area: int = 0,
    severed: Places | None = None,
) -> Runs:
    """The connected pieces of equal value in ``encoded`` bands. Any under ``least_area`` joins a neighbour.

    Two runs are not connected if the first pixel of the lower one that touches the upper one is in ``severed``.
    """
    starts = np.concatenate([*(band[0] for band in bands), np.array([shape[0] * shape[1]])])
    values = np.concatenate([band[1] for band in bands])
    links = np.empty((2 * len(values) + 1, 2), np.int32)
    links = links[: kernels.touching_runs(starts, values, shape[1], links)]
    holding = links
    if severed is not None:
        meetings = np.maximum(starts[links[:, 0]] + shape[1], starts[links[:, 1]])
        places = np.searchsorted(meetings, severed).clip(max=len(links) - 1)
        holding = np.delete(links, places[meetings[places] == severed], axis=0)
    labels, areas = np.empty_like(values), np.empty_like(starts)
    count = kernels.connect_runs(starts, values, holding, shape[1], least_area, areas, labels)
    return Runs(shape, starts, labels, links, count)
