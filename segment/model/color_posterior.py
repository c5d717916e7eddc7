"""The posterior given a pixel's colour alone. In a large 8-bit image, each colour is classified only once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import CHUNK, NO_COLUMNS, Bytes, Planes, padded
from segment.base.settings import Labelling
from segment.base.workers import ONE_THREAD, Workers, spans
from segment.color.deep import DeepPixels
from segment.color.histogram import ExactHistogram, key_planes
from segment.color.pixels import BytePixels, Pixels
from segment.color.spaces import convert
from segment.mixture.mixture import Mixture, Prediction
from segment.model.lattice_labels import cube_labels
from segment.model.posterior import Maps, PosteriorMap, RowFiller, grey_levels, label_spans
from segment_kernels import memoization
from segment_kernels.classify import UNCOUNTED, UNSURE, interleave
from segment_kernels.keys import UNCOUNTED_KEY, lay_out, paint, paint_rows
from segment_kernels.lanes import WIDTH

_LEAST_PIXELS_FOR_TABLE = 1 << 16  # below this, classifying every pixel is quicker than setting up a table
_PAINT_SPAN = 1 << 19
_LEAST_WORK_TO_MEMOIZE = 18_000_000  # pixels times components: from here on, looking colours up is quicker
_LEAST_REPEATS, _MOST_TABLE_VALUES = 8, 1 << 24  # for a table of each colour's probabilities
_MOST_CACHES = 8  # of 16 MB each


class ColorTable(NamedTuple):
    """A byte for each of a histogram's colours, indexed by key; and its unfamiliar pixels."""

    values: Bytes
    unfamiliar: int = 0

    @classmethod
    def of(
        cls, histogram: ExactHistogram, mixture: Mixture, space: str, labelling: Labelling, workers: Workers
    ) -> "ColorTable":
        """Of the labels."""
        labels, unfamiliar, _ = histogram.predicted(mixture, space, workers, labelling.min_confidence)
        places = np.flatnonzero(unfamiliar.view(np.bool_))
        if labelling.reject_unfamiliar:
            labels = labels.copy()
            labels[places] = UNSURE
        return cls.holding(histogram, labels, UNCOUNTED)._replace(
            unfamiliar=int(histogram.counts[places].sum())
        )

    @classmethod
    def holding(cls, histogram: ExactHistogram, values: Bytes, uncounted: int) -> "ColorTable":
        table = np.empty(UNCOUNTED_KEY + 1, np.uint8)
        table[UNCOUNTED_KEY] = uncounted
        lay_out(histogram.keys, values, table)
        return cls(table)

    def painted(self, pixels: BytePixels, workers: Workers) -> Bytes:
        """(H, W): each pixel's byte."""
        painted, pieces = np.empty(pixels.size, np.uint8), spans(pixels.size, _PAINT_SPAN)
        workers.map(lambda span: paint(pixels.keys[span], self.values, painted[span]), pieces)
        return painted.reshape(pixels.shape)


class ColorPosterior(PosteriorMap):
    """A ``table`` comes from the whole image of which this is a tile, and unfamiliar pixels are counted there."""

    def __init__(self, pixels: Pixels, mixture: Mixture, space: str, table: ColorTable | None = None) -> None:
        super().__init__(pixels, mixture, space)
        self._table = table and table._replace(unfamiliar=0)

    def probabilities(self, span: slice) -> Planes:
        return self._probabilities_of(self.pixels.planes(span), span)

    def sampled(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Planes:
        taken = self.pixels.take(rows[:, None], columns)
        span = slice(0, taken.size)
        return self._probabilities_of(taken.planes(span), span)[:, span].reshape(-1, *taken.shape)

    def at(self, places: NDArray[np.intp]) -> Planes:
        if not len(places):  # as in a tile with nothing counted
            return super().at(places)
        taken, span = self.pixels.take(*np.divmod(places[None], self.pixels.shape[1])), slice(0, len(places))
        return self._probabilities_of(taken.planes(span), span)[:, span]

    def predict(self, span: slice, min_confidence: float) -> Prediction:
        planes = convert(self.pixels.planes(span), self.space)
        return self.mixture.classify(planes, span.stop - span.start, min_confidence=min_confidence)

    def label(self, labelling: Labelling, workers: Workers) -> tuple[Bytes, int]:
        pixels, table = self.pixels, self._table
        if isinstance(pixels, DeepPixels) and (found := self._label_on_lattice(pixels, labelling, workers)):
            return found
        blends = len(self.mixture.blends.weights) if self.mixture.blends else 0
        work = len(self.mixture.weights) + blends // 2  # blends are often passed over
        can_memoize = self.classes <= memoization.MOST_CLASSES
        if not table and _suits_table(pixels) and (pixels.known_histogram is not None or not can_memoize):
            table = ColorTable.of(pixels.histogram(workers), self.mixture, self.space, labelling, workers)
        if table and isinstance(pixels, BytePixels):
            return table.painted(pixels, workers), table.unfamiliar
        if not _suits_table(pixels) or pixels.size * work < _LEAST_WORK_TO_MEMOIZE:
            return super().label(labelling, workers)
        labels, pieces = np.empty(pixels.size, np.uint8), spans(pixels.size, 8 * CHUNK)

        def label_part(part: slice) -> int:  # Threads would stall on a shared cache, so each has its own.
            predict = self._memoized_predictor(pixels)
            return label_spans(predict, labels.__setitem__, pieces[part], labelling, ONE_THREAD)

        parts = spans(len(pieces), -(-len(pieces) // min(workers.threads, _MOST_CACHES)))
        return labels.reshape(pixels.shape), sum(workers.map(label_part, parts))

    def _label_on_lattice(
        self, pixels: DeepPixels, labelling: Labelling, workers: Workers
    ) -> tuple[Bytes, int] | None:
        """Look up the pixels whose cube has one label, and classify only the rest."""
        lattice, pixels.lattice = pixels.lattice, None
        if not lattice or labelling.min_confidence:
            return None
        if (of_cubes := cube_labels(lattice, self.mixture, self.space, workers)) is None:
            return None
        table = ColorTable.holding(lattice.pixels.histogram(workers), of_cubes, UNCOUNTED)
        labels = table.painted(lattice.pixels, workers).reshape(-1)

        def settle(span: slice) -> int:
            places = span.start + np.flatnonzero(labels[span] == UNSURE)
            if not len(places):
                return 0
            doubtful = ColorPosterior(
                pixels.take(np.zeros((1, 1), np.intp), places), self.mixture, self.space
            )
            labels[places], unfamiliar = doubtful.label(labelling, ONE_THREAD)
            return unfamiliar

        return labels.reshape(pixels.shape), sum(workers.map(settle, spans(pixels.size, _PAINT_SPAN // 2)))

    def _memoized_predictor(self, pixels: BytePixels) -> Callable[[slice, float], Prediction]:
        """A ``predict`` that classifies only the colours that it has not met before."""
        remembered = np.zeros(UNCOUNTED_KEY + 1, np.uint8)

        def predict(span: slice, min_confidence: float) -> Prediction:
            keys, size = pixels.keys[span.start : padded(span.stop)], span.stop - span.start
            predictions = np.empty((2, len(keys)), np.uint8)
            places, new = np.empty((2, len(keys) + 1), np.uint32)
            missed, distinct = memoization.recall(keys, remembered, predictions, places, new)
            new[distinct : padded(distinct)] = 0
            for some in spans(distinct, CHUNK):
                planes = convert(key_planes(new, some, pixels.channels), self.space)
                prediction = self.mixture.classify(
                    planes, some.stop - some.start, min_confidence=min_confidence
                )
                memoization.remember(new[some], prediction.labels, prediction.unfamiliar, remembered)
            memoization.recall_at(keys, remembered, places[:missed], predictions)
            return Prediction(predictions[0, :size], predictions[1, :size], NO_COLUMNS)

        return predict

    def label_chunks(self) -> list[slice]:
        return spans(self.pixels.size, 2 * CHUNK)  # no probabilities are kept, so more fits the cache

    def row_filler(self, workers: Workers) -> RowFiller:
        pixels = self.pixels
        if not _suits_table(pixels) or (histogram := pixels.known_histogram) is None:
            return super().row_filler(workers)
        count = len(histogram)
        is_small = count * _LEAST_REPEATS <= pixels.size and count * self.classes <= _MOST_TABLE_VALUES
        if not is_small or pixels.size * self.classes < _LEAST_WORK_TO_MEMOIZE:
            return super().row_filler(workers)
        table = np.zeros((count + 1 + WIDTH, self.classes), np.float32)  # row ``count`` is for the uncounted
        workers.map(
            lambda span: interleave(self._probabilities_of(histogram.stored_planes(span), span), table[span]),
            spans(count, self.chunk),
        )
        places = np.empty(UNCOUNTED_KEY + 1, np.uint32)
        places[histogram.keys[:count].astype(np.intp)], places[UNCOUNTED_KEY] = np.arange(count), count
        return lambda span, rows: paint_rows(pixels.keys[span], places, table.ravel(), rows.ravel())

    def grey_maps(self, class_ids: Sequence[int], workers: Workers) -> Maps:
        pixels = self.pixels
        if not _suits_table(pixels):
            return super().grey_maps(class_ids, workers)
        histogram = pixels.histogram(workers)

        def levels_of_colors(span: slice) -> Bytes:
            soft = self._probabilities_of(histogram.stored_planes(span), span)
            return grey_levels(soft[list(class_ids), : span.stop - span.start])

        levels = np.hstack(workers.map(levels_of_colors, spans(len(histogram), self.chunk)))

        def painted(row: Bytes) -> Bytes:  # Painted on demand, so that one map is held at a time.
            return ColorTable.holding(histogram, row, 0).painted(pixels, ONE_THREAD)

        return [partial(painted, row) for row in levels]

    def _probabilities_of(self, stored: Planes, span: slice) -> Planes:
        return self.mixture.classify(convert(stored, self.space), span.stop - span.start, soft=True).soft[:-1]


def _suits_table(pixels: Pixels) -> TypeGuard[BytePixels]:
    return isinstance(pixels, BytePixels) and pixels.size >= _LEAST_PIXELS_FOR_TABLE
