"""Strokes as changes to a label picture, which can be taken back."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Bytes, Doubles

UNPAINTED = 255
_FARTHEST = 1 << 20  # OpenCV draws in 32-bit integers


class Edit(NamedTuple):
    places: NDArray[np.intp]  # in row order
    before: Bytes
    after: Bytes

    def only(self, kept: NDArray[np.bool_]) -> "Edit":
        return Edit(self.places[kept], self.before[kept], self.after[kept])

    def renumbered(self, ids: Bytes) -> "Edit":
        return Edit(self.places, ids[self.before], ids[self.after])

    def reversed(self, strokes: Bytes) -> "Edit":
        """The edit that undoes this one. It skips pixels that a later stroke, as from another tab, has changed."""
        return Edit(self.places, self.after, self.before).only(strokes.take(self.places) == self.after)


def stroke(strokes: Bytes, points: Doubles, width: int, label: int) -> Edit:
    """A line of that width through the (N, 2) points, given as x and y from the image's corner."""
    pixels = np.floor(points.clip(-_FARTHEST, _FARTHEST)).astype(np.int32)
    left, top = (pixels.min(axis=0) - width).clip(0)
    right, bottom = (pixels.max(axis=0) + width + 1).clip(0)
    part = strokes[top:bottom, left:right]
    covered = np.zeros(part.shape, np.uint8)
    if part.size:
        line = np.vstack([pixels, pixels[-1:]]) - np.array([left, top], np.int32)
        cv2.polylines(covered, [line], False, (1,), width)
    ys, xs = np.divmod(np.flatnonzero(covered.view(np.bool_) & (part != label)), max(1, part.shape[1]))
    places = (ys + top) * strokes.shape[1] + xs + left
    return Edit(places, strokes.take(places), np.full(len(places), label, np.uint8))
