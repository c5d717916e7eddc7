"""The colour and the texture around each pixel, at scales from 4 to 128 pixels.

Level n of the pyramid has one value for each square of 2 ** n pixels. Model files hold weights for exactly
these features, so a change here needs a new ``FEATURES``.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes
from segment.base.workers import Workers, spans
from segment.color.pixels import Pixels
from segment.color.spaces import convert
from segment_kernels.lanes import WIDTH
from segment_kernels.pyramids import edge_strengths, enlarge_at, enlarge_span, halve

FEATURES = 1
LEVELS = range(2, 8)
SQUARE = 1 << LEVELS[0]
# A part of an image has the same features as the whole if it starts at a multiple of ALIGNMENT, except within
# REACH pixels of its cut sides.
ALIGNMENT = 1 << LEVELS[-1]
REACH = 5 * ALIGNMENT // 2 + SQUARE
BLACK_OFFSET = 16.0  # L* plus this is in proportion to the cube root of the light

# For each level, the finer levels whose contrast it pools, and those whose edges' agreement in direction it does.
CONTRASTS = {2: (0, 1), 3: (0, 2), 4: (1, 3), 5: (2,), 6: (3,), 7: ()}
DIRECTIONS = {2: (), 3: (1,), 4: (2,), 5: (3,), 6: (), 7: ()}
_EDGE_PLANES = (1, 4, 4, 4)  # of each level: the finest has no directions, which are mostly noise there
_FLAT_OF_LIGHTNESS, _FLAT_OF_WHITE = 1e-3, 1e-4  # contrast below their sum means nothing
_BAND_VALUES = 1 << 16


def feature_kinds(channels: int) -> list[str]:
    """What each feature is: "color", "contrast" or "direction"."""
    return [
        kind
        for level in LEVELS
        for kind in ["color"] * channels
        + ["contrast"] * len(CONTRASTS[level])
        + ["direction"] * len(DIRECTIONS[level])
    ]


class FeaturePyramid:
    """``levels`` holds each level's features (F, h, w). They depend on no model and no label."""

    def __init__(self, pixels: Pixels, space: str, workers: Workers) -> None:
        self.space = space
        self.channels = 2 if space == "chroma" else pixels.channels
        self.levels: dict[int, Planes] = {}
        width = pixels.shape[1]

        def rows_of_image(rows: slice) -> Planes:
            size = (rows.stop - rows.start) * width
            colors = convert(pixels.planes(slice(rows.start * width, rows.stop * width)), space)
            return colors[:, :size].reshape(len(colors), -1, width)

        stack = self._halved(rows_of_image, (self.channels, *pixels.shape), _EDGE_PLANES[0], workers)
        for level in range(2, LEVELS.stop):
            edges = _EDGE_PLANES[level - 1] if level <= len(_EDGE_PLANES) else 0
            stack = self._halved(partial(_rows, stack), stack.shape, edges, workers)
            self.levels[level] = self._features(stack, level, pixels.white)

    @classmethod
    def of(cls, pixels: Pixels, space: str, workers: Workers) -> "FeaturePyramid":
        return pixels.kept_features or cls(pixels, space, workers)

    def at(self, ys: NDArray[np.int64], xs: NDArray[np.int64]) -> Planes:
        """(features, N) at those pixels."""
        planes = np.empty((len(feature_kinds(self.channels)), len(ys)), np.float32)
        for level, rows in self._rows_of_levels():
            enlarge_at(self.levels[level], 1 << level, ys, xs, planes[rows])
        return planes

    def fill(self, span: slice, planes: Planes) -> None:
        """Write the features of a span of the finest level's squares."""
        width = self.levels[LEVELS[0]].shape[2]
        for level, rows in self._rows_of_levels():
            enlarge(self.levels[level], (1 << level) // SQUARE, width, span, planes[rows])

    def _rows_of_levels(self) -> Iterator[tuple[int, slice]]:
        start = 0
        for level, features in self.levels.items():
            yield level, slice(start, start := start + len(features))

    def _lightness(self, stack: Planes) -> Planes:
        if self.space == "lab":
            return np.asarray(stack[0] + np.float32(BLACK_OFFSET))
        return np.asarray(sum(stack[1 : self.channels], stack[0]) / np.float32(self.channels))

    def _halved(
        self, read: Callable[[slice], Planes], shape: tuple[int, ...], edges: int, workers: Workers
    ) -> Planes:
        """The next level: the planes of this one, and then its own ``edges``."""
        planes, height, width = shape
        halved = np.empty((planes + edges, -(-height // 2), -(-width // 2)), np.float32)

        def fill(rows: slice) -> None:
            wanted = np.arange(2 * rows.start - 2, 2 * rows.stop + 2).clip(0, height - 1)
            given = read(slice(int(wanted[0]), int(wanted[-1]) + 1))
            wanted -= wanted[0]
            line = np.empty(width + 3, np.float32)
            halve(given.take(wanted[1:-1], axis=1), rows.start, 0, line, halved)
            if edges:
                framed = np.empty((len(wanted), width + 2), np.float32)
                framed[:, 1:-1] = self._lightness(given)[wanted]
                framed[:, 0], framed[:, -1] = framed[:, 1], framed[:, -2]
                strengths = np.empty((edges, len(wanted) - 2, width), np.float32)
                edge_strengths(framed, strengths)
                last = height - 2 * rows.start  # like the other planes, they repeat beyond the image
                strengths[:, last + 1 :] = strengths[:, last : last + 1]
                strengths[:, 0] = strengths[:, int(rows.start == 0)]
                halve(strengths, rows.start, planes, line, halved)

        workers.map(fill, spans(halved.shape[1], max(8, _BAND_VALUES // width)))
        return halved

    def _features(self, stack: Planes, level: int, white: float) -> Planes:
        starts = self.channels + np.cumsum([0, *_EDGE_PLANES])
        flat = np.abs(self._lightness(stack)) * np.float32(_FLAT_OF_LIGHTNESS)
        flat += np.float32(_FLAT_OF_WHITE * white)
        contrasts = [np.log(stack[starts[finer]] + flat) for finer in CONTRASTS[level]]
        gradients = [stack[starts[finer] + 1 : starts[finer] + 4] for finer in DIRECTIONS[level]]
        directions = [np.sqrt(cos * cos + sin * sin) / (length + flat) for length, cos, sin in gradients]
        return np.stack([*stack[: self.channels], *contrasts, *directions])


def _rows(stack: Planes, rows: slice) -> Planes:
    return stack[:, rows]


def enlarge(small: Planes, factor: int, width: int, span: slice, planes: Planes) -> None:
    """Write (D, h, w) values, interpolated at a span of a finer grid, to planes with WIDTH columns to spare."""
    if factor == 1:
        planes[:, : span.stop - span.start] = small.reshape(len(small), -1)[:, span]
        return
    lines = np.empty((len(small), small.shape[2] + WIDTH + 3), np.float32)
    enlarge_span(small, factor, width, span.start, span.stop, lines, planes)
