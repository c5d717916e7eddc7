"""16-bit, float and many-band pixels: kept at full depth for labelling, and summarised in cells for the fit."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import CHUNK, NO_COLUMNS, Planes, Points, padded, planes_of
from segment.base.workers import Workers, part_count, spans
from segment.color.histogram import CellHistogram, ExactHistogram, Histogram, cell_limit
from segment.color.pixels import BytePixels, Pixels
from segment.color.ranges import recorded_range, used_white
from segment.mixture.cells import MOST_GRIDS, CellGrid, finest_step, gridded, merged
from segment_kernels.conversions import deinterleave
from segment_kernels.keys import UNCOUNTED_KEY

_PIXELS_PER_GRID = 2_000_000  # fixed, so that the sums do not depend on the threads
# With many bands, summing a pixel's moments costs several times more than labelling it, so a sample is used.
_ENOUGH_SAMPLES, _MOST_PIXELS_PER_SAMPLE = 500_000, 16
_LEAST_PIXELS_FOR_LATTICE = 1 << 16
# Values that fill this many places of a lattice vary by far more than its step, so rounding loses nothing.
_RICH_LATTICE = 4096
_ROUNDING_DEVIATION = 12**-0.5  # in steps of the lattice


def shown_white(histogram: Histogram) -> float:
    """The stored value that is white in the classes' colours. For 12 bits in 16, it is that of the 12."""
    is_16_bit = histogram.white == 65535 or (histogram.white, histogram.channels) == (255, 3)
    if isinstance(histogram, ExactHistogram) or histogram.value_range or not is_16_bit:
        return histogram.white
    sums = histogram.moments[:, : 1 + histogram.channels]
    return used_white(float((sums[:, 1:] / sums[:, :1]).max(initial=0)), histogram.white)


class Lattice(NamedTuple):
    """Deep colours, rounded to 8 bits."""

    pixels: BytePixels
    step: float  # in stored values


class DeepPixels(Pixels):
    """(H, W, C) ``values`` of uint8, uint16 or float32, within ``extent``; times ``scale`` they are stored values."""

    def __init__(
        self, values: NDArray[Any], channels: int, scale: float, white: float, extent: tuple[float, float]
    ) -> None:
        super().__init__((values.shape[0], values.shape[1]), channels, white)
        self._values, self._scale, self._extent = values.reshape(self.size, -1), scale, extent
        self._hidden = np.zeros(self.size, np.bool_)
        self.lattice: Lattice | None = None  # from the histogram, until the labelling has used it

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
        self.has_uncounted, self.lattice = True, None

    def counted(self) -> NDArray[np.bool_]:
        return ~self._hidden.reshape(self.shape)

    def take(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> "DeepPixels":
        flat = rows * self.shape[1] + columns
        taken = DeepPixels(
            self._values.take(flat, axis=0), self.channels, self._scale, self.white, self._extent
        )
        if self.has_uncounted:
            taken._hidden, taken.has_uncounted = self._hidden.take(flat.ravel()), True
        taken.shown_white, taken.levels = self.shown_white, self.levels
        return taken

    def histogram(self, workers: Workers, noise: float | None = None) -> Histogram:
        limit = cell_limit(self.channels)
        if (zoom := self._lattice_zoom(noise)) is not None:
            counted = self._count_on_lattice(zoom, workers)
            if len(counted) >= _RICH_LATTICE or self._fits_lattice():
                return self._summary_of_lattice(counted, self._scale / zoom, workers)
        run = min(_MOST_PIXELS_PER_SAMPLE, self.size // _ENOUGH_SAMPLES) if self.channels > 3 else 1
        if run > 1:
            return self._summary(gridded(self._sample(run, workers), limit, self._finest_step(), workers))
        parts = part_count(self.size, _PIXELS_PER_GRID, MOST_GRIDS)
        return self._summary(
            merged(workers.map(self._count_in_cells, spans(self.size, -(-self.size // parts))))
        )

    def _sample(self, step: int, workers: Workers) -> Points:
        """One pixel at random from each run of ``step`` counted ones, weighing as much as its run."""
        counted = np.flatnonzero(~self._hidden) if self.has_uncounted else None
        size = self.size if counted is None else len(counted)
        places = np.arange(0, size, step)
        weights = planes_of(np.minimum(step, size - places)[:, None])[0]
        places = np.minimum(
            places + np.random.default_rng(0).integers(step, size=len(places), dtype=np.uint8), size - 1
        )
        planes = np.zeros((self.channels, len(weights)), np.float32)

        def fill(span: slice) -> None:
            values = self._values.take(places[span] if counted is None else counted[places[span]], axis=0)
            planes[:, span] = values.T * np.float32(self._scale)

        workers.map(fill, spans(len(places), CHUNK))
        return Points(planes, weights, NO_COLUMNS, len(places), size)

    def _lattice_levels(self) -> int:
        return 65535 if self._values.shape[1] == 1 else 255

    def _fits_lattice(self) -> bool:
        return self._values.dtype.kind == "u" and self._extent[1] <= self._lattice_levels()

    def _lattice_zoom(self, noise: float | None) -> float | None:
        """The factor that takes grey to 16 bits of its range, or colour to 8. None if the values cannot be rounded."""
        (low, high), samples, levels = self._extent, self._values.shape[1], self._lattice_levels()
        if samples not in (1, 3) or low < 0 or high < 1e-20 or self.size < _LEAST_PIXELS_FOR_LATTICE:
            return None
        if self._fits_lattice():
            return 1.0
        if self.white == levels == 255 and 128 <= round(high * self._scale) <= 255:
            zoom = self._scale  # The lattice is then the image's 8-bit copy.
        elif self._values.dtype.kind == "u":
            # The top 8 of the bits in use. The half level suits both ways of widening 8 bits: shifting and stretching.
            zoom = levels / ((levels + 0.5) * 2 ** (int(high).bit_length() - 8))
        else:
            zoom = levels / high
        return None if noise is not None and noise < _ROUNDING_DEVIATION * self._scale / zoom else zoom

    def _count_on_lattice(self, zoom: float, workers: Workers) -> ExactHistogram:
        """Rounding and counting keys is five times quicker than summing cells. A grey's key is its level."""
        if self._values.shape[1] == 3:
            rounded = BytePixels.rounded(self._values.reshape(*self.shape, 3), zoom, workers, lossless=False)
            assert rounded is not None
            if self.has_uncounted:
                rounded.hide(self.counted(), workers)
            self.lattice, rounded.levels = Lattice(rounded, self._scale / zoom), self.levels
            return rounded.histogram(workers)
        keys = np.empty(self.size, np.uint32)

        def fill(span: slice) -> None:
            keys[span] = self._values[span, 0] * np.float32(zoom) + np.float32(0.5)
            np.copyto(keys[span], UNCOUNTED_KEY, where=self._hidden[span])

        workers.map(fill, spans(self.size, 4 * CHUNK))
        return ExactHistogram.of_keys(keys, 1, workers)

    def _summary_of_lattice(self, counted: ExactHistogram, spacing: float, workers: Workers) -> Histogram:
        if self._values.shape[1] == 1:
            greys = np.repeat(counted.keys[: len(counted), None], self.channels, axis=1)
            points = Points.from_rows(greys, counted.counts)
        elif (spacing, self.white) == (1, 255):
            return counted
        else:
            points = counted.points("rgb", workers)
        points = points._replace(planes=points.planes * np.float32(spacing))
        limit, step = cell_limit(self.channels), self._finest_step()
        # A step up to the spacing keeps all the points apart, so it needs no trial if they are too many.
        step *= 2.0 ** (math.floor(math.log2(spacing / step)) + (points.size > limit))
        return self._summary(gridded(points, limit, step, workers), points.size)

    def _count_in_cells(self, span: slice) -> CellGrid:
        grid = CellGrid(self.channels, cell_limit(self.channels), self._finest_step())
        ones = np.ones(CHUNK, np.float32)
        for start in range(span.start, span.stop, CHUNK):
            stop = min(start + CHUNK, span.stop)
            grid.add_points(self.planes(slice(start, stop)), ones[: stop - start])
        return grid

    def _finest_step(self) -> float:
        if self._values.dtype.kind == "u":
            # Cells then end where those of the 8-bit image do. The margin keeps rounding from crossing their edges.
            return self._scale if self._scale == 1 else self._scale * (1 - 1e-6)
        return finest_step(max(map(abs, self._extent)) * self._scale)

    def _summary(self, grid: CellGrid, merged_colors: int = 0) -> CellHistogram:
        return CellHistogram(
            grid.moments(), grid.step, self.channels, self.white, recorded_range(self.levels), merged_colors
        )
