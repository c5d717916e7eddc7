"""An image's pixels, copied once into a form that the kernels read fast, so later edits cannot reach them."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.color.cells import CellGrid
from segment.color.histogram import CellHistogram, ExactHistogram, Histogram, HistogramPool, cell_limit, key_planes
from segment.color.points import CHUNK, Bytes, Planes, padded
from segment.workers import Workers, row_spans, spans
from segment_kernels import keys as key_kernels
from segment_kernels.planes import deinterleave

_PIXELS_PER_GRID = 2_000_000  # fixed, so that the sums do not depend on the threads
_MOST_GRIDS = 8
_STEP_SAMPLE = 4 * CHUNK


class Pixels(ABC):
    """Stored values are sRGB from 0 to 255, or bands as they are. A span is a range of pixels in row order."""

    applied: tuple[str, ...] = ()  # what the reader did to the file

    def __init__(self, shape: tuple[int, int], channels: int, white: float) -> None:
        self.shape, self.channels, self.white = shape, channels, white
        self.size = shape[0] * shape[1]
        self.has_uncounted = False

    @abstractmethod
    def planes(self, span: slice) -> Planes:
        """New planes (channels, the span's length rounded up) of stored values, NaN where not counted."""

    @abstractmethod
    def hide(self, counted: NDArray[Any], workers: Workers) -> None:
        """Stop counting the pixels where the (H, W) bool or uint8 array is 0."""

    @abstractmethod
    def counted(self) -> NDArray[np.bool_]:
        """(H, W): which pixels are counted."""

    @abstractmethod
    def take(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> "Pixels":
        """The pixels at two index arrays that broadcast to a 2-D shape, as an image of that shape."""

    @abstractmethod
    def histogram(self, workers: Workers) -> Histogram: ...

    def rgb(self, workers: Workers) -> Bytes:
        """(H, W, 3) for display: bands show as their first three, and uncounted pixels as black."""
        image = np.empty((self.size, 3), np.uint8)

        def fill(span: slice) -> None:
            shown = shown_planes(self.planes(span)[:, : span.stop - span.start], self.white)
            for channel, plane in enumerate(np.fmin(np.fmax(shown + 0.5, 0), 255)):
                image[span, channel] = plane

        workers.map(fill, spans(self.size, CHUNK))
        return image.reshape(*self.shape, 3)


def shown_planes(planes: NDArray[Any], white: float) -> NDArray[Any]:
    """Red, green and blue from 0 to 255 for stored values (channels, N)."""
    shown: NDArray[Any] = planes[np.minimum([0, 1, 2], len(planes) - 1)] * (255 / white)
    return shown


class BytePixels(Pixels):
    """8-bit colour or grey, one key for each pixel."""

    def __init__(self, shape: tuple[int, int], channels: int) -> None:
        super().__init__(shape, channels, 255.0)
        self.keys = np.empty(self.size + padded(1), np.uint32)  # room to read whole vectors from any pixel
        self.keys[self.size :] = 0
        self.grid = self.keys[: self.size].reshape(shape)
        self.known_histogram: ExactHistogram | None = None

    def pack(self, rows: slice, values: Bytes) -> None:
        """Fill some rows from (rows, W, 1 or 3) values."""
        key_kernels.pack(np.broadcast_to(values, (*values.shape[:2], 3)), self.grid[rows])

    def planes(self, span: slice) -> Planes:
        return key_planes(self.keys, span, self.channels)

    def hide(self, counted: NDArray[Any], workers: Workers) -> None:
        flags = counted.view(np.uint8)
        workers.map(lambda rows: key_kernels.hide(flags[rows], self.grid[rows]), row_spans(self.shape))
        self.has_uncounted, self.known_histogram = True, None

    def counted(self) -> NDArray[np.bool_]:
        return np.not_equal(self.grid, key_kernels.UNCOUNTED_KEY)

    def take(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> "BytePixels":
        keys = self.keys.take(rows * self.shape[1] + columns)
        taken = BytePixels((keys.shape[0], keys.shape[1]), self.channels)
        taken.grid[:], taken.has_uncounted = keys, self.has_uncounted
        return taken

    def histogram(self, workers: Workers) -> ExactHistogram:
        if self.known_histogram is None:
            self.known_histogram = ExactHistogram.of_keys(self.keys[: self.size], self.channels, workers)
        return self.known_histogram


class DeepPixels(Pixels):
    """16-bit, float or many-band pixels: (H, W, C) ``values`` of uint8, uint16 or float32, times ``scale``.

    ``step`` is the finest difference between stored values that the histogram needs to keep.
    """

    def __init__(self, values: NDArray[Any], channels: int, scale: float, white: float, step: float) -> None:
        super().__init__((values.shape[0], values.shape[1]), channels, white)
        self._values, self._scale, self._step = values.reshape(self.size, -1), scale, step
        self._hidden = np.zeros(self.size, np.bool_)

    def planes(self, span: slice) -> Planes:
        values = self._values[span]
        planes = np.empty((self.channels, padded(len(values))), np.float32)
        planes[:, len(values) :] = 0
        deinterleave(tuple(range(values.shape[1])), values.reshape(-1), self._scale, planes)
        if values.shape[1] < self.channels:
            planes[1:] = planes[0]
        if self.has_uncounted:
            np.copyto(planes[:, : len(values)], np.nan, where=self._hidden[span])
        return planes

    def hide(self, counted: NDArray[Any], workers: Workers) -> None:
        self._hidden.reshape(self.shape)[:] |= counted == 0
        self.has_uncounted = True

    def counted(self) -> NDArray[np.bool_]:
        return ~self._hidden.reshape(self.shape)

    def take(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> "DeepPixels":
        flat = rows * self.shape[1] + columns
        taken = DeepPixels(self._values.take(flat, axis=0), self.channels, self._scale, self.white, self._step)
        taken._hidden, taken.has_uncounted = self._hidden.take(flat.ravel()), self.has_uncounted
        return taken

    def histogram(self, workers: Workers) -> Histogram:
        return self._histogram(workers, self._step if self.size < 4 * _STEP_SAMPLE else self._sampled_step())

    def _sampled_step(self) -> float:
        """A sample never needs a coarser grid than all the pixels, so starting from its step changes nothing."""
        picked = np.linspace(0, self.size - 1, _STEP_SAMPLE, dtype=np.intp)
        sample = self.take(np.zeros((1, 1), np.intp), picked)
        return sample._count(slice(0, sample.size), self._step).step

    def _histogram(self, workers: Workers, step: float) -> Histogram:
        parts = min(_MOST_GRIDS, 1 << (self.size // _PIXELS_PER_GRID).bit_length())
        pool = HistogramPool()
        for part in workers.map(lambda span: self._count(span, step), spans(self.size, -(-self.size // parts))):
            pool.add(part)
        return pool.total()

    def _count(self, span: slice, step: float) -> CellHistogram:
        grid, ones = CellGrid(self.channels, cell_limit(self.channels), step), np.ones(CHUNK, np.float32)
        for start in range(span.start, span.stop, CHUNK):
            stop = min(start + CHUNK, span.stop)
            grid.add_points(self.planes(slice(start, stop)), ones[: stop - start])
        return CellHistogram(grid.moments(), grid.step, self.channels, self.white)
