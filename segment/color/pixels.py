"""An image's pixels, copied once into a form that the kernels read fast, so later edits cannot reach them."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from segment.base.placement import NOWHERE, Placement
from segment.base.planes import CHUNK, Bytes, Planes, padded
from segment.base.workers import Workers, row_spans, spans, staggered_rows
from segment.color.histogram import ExactHistogram, Histogram, key_planes
from segment.color.ranges import Levels, recorded_range
from segment_kernels import keys as key_kernels
from segment_kernels.conversions import narrow

if TYPE_CHECKING:
    from segment.color.card.card import Card

_ABOUT_THE_IMAGE = (
    "applied",
    "placement",
    "levels",
    "measured",
    "card",
    "source_channels",
    "source_white",
    "backdrop",
)


class Pixels(ABC):
    """Stored values are sRGB from 0 to 255, or bands as they are. A span is a range of pixels in row order."""

    applied: tuple[str, ...] = ()  # what the reader did to the file
    # The channels of a grey or colour image as it came, and its white unless ``levels`` has that. Bands have no white.
    source_channels: int = 3
    source_white: float | None = 255.0
    unscaled: NDArray[Any] | None = None  # (H, W, channels) as stored, if the pixels were rescaled
    backdrop: NDArray[np.bool_] | None = None  # (H, W): the pixels that are uncounted only for their colour
    placement: Placement = NOWHERE
    kept_features: Any = None  # a learnt model's, set by a caller that labels these pixels with many models
    levels: Levels | None = None  # what became black and white, if the samples had none of their own
    measured: "Pixels | None" = None  # all the image's channels, if ``bands`` chose some
    card: "Card | None" = None  # the colour card, if one was looked for

    def __init__(self, shape: tuple[int, int], channels: int, white: float) -> None:
        self.shape, self.channels, self.white = shape, channels, white
        self.size = shape[0] * shape[1]
        self.has_uncounted, self.shown_white = False, white

    def standing_for(self, other: "Pixels") -> Self:
        """These pixels, which were made from the others, with all that is known about their image."""
        for name in _ABOUT_THE_IMAGE:
            setattr(self, name, getattr(other, name))
        return self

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
    def histogram(self, workers: Workers, noise: float | None = None) -> Histogram:
        """``noise`` is the floor that the user chose, if any: the histogram must resolve it."""

    def rgb(self, workers: Workers, stretched: bool = True) -> Bytes:
        """(H, W, 3) for display: bands show as their first three, and uncounted pixels as black.

        Samples that use few of their bits are ``stretched`` to be seen.
        """
        image, white = np.empty((self.size, 3), np.uint8), self.shown_white if stretched else self.white

        def fill(span: slice) -> None:
            shown = shown_planes(self.planes(span)[:, : span.stop - span.start], white)
            for channel, plane in enumerate(np.fmin(np.fmax(shown + 0.5, 0), 255)):
                image[span, channel] = plane

        workers.map(fill, spans(self.size, CHUNK))
        return image.reshape(*self.shape, 3)


def centres(length: int, parts: int) -> NDArray[np.int64]:
    """The pixel at the centre of each of so many equal parts of a side."""
    return (2 * np.arange(parts, dtype=np.int64) + 1) * length // (2 * parts)


def shown_planes(planes: NDArray[Any], white: float) -> NDArray[Any]:
    """Red, green and blue from 0 to 255 for stored values (channels, N)."""
    shown: NDArray[Any] = planes[np.minimum([0, 1, 2], len(planes) - 1)] * (255 / white)
    return shown


def kernel_dtype(values: NDArray[Any]) -> Any:
    """The dtype in which kernels read these values."""
    return values.dtype if values.dtype in (np.uint8, np.uint16) else np.float32


def copy_rows(values: NDArray[Any], target: NDArray[Any]) -> NDArray[Any]:
    """Copy (rows, W, C) values with any strides and dtype into ``target``, and return it."""
    with np.errstate(over="ignore"):
        if values.strides[1:] == (values.shape[2] * values.itemsize, values.itemsize):
            target[:] = values
        else:
            for channel in range(values.shape[2]):  # several times faster than pixel by pixel
                target[..., channel] = values[..., channel]
    return target


def _pack(values: Bytes, keys: NDArray[np.uint32]) -> None:
    key_kernels.pack(
        values if values.shape[2] == 3 else np.broadcast_to(values, (*values.shape[:2], 3)), keys
    )


class BytePixels(Pixels):
    """8-bit colour or grey, one key for each pixel."""

    def __init__(self, shape: tuple[int, int], channels: int) -> None:
        super().__init__(shape, channels, 255.0)
        self.keys = np.empty(self.size + padded(1), np.uint32)  # room to read whole vectors from any pixel
        self.keys[self.size :] = 0
        self.grid = self.keys[: self.size].reshape(shape)
        self.known_histogram: ExactHistogram | None = None

    @classmethod
    def packed(cls, values: Bytes, channels: int, workers: Workers) -> "BytePixels":
        """(H, W, 1 or 3) values with any strides."""
        pixels = cls((values.shape[0], values.shape[1]), channels)

        def pack_columns(columns: slice) -> None:
            # An odd number of cache lines to a column, or they would all compete for one set of the cache.
            keys = np.empty((columns.stop - columns.start, padded(len(values)) | padded(1)), np.uint32)
            _pack(values[:, columns].swapaxes(0, 1), keys)
            key_kernels.transpose(keys, columns.start, pixels.grid)

        if abs(values.strides[1]) > abs(values.strides[0]):  # a transposed view is read as it lies in memory
            workers.map(pack_columns, row_spans(pixels.shape[::-1], 1 << 18))
        else:
            workers.map(lambda rows: _pack(values[rows], pixels.grid[rows]), staggered_rows(values.shape))
        return pixels

    @classmethod
    def rounded(
        cls, values: NDArray[Any], scale: float, workers: Workers, lossless: bool
    ) -> "BytePixels | None":
        """(H, W, 1 or 3) values times ``scale``, rounded to bytes; None if that must be lossless and is not."""
        pixels, usable = cls((values.shape[0], values.shape[1]), 3), True

        def fill(rows: slice) -> None:
            nonlocal usable
            if not usable:
                return
            band = values[rows]
            if not band.flags.c_contiguous or band.dtype != kernel_dtype(band):
                band = copy_rows(band, np.empty(band.shape, kernel_dtype(band)))
            narrowed = np.empty(band.shape, np.uint8)
            if narrow(band.reshape(-1), scale, narrowed.reshape(-1)) or not lossless:
                _pack(narrowed, pixels.grid[rows])
            else:
                usable = False

        fill(slice(len(values) // 2, len(values) // 2 + 1))  # One row tells most images that would lose.
        workers.map(fill, staggered_rows(values.shape))
        return pixels if usable else None

    def planes(self, span: slice) -> Planes:
        return key_planes(self.keys, span, self.channels)

    def hide(self, counted: NDArray[Any], workers: Workers, faint: int = 0) -> None:
        flags = counted.view(np.uint8)
        workers.map(lambda rows: key_kernels.hide(flags[rows], faint, self.grid[rows]), row_spans(self.shape))
        self.has_uncounted, self.known_histogram = True, None

    def counted(self) -> NDArray[np.bool_]:
        return np.not_equal(self.grid, key_kernels.UNCOUNTED_KEY)

    def take(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> "BytePixels":
        keys = self.keys.take(rows * self.shape[1] + columns)
        taken = BytePixels((keys.shape[0], keys.shape[1]), self.channels)
        taken.grid[:], taken.has_uncounted, taken.levels = keys, self.has_uncounted, self.levels
        return taken

    def rgb(self, workers: Workers, stretched: bool = True) -> Bytes:
        image = np.empty((self.size, 3), np.uint8)
        workers.map(
            lambda span: key_kernels.to_rgb(self.keys[span], image[span].ravel()), spans(self.size, 1 << 19)
        )
        return image.reshape(*self.shape, 3)

    def histogram(self, workers: Workers, noise: float | None = None) -> ExactHistogram:
        if self.known_histogram is None:
            counted = ExactHistogram.of_keys(self.keys[: self.size], self.channels, workers)
            self.known_histogram = replace(counted, value_range=recorded_range(self.levels))
        return self.known_histogram
