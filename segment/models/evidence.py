"""Class probabilities for an image's pixels, worked out when they are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypeGuard

import numpy as np

from segment.color.histogram import LEAST_PIXELS_FOR_TABLE
from segment.color.pixels import BytePixels, Pixels
from segment.color.points import CHUNK, Bytes, Planes, padded
from segment.color.spaces import convert
from segment.models.mixture import Mixture, Verdict
from segment.workers import Workers, spans
from segment_kernels.classify import UNCOUNTED, UNSURE
from segment_kernels.keys import UNCOUNTED_KEY, paint

_COMPONENTS_THAT_REPAY_COUNTING = 16
_PAINT_SPAN = 1 << 19


def grey_levels(probabilities: Planes) -> Bytes:
    """0 to 1 as 0 to 255."""
    return (probabilities * np.float32(255) + np.float32(0.5)).astype(np.uint8)


class Evidence(ABC):
    """Probabilities that sum to 1 at each counted pixel, and are 0 elsewhere."""

    def __init__(self, pixels: Pixels, classes: int) -> None:
        self.pixels, self.classes = pixels, classes

    @abstractmethod
    def probabilities(self, span: slice) -> Planes:
        """(classes, at least the span's length) for a span of pixels in row order. Thread-safe."""

    def chunks(self) -> list[slice]:
        """Spans that cover the image, each small enough for the cache."""
        return spans(self.pixels.size, padded(CHUNK * 16 // max(16, self.classes)))

    def grey_maps(self, class_ids: Sequence[int], workers: Workers) -> Bytes:
        """(len(class_ids), H, W): those classes' probabilities from 0 to 255."""
        maps = np.empty((len(class_ids), self.pixels.size), np.uint8)

        def fill(span: slice) -> None:
            maps[:, span] = grey_levels(self.probabilities(span)[list(class_ids), : span.stop - span.start])

        workers.map(fill, self.chunks())
        return maps.reshape(-1, *self.pixels.shape)


class ColorEvidence(Evidence):
    """Probabilities from each pixel's colour alone, so large 8-bit images need them once for each colour."""

    def __init__(self, pixels: Pixels, mixture: Mixture, space: str) -> None:
        super().__init__(pixels, mixture.class_count)
        self.mixture, self.space = mixture, space

    def probabilities(self, span: slice) -> Planes:
        return self._judge(self.pixels.planes(span), span, soft=True).soft[:-1]

    def label(
        self,
        workers: Workers,
        min_confidence: float = 0.0,
        reject_unfamiliar: bool = False,
        reach: float | None = None,
    ) -> tuple[Bytes, int]:
        """The (H, W) labels, and the number of unfamiliar pixels."""
        pixels = self.pixels

        def judge(planes: Planes, span: slice) -> Verdict:
            verdict = self._judge(planes, span, False, min_confidence, reach)
            if reject_unfamiliar:
                np.copyto(verdict.labels, UNSURE, where=verdict.unfamiliar.view(np.bool_))
            return verdict

        labels = np.empty(pixels.size, np.uint8)
        many_components = len(self.mixture.weights) > _COMPONENTS_THAT_REPAY_COUNTING
        if _suits_table(pixels) and (pixels.known_histogram is not None or many_components):
            histogram = pixels.histogram(workers)
            table = np.empty(UNCOUNTED_KEY + 1, np.uint8)
            table[UNCOUNTED_KEY] = UNCOUNTED

            def label_colors(span: slice) -> int:
                verdict = judge(histogram.stored_planes(span), span)
                table[histogram.keys[span]] = verdict.labels
                return int(histogram.counts[span][verdict.unfamiliar.view(np.bool_)].sum())

            unfamiliar = workers.map(label_colors, spans(len(histogram.counts), 2 * CHUNK))
            _paint(pixels, table, labels, workers)
        else:

            def label_pixels(span: slice) -> int:
                verdict = judge(pixels.planes(span), span)
                labels[span] = verdict.labels
                return int(np.count_nonzero(verdict.unfamiliar))

            unfamiliar = workers.map(label_pixels, spans(pixels.size, 2 * CHUNK))
        return labels.reshape(pixels.shape), sum(unfamiliar)

    def grey_maps(self, class_ids: Sequence[int], workers: Workers) -> Bytes:
        pixels = self.pixels
        if not _suits_table(pixels):
            return super().grey_maps(class_ids, workers)
        histogram = pixels.histogram(workers)

        def levels_of_colors(span: slice) -> Bytes:
            soft = self._judge(histogram.stored_planes(span), span, soft=True).soft
            return grey_levels(soft[list(class_ids), : span.stop - span.start])

        levels = np.hstack(workers.map(levels_of_colors, spans(len(histogram.counts), CHUNK)))
        maps, table = np.empty((len(class_ids), pixels.size), np.uint8), np.empty(UNCOUNTED_KEY + 1, np.uint8)
        table[UNCOUNTED_KEY] = 0
        for grey_map, row in zip(maps, levels, strict=True):
            table[histogram.keys[: len(row)]] = row
            _paint(pixels, table, grey_map, workers)
        return maps.reshape(-1, *pixels.shape)

    def _judge(
        self, stored: Planes, span: slice, soft: bool, min_confidence: float = 0.0, reach: float | None = None
    ) -> Verdict:
        return self.mixture.classify(
            convert(stored, self.space), span.stop - span.start, soft, min_confidence, reach
        )


def _suits_table(pixels: Pixels) -> TypeGuard[BytePixels]:
    return isinstance(pixels, BytePixels) and pixels.size >= LEAST_PIXELS_FOR_TABLE


def _paint(pixels: BytePixels, table: Bytes, painted: Bytes, workers: Workers) -> None:
    workers.map(lambda span: paint(pixels.keys[span], table, painted[span]), spans(pixels.size, _PAINT_SPAN))
