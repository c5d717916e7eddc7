"""Evidence from each pixel's colour alone, which large 8-bit images need only once for each colour."""

from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from segment.base.settings import Labelling
from segment.base.workers import Workers, spans
from segment.classes.evidence import Evidence, grey_levels, label_spans
from segment.mixtures.mixture import Mixture, Verdict
from segment.pixels.histogram import ExactHistogram
from segment.pixels.pixels import BytePixels, Pixels
from segment.pixels.spaces import convert
from segment.points.planes import CHUNK, Bytes, Planes
from segment_kernels.classify import UNCOUNTED
from segment_kernels.keys import UNCOUNTED_KEY, paint

_LEAST_PIXELS_FOR_TABLE = 1 << 18  # below this, judging every pixel is quicker than setting up a table
_COMPONENTS_THAT_REPAY_COUNTING = 16
_PAINT_SPAN = 1 << 19


class ColorTable(NamedTuple):
    """The labels of a histogram's colours, indexed by key, and the number of its unfamiliar pixels."""

    labels: Bytes
    unfamiliar: int

    @classmethod
    def of(
        cls, histogram: ExactHistogram, mixture: Mixture, space: str, labelling: Labelling, workers: Workers
    ) -> "ColorTable":
        table = np.empty(UNCOUNTED_KEY + 1, np.uint8)
        table[UNCOUNTED_KEY] = UNCOUNTED

        def judge(span: slice, min_confidence: float) -> Verdict:
            planes = convert(histogram.stored_planes(span), space)
            return mixture.classify(planes, span.stop - span.start, min_confidence=min_confidence)

        def keep(span: slice, labels: Bytes) -> None:
            table[histogram.keys[span].astype(np.intp)] = labels

        pieces = mixture.spans(len(histogram))
        return cls(table, label_spans(judge, keep, pieces, labelling, workers, histogram.counts))


class ColorEvidence(Evidence):
    """A ``table`` that is given is that of a larger image, whose owner counts the unfamiliar pixels."""

    def __init__(self, pixels: Pixels, mixture: Mixture, space: str, table: ColorTable | None = None) -> None:
        super().__init__(pixels, mixture.class_count)
        self.mixture, self.space = mixture, space
        self._table = table and table._replace(unfamiliar=0)

    def probabilities(self, span: slice) -> Planes:
        return self._soften(self.pixels.planes(span), span)

    def sampled(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Planes:
        taken = self.pixels.take(rows[:, None], columns)
        span = slice(0, taken.size)
        return self._soften(taken.planes(span), span)[:, span].reshape(-1, *taken.shape)

    def judge(self, span: slice, min_confidence: float) -> Verdict:
        planes = convert(self.pixels.planes(span), self.space)
        return self.mixture.classify(planes, span.stop - span.start, min_confidence=min_confidence)

    def label(self, labelling: Labelling, workers: Workers) -> tuple[Bytes, int]:
        pixels, table = self.pixels, self._table
        many_components = len(self.mixture.weights) > _COMPONENTS_THAT_REPAY_COUNTING
        if not table and _suits_table(pixels) and (pixels.known_histogram is not None or many_components):
            table = ColorTable.of(pixels.histogram(workers), self.mixture, self.space, labelling, workers)
        if table and isinstance(pixels, BytePixels):
            return _paint_table(pixels, table.labels, workers), table.unfamiliar
        return super().label(labelling, workers)

    def label_chunks(self) -> list[slice]:
        return spans(self.pixels.size, 2 * CHUNK)  # no probabilities are kept, so more fits the cache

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
            _paint_table(pixels, table, workers, grey_map)
        return maps.reshape(-1, *pixels.shape)

    def _soften(self, stored: Planes, span: slice) -> Planes:
        return self.mixture.classify(convert(stored, self.space), span.stop - span.start, soft=True).soft[:-1]


def _suits_table(pixels: Pixels) -> TypeGuard[BytePixels]:
    return isinstance(pixels, BytePixels) and pixels.size >= _LEAST_PIXELS_FOR_TABLE


def _paint_table(pixels: BytePixels, table: Bytes, workers: Workers, out: Bytes | None = None) -> Bytes:
    """(H, W): each pixel's entry in a table indexed by key. ``out`` is flat."""
    painted = np.empty(pixels.size, np.uint8) if out is None else out
    workers.map(lambda span: paint(pixels.keys[span], table, painted[span]), spans(pixels.size, _PAINT_SPAN))
    return painted.reshape(pixels.shape)
