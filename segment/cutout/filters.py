"""Filters on grids of cells: blurs, gradients, morphology and connected components."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes

Flags = NDArray[np.bool_]

_WIDEST_KERNEL = 8  # Past this radius a distance transform is faster, as its time does not grow.


class Components:
    """The connected components of some cells. Number 0 is all the other cells, and is never selected."""

    def __init__(self, flags: Flags, connectivity: int = 4) -> None:
        self._count, ids = cv2.connectedComponents(flags.view(np.uint8), connectivity=connectivity)
        self._ids, self._flags = ids.astype(np.intp), flags
        self.sizes = self.count(flags)

    def count(self, flags: Flags) -> NDArray[np.intp]:
        """How many of those cells each component has."""
        return np.bincount(self._ids[flags & self._flags], minlength=self._count)

    def select(self, chosen: Flags) -> Flags:
        """The cells of the components that are flagged."""
        return chosen[self._ids] & self._flags

    def numbered(self, number: int | np.intp) -> Flags:
        return self.select(np.arange(self._count) == number)

    def touching(self, flags: Flags) -> Flags:
        """The cells of the components that have any of those cells."""
        return self.select(self.count(flags) > 0)


def blurred(planes: Planes, deviation: float) -> Planes:
    """New planes under a Gaussian blur."""
    return np.array([cv2.GaussianBlur(plane, (0, 0), deviation) for plane in planes], np.float32)


def gradient_magnitude(planes: Planes) -> Planes:
    """(h, w): the length of the central differences of all the planes."""
    squares = np.zeros(planes.shape[1:], np.float32)
    for plane in planes:
        for order in ((1, 0), (0, 1)):
            squares += np.square(cv2.Sobel(plane, -1, *order, ksize=1, borderType=cv2.BORDER_REPLICATE))
    return np.sqrt(squares)


def disc(radius: int) -> NDArray[Any]:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def dilated(flags: Flags, radius: int) -> Flags:
    if radius <= _WIDEST_KERNEL:
        return cv2.dilate(flags.view(np.uint8), disc(radius)).view(np.bool_)
    x, y, width, height = cv2.boundingRect(flags.view(np.uint8))
    near = np.s_[max(0, y - radius) : y + height + radius, max(0, x - radius) : x + width + radius]
    grown = np.zeros_like(flags)
    grown[near] = cv2.distanceTransform((~flags[near]).view(np.uint8), cv2.DIST_L2, 5) <= radius
    return grown


def eroded(flags: Flags, radius: int) -> Flags:
    return ~dilated(~flags, radius)


def inset(shape: tuple[int, ...], depth: int) -> Flags:
    """The cells that lie at least this far inside the border."""
    flags = np.zeros(shape, np.bool_)
    flags[depth:-depth, depth:-depth] = True
    return flags
