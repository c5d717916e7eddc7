"""A small copy of an image, on which spatial problems are solved."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes, padded, planes_of
from segment.base.workers import Workers, spans
from segment.color.pixels import Pixels
from segment.color.spaces import convert
from segment_kernels.lanes import WIDTH
from segment_kernels.shrink import shrink

_VALUES_PER_BAND = 1 << 18


class Reduced(NamedTuple):
    """Each cell holds the mean of the counted pixels that it covers. Cells divide the image evenly."""

    planes: Planes  # (channels, h, w) stored values; 0 where nothing is counted
    coverage: Planes  # (h, w): the share of the cell that is counted

    @property
    def counted(self) -> NDArray[np.bool_]:
        """(h, w): which cells cover a counted pixel."""
        return self.coverage > 0

    def in_space(self, space: str) -> Planes:
        """New planes (D, h, w) in a colour space."""
        converted = convert(planes_of(self.planes.reshape(len(self.planes), -1).T), space)
        return np.ascontiguousarray(converted[:, : self.coverage.size]).reshape(-1, *self.coverage.shape)


def shape_within(shape: tuple[int, int], most_pixels: int) -> tuple[int, int]:
    """The shape with the same proportions and about ``most_pixels``, unless it has fewer already."""
    zoom = min(1.0, math.sqrt(most_pixels / (shape[0] * shape[1])))
    height, width = (min(most_pixels, max(1, round(side * zoom))) for side in shape)
    return height, width


def reduce_pixels(pixels: Pixels, shape: tuple[int, int], workers: Workers) -> Reduced:
    """The image averaged down to (h, w) cells."""
    return reduce_planes(partial(planes_with_slack, pixels), pixels.channels, pixels.shape, shape, workers)


def reduce_planes(
    planes_at: Callable[[slice], Planes],
    channels: int,
    full_shape: tuple[int, int],
    shape: tuple[int, int],
    workers: Workers,
) -> Reduced:
    """Average planes that come in spans with slack. Where uncounted, the last is NaN, the others NaN or 0."""
    height, width = full_shape
    small = np.empty((channels + 1, *shape), np.float32)

    def fill(rows: slice) -> None:
        top, bottom = rows.start * height // shape[0], -(-rows.stop * height // shape[0])
        sums = np.empty((len(small), padded(width)), np.float32)
        planes = planes_at(slice(top * width, bottom * width))
        shrink(planes, top, height, width, rows.start, rows.stop, sums, small)

    workers.map(fill, spans(shape[0], max(1, _VALUES_PER_BAND * shape[0] // (height * width * len(small)))))
    return Reduced(small[:-1], small[-1])


def filled(planes: Planes, counted: NDArray[np.bool_]) -> Planes:
    """Uncounted cells take the nearest counted values, so that a mask's outline is no edge."""
    if counted.all():
        return planes
    import cv2

    _, nearest = cv2.distanceTransformWithLabels(
        (~counted).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return planes[:, counted].take(np.asarray(nearest, np.intp) - 1, axis=1)


def planes_with_slack(pixels: Pixels, span: slice) -> Planes:
    """A span's stored values, with room to read a whole vector from any of its pixels."""
    if span.stop + WIDTH <= pixels.size:
        return pixels.planes(slice(span.start, span.stop + WIDTH))
    return np.pad(pixels.planes(span), ((0, 0), (0, WIDTH)))
