"""Class probabilities for an image's pixels, worked out when they are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from segment.color.histogram import ExactHistogram
from segment.color.pixels import BytePixels, Pixels
from segment.color.points import CHUNK, Bytes, Planes, padded
from segment.color.spaces import convert
from segment.models.mixture import Mixture, Verdict
from segment.workers import Workers, spans
from segment_kernels.classify import UNCOUNTED, UNSURE
from segment_kernels.keys import UNCOUNTED_KEY, paint

_LEAST_PIXELS_FOR_TABLE = 1 << 18  # below this, judging every pixel is quicker than setting up a table
_COMPONENTS_THAT_REPAY_COUNTING = 16
_PAINT_SPAN = 1 << 19


def grey_levels(probabilities: Planes) -> Bytes:
    """0 to 1 as 0 to 255."""
    return (probabilities * np.float32(255) + np.float32(0.5)).astype(np.uint8)


class Evidence(ABC):
    """Probabilities that sum to 1 at each counted pixel, and are 0 elsewhere."""

    def __init__(self, pixels: Pixels, classes: int) -> None:
        self.pixels, self.classes = pixels, classes
        self.chunk = padded(CHUNK * 16 // max(16, classes))

    @abstractmethod
    def probabilities(self, span: slice) -> Planes:
        """(classes, at least the span's length) for a span of pixels in row order. Thread-safe."""

    def sampled(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Planes:
        """(classes, rows, columns): the probabilities on a grid of pixels."""
        width = self.pixels.shape[1]
        lines = (self.probabilities(slice(row * width, (row + 1) * width)) for row in rows.tolist())
        return np.stack([line.take(columns, axis=1) for line in lines], axis=1)

    def chunks(self) -> list[slice]:
        """Spans that cover the image, each small enough for the cache."""
        return spans(self.pixels.size, self.chunk)

    def grey_maps(self, class_ids: Sequence[int], workers: Workers) -> Bytes:
        """(len(class_ids), H, W): those classes' probabilities from 0 to 255."""
        maps = np.empty((len(class_ids), self.pixels.size), np.uint8)

        def fill(span: slice) -> None:
            maps[:, span] = grey_levels(self.probabilities(span)[list(class_ids), : span.stop - span.start])

        workers.map(fill, self.chunks())
        return maps.reshape(-1, *self.pixels.shape)

    def grey_confidence(self, workers: Workers) -> Bytes:
        """(H, W): the largest probability, from 0 to 255."""
        return self.reduced(lambda planes: grey_levels(planes.max(axis=0)), np.uint8, workers)

    def reduced(
        self, reduce: Callable[[Planes], NDArray[Any]], dtype: type, workers: Workers
    ) -> NDArray[Any]:
        """(H, W): one value for each pixel, which ``reduce`` makes of the (classes, N) probabilities."""
        values: NDArray[Any] = np.empty(self.pixels.size, dtype)

        def fill(span: slice) -> None:
            values[span] = reduce(self.probabilities(span)[:, : span.stop - span.start])

        workers.map(fill, self.chunks())
        return values.reshape(self.pixels.shape)


class Labeller(NamedTuple):
    """The rule that gives a colour its label."""

    mixture: Mixture
    space: str
    min_confidence: float
    reject_unfamiliar: bool

    def judge(self, stored: Planes, span: slice) -> Verdict:
        planes = convert(stored, self.space)
        verdict = self.mixture.classify(planes, span.stop - span.start, min_confidence=self.min_confidence)
        if self.reject_unfamiliar:
            np.copyto(verdict.labels, UNSURE, where=verdict.unfamiliar.view(np.bool_))
        return verdict

    def table(self, histogram: ExactHistogram, workers: Workers) -> tuple[Bytes, int]:
        """The labels of the histogram's colours, indexed by key, and the number of its unfamiliar pixels."""
        table = np.empty(UNCOUNTED_KEY + 1, np.uint8)
        table[UNCOUNTED_KEY] = UNCOUNTED

        def fill(span: slice) -> int:
            verdict = self.judge(histogram.stored_planes(span), span)
            table[histogram.keys[span].astype(np.intp)] = verdict.labels
            return int(histogram.counts[span][verdict.unfamiliar.view(np.bool_)].sum())

        return table, sum(workers.map(fill, self.mixture.spans(len(histogram))))


class ColorEvidence(Evidence):
    """Probabilities from each pixel's colour alone, so large 8-bit images need them once for each colour."""

    def __init__(self, pixels: Pixels, mixture: Mixture, space: str) -> None:
        super().__init__(pixels, mixture.class_count)
        self.mixture, self.space = mixture, space

    def probabilities(self, span: slice) -> Planes:
        return self._soften(self.pixels.planes(span), span)

    def sampled(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Planes:
        taken = self.pixels.take(rows[:, None], columns)
        span = slice(0, taken.size)
        return self._soften(taken.planes(span), span)[:, span].reshape(-1, *taken.shape)

    def label(
        self, workers: Workers, min_confidence: float = 0.0, reject_unfamiliar: bool = False
    ) -> tuple[Bytes, int]:
        """The (H, W) labels, and the number of unfamiliar pixels."""
        pixels = self.pixels
        labeller = Labeller(self.mixture, self.space, min_confidence, reject_unfamiliar)
        many_components = len(self.mixture.weights) > _COMPONENTS_THAT_REPAY_COUNTING
        if _suits_table(pixels) and (pixels.known_histogram is not None or many_components):
            table, unfamiliar = labeller.table(pixels.histogram(workers), workers)
            return paint_table(pixels, table, workers), unfamiliar
        labels = np.empty(pixels.size, np.uint8)

        def label_pixels(span: slice) -> int:
            verdict = labeller.judge(pixels.planes(span), span)
            labels[span] = verdict.labels
            return int(np.count_nonzero(verdict.unfamiliar))

        unfamiliar = sum(workers.map(label_pixels, spans(pixels.size, 2 * CHUNK)))
        return labels.reshape(pixels.shape), unfamiliar

    def grey_maps(self, class_ids: Sequence[int], workers: Workers) -> Bytes:
        pixels = self.pixels
        if not _suits_table(pixels):
            return super().grey_maps(class_ids, workers)
        histogram = pixels.histogram(workers)

        def levels_of_colors(span: slice) -> Bytes:
            soft = self._soften(histogram.stored_planes(span), span)
            return grey_levels(soft[list(class_ids), : span.stop - span.start])

        levels = np.hstack(workers.map(levels_of_colors, spans(len(histogram), self.chunk)))
        maps, table = np.empty((len(class_ids), pixels.size), np.uint8), np.empty(UNCOUNTED_KEY + 1, np.uint8)
        table[UNCOUNTED_KEY] = 0
        for grey_map, row in zip(maps, levels, strict=True):
            table[histogram.keys[: len(row)]] = row
            paint_table(pixels, table, workers, grey_map)
        return maps.reshape(-1, *pixels.shape)

    def _soften(self, stored: Planes, span: slice) -> Planes:
        return self.mixture.classify(convert(stored, self.space), span.stop - span.start, soft=True).soft[:-1]


def _suits_table(pixels: Pixels) -> TypeGuard[BytePixels]:
    return isinstance(pixels, BytePixels) and pixels.size >= _LEAST_PIXELS_FOR_TABLE


def paint_table(pixels: BytePixels, table: Bytes, workers: Workers, out: Bytes | None = None) -> Bytes:
    """(H, W): each pixel's entry in a table indexed by key. ``out`` is flat."""
    painted = np.empty(pixels.size, np.uint8) if out is None else out
    workers.map(lambda span: paint(pixels.keys[span], table, painted[span]), spans(pixels.size, _PAINT_SPAN))
    return painted.reshape(pixels.shape)
