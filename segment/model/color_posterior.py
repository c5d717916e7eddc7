"""The posterior given a pixel's colour alone. In a large 8-bit image, each colour is classified only once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import CHUNK, Bytes, Planes, flagged
from segment.base.settings import Labelling
from segment.base.workers import ONE_THREAD, Workers, spans
from segment.color.deep import DeepPixels
from segment.color.histogram import ExactHistogram
from segment.color.pixels import BytePixels, Pixels
from segment.color.spaces import convert
from segment.mixture.mixture import Mixture, Prediction
from segment.model.lattice_labels import cube_labels
from segment.model.posterior import Maps, PosteriorMap, RowFiller, grey_levels
from segment_kernels.classify import UNCOUNTED, UNSURE, interleave
from segment_kernels.keys import UNCOUNTED_KEY, lay_out, paint, paint_rows
from segment_kernels.lanes import WIDTH

_LEAST_PIXELS_FOR_TABLE = 1 << 16  # below this, classifying every pixel is quicker than setting up a table
_PAINT_SPAN = 1 << 19
# Work is pixels times components. Converting a pixel to Lab takes as long as so many components.
_WORK_TO_CONVERT, _LEAST_WORK_PER_THREAD = 10, 20_000_000
_LEAST_REPEATS, _MOST_TABLE_VALUES = 8, 1 << 24  # for a table of each colour's probabilities


class ColorTable(NamedTuple):
    """A value for each of a histogram's colours, indexed by key; and its unfamiliar pixels."""

    values: NDArray[Any]  # uint8 or float32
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
    def holding(cls, histogram: ExactHistogram, values: NDArray[Any], uncounted: int) -> "ColorTable":
        table = np.empty(UNCOUNTED_KEY + 1, values.dtype)
        table[UNCOUNTED_KEY] = uncounted
        lay_out(histogram.keys, values, table)
        return cls(table)

    def painted(self, pixels: BytePixels, workers: Workers) -> NDArray[Any]:
        """(H, W): each pixel's value."""
        painted, pieces = np.empty(pixels.size, self.values.dtype), spans(pixels.size, _PAINT_SPAN)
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
        if (
            not table
            and _suits_table(pixels)
            and (pixels.known_histogram is not None or self._repays_count(workers))
        ):
            table = ColorTable.of(pixels.histogram(workers), self.mixture, self.space, labelling, workers)
        if table and isinstance(pixels, BytePixels):
            return table.painted(pixels, workers), table.unfamiliar
        return super().label(labelling, workers)

    def _repays_count(self, workers: Workers) -> bool:
        """Whether counting the colours and looking them up is quicker than classifying every pixel."""
        blends = len(self.mixture.blends.weights) if self.mixture.blends else 0
        work = _WORK_TO_CONVERT + len(self.mixture.weights) + blends // 2  # Blends are often passed over.
        return self.pixels.size * work >= _LEAST_WORK_PER_THREAD * workers.threads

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
            places = span.start + flagged(labels[span] == UNSURE)
            if not len(places):
                return 0
            doubtful = ColorPosterior(
                pixels.take(np.zeros((1, 1), np.intp), places), self.mixture, self.space
            )
            labels[places], unfamiliar = doubtful.label(labelling, ONE_THREAD)
            return unfamiliar

        return labels.reshape(pixels.shape), sum(workers.map(settle, spans(pixels.size, _PAINT_SPAN // 2)))

    def label_chunks(self) -> list[slice]:
        return spans(self.pixels.size, 2 * CHUNK)  # no probabilities are kept, so more fits the cache

    def _repeated_colors(self, workers: Workers) -> tuple[BytePixels, ExactHistogram] | None:
        """The pixels and their colours, if a table of floats for each colour would repay its memory."""
        if not _suits_table(pixels := self.pixels) or not self._repays_count(workers):
            return None
        histogram = pixels.histogram(workers)
        return (pixels, histogram) if len(histogram) * _LEAST_REPEATS <= pixels.size else None

    def reduced(
        self, reduce: Callable[[Planes], NDArray[Any]], dtype: type, workers: Workers
    ) -> NDArray[Any]:
        if not (repeated := self._repeated_colors(workers)):
            return super().reduced(reduce, dtype, workers)
        pixels, histogram = repeated
        values: NDArray[Any] = self._of_colors(histogram, reduce, workers).astype(dtype, copy=False)
        return ColorTable.holding(histogram, values, 0).painted(pixels, workers)

    def _of_colors(
        self, histogram: ExactHistogram, reduce: Callable[[Planes], NDArray[Any]], workers: Workers
    ) -> NDArray[Any]:
        """(..., colours): what ``reduce`` makes of their probabilities."""

        def of_span(span: slice) -> NDArray[Any]:
            return reduce(
                self._probabilities_of(histogram.stored_planes(span), span)[:, : span.stop - span.start]
            )

        return np.concatenate(
            workers.map(of_span, spans(len(histogram), self.chunk) or [slice(0, 0)]), axis=-1
        )

    def row_filler(self, workers: Workers) -> RowFiller:
        repeated = self._repeated_colors(workers)
        if not repeated or (count := len(repeated[1])) * self.classes > _MOST_TABLE_VALUES:
            return super().row_filler(workers)
        pixels, histogram = repeated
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
        levels = self._of_colors(histogram, lambda soft: grey_levels(soft[list(class_ids)]), workers)

        def painted(row: Bytes) -> Bytes:  # Painted on demand, so that one map is held at a time.
            return ColorTable.holding(histogram, row, 0).painted(pixels, ONE_THREAD)

        return [partial(painted, row) for row in levels]

    def _probabilities_of(self, stored: Planes, span: slice) -> Planes:
        return self.mixture.classify(convert(stored, self.space), span.stop - span.start, soft=True).soft[:-1]


def _suits_table(pixels: Pixels) -> TypeGuard[BytePixels]:
    return isinstance(pixels, BytePixels) and pixels.size >= _LEAST_PIXELS_FOR_TABLE
