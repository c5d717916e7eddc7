"""Class probabilities for an image's pixels, worked out when they are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import CHUNK, Bytes, Planes, padded
from segment.base.settings import Labelling
from segment.base.workers import Workers, spans
from segment.color.pixels import Pixels
from segment.color.spaces import convert
from segment.mixture.mixture import Mixture, Prediction
from segment.model.grid.reduced import planes_with_slack
from segment_kernels.classify import UNSURE, interleave
from segment_kernels.enlarge import most_probable

RowFiller = Callable[[slice, Planes], None]
Maps = Sequence[Callable[[], Bytes]]  # each gives (H, W) values, on the thread that uses them
_PIXELS_PER_CALL = 6000  # Asking for a span costs about as much as so many more pixels in it.


def grey_levels(probabilities: Planes) -> Bytes:
    """0 to 1 as 0 to 255."""
    levels = probabilities * np.float32(255)
    levels += np.float32(0.5)
    return levels.astype(np.uint8)


class PosteriorMap(ABC):
    """Probabilities that sum to 1 at each counted pixel, and are 0 elsewhere."""

    def __init__(self, pixels: Pixels, mixture: Mixture, space: str) -> None:
        self.pixels, self.mixture, self.space, self.classes = pixels, mixture, space, mixture.class_count
        self.chunk = padded(CHUNK * 16 // max(16, self.classes))

    @abstractmethod
    def probabilities(self, span: slice) -> Planes:
        """(classes, at least the span's length) for a span of pixels in row order. Thread-safe."""

    @abstractmethod
    def predict(self, span: slice, min_confidence: float) -> Prediction:
        """A span's labels, and which of its pixels are unfamiliar. Thread-safe."""

    def label(self, labelling: Labelling, workers: Workers) -> tuple[Bytes, int]:
        """The (H, W) labels, and the number of unfamiliar pixels."""
        labels = np.empty(self.pixels.size, np.uint8)

        def label_span(span: slice) -> int:
            labels[span], unfamiliar, _ = self.predict(span, labelling.min_confidence)
            if labelling.reject_unfamiliar:
                np.copyto(labels[span], UNSURE, where=unfamiliar.view(np.bool_))
            return int(np.count_nonzero(unfamiliar))

        return labels.reshape(self.pixels.shape), sum(workers.map(label_span, self.label_chunks()))

    def label_chunks(self) -> list[slice]:
        return self.chunks()

    def sampled(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Planes:
        """(classes, rows, columns): the probabilities on a grid of pixels. The rows must be sorted."""
        width = self.pixels.shape[1]
        is_dense = (rows[-1] + 1 - rows[0] - len(rows)) * width < len(rows) * _PIXELS_PER_CALL
        bands = rows // (max(1, self.chunk // width) if is_dense else 1)

        def of_band(band: NDArray[np.intp]) -> Planes:
            planes = self.probabilities(slice(int(band[0]) * width, int(band[-1] + 1) * width))
            places: NDArray[np.intp] = (band - band[0])[:, None] * width + columns
            return planes.take(places, axis=1)

        return np.hstack([of_band(band) for band in np.split(rows, np.flatnonzero(np.diff(bands)) + 1)])

    def at(self, places: NDArray[np.intp]) -> Planes:
        """(classes, N): the probabilities at some places in row order, which must be sorted."""
        found = np.empty((self.classes, len(places)), np.float32)
        for span in self.chunks():
            first, last = np.searchsorted(places, (span.start, span.stop))
            if first < last:
                found[:, first:last] = self.probabilities(span).take(places[first:last] - span.start, axis=1)
        return found

    def chunks(self) -> list[slice]:
        """Spans that cover the image, each small enough for the cache."""
        return spans(self.pixels.size, self.chunk)

    def row_filler(self, workers: Workers) -> RowFiller:
        """A thread-safe function that writes a span's probabilities to (its length, classes) rows."""
        return lambda span, rows: interleave(self.probabilities(span), rows)

    def grey_maps(self, class_ids: Sequence[int], workers: Workers) -> Maps:
        """Those classes' probabilities from 0 to 255."""
        maps = np.empty((len(class_ids), self.pixels.size), np.uint8)

        def fill(span: slice) -> None:
            maps[:, span] = grey_levels(self.probabilities(span)[list(class_ids), : span.stop - span.start])

        workers.map(fill, self.chunks())
        return [values.view for values in maps.reshape(-1, *self.pixels.shape)]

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


class SpatialPosterior(PosteriorMap):
    """Probabilities that depend on where a pixel lies as well as on its colour."""

    def probabilities(self, span: slice) -> Planes:
        return self.weigh(span)[0]

    def colors(self, span: slice) -> Planes:
        """A span's colours in the space, with slack."""
        return convert(planes_with_slack(self.pixels, span), self.space)

    @abstractmethod
    def weigh(self, span: slice) -> tuple[Planes, Bytes]:
        """A span's probabilities, in whole vectors, and 1 for each of its pixels that is unfamiliar."""

    def predict(self, span: slice, min_confidence: float) -> Prediction:
        probabilities, unfamiliar = self.weigh(span)
        labels = np.empty(padded(len(unfamiliar)), np.uint8)
        most_probable(probabilities, min_confidence, labels)
        return Prediction(labels[: len(unfamiliar)], unfamiliar, probabilities)
