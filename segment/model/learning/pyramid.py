"""The colour and the texture around each pixel, at scales from 4 to 128 pixels.

Level n of the pyramid has one value for each square of 2 ** n pixels. Model files hold weights for exactly
these features, so a change here needs a new ``FEATURES``.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.color.spaces import convert
from segment.model.learning import fine_features
from segment.model.learning.resampling import bands, enlarge, halve_rows, halved, rows_around
from segment_kernels.networks import SQUARE
from segment_kernels.pyramids import edge_strengths, enlarge_at

FEATURES = 1
LEVELS = range(2, 8)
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
_CONTRAST_TO_DEVIATION = 2  # for the detail that is finer than a square


def feature_kinds(channels: int) -> list[str]:
    """What each feature is: "color", "contrast" or "direction"."""
    return [
        kind
        for level in LEVELS
        for kind in ["color"] * channels
        + ["contrast"] * len(CONTRASTS[level])
        + ["direction"] * len(DIRECTIONS[level])
    ]


def sample_kinds(channels: int) -> list[str]:
    """What each row of a sample is: its colour, then the features of ``FeaturePyramid.at``."""
    fine = fine_features.OF_SQUARES + fine_features.OF_PIXELS
    return ["color"] * channels + feature_kinds(channels) + ["fine"] * fine


class FeaturePyramid:
    """``levels`` holds each level's features (F, h, w). They depend on no model and no label."""

    def __init__(self, pixels: Pixels, space: str, workers: Workers, fine: bool = True) -> None:
        self.space = space
        self.channels = 2 if space == "chroma" else pixels.channels
        self.levels: dict[int, Planes] = {}
        width = pixels.shape[1]

        def rows_of_image(rows: slice) -> tuple[Planes, int]:
            return convert(pixels.planes(slice(rows.start * width, rows.stop * width)), space), rows.start

        def lightness(rows: slice) -> Planes:
            colors = rows_of_image(rows)[0][:, : (rows.stop - rows.start) * width]
            return self._lightness(colors).reshape(-1, width)

        stack = self._halved(rows_of_image, (self.channels, *pixels.shape), _EDGE_PLANES[0], workers)
        for level in range(2, LEVELS.stop):
            edges = _EDGE_PLANES[level - 1] if level <= len(_EDGE_PLANES) else 0
            stack = self._halved(partial(_all_rows, stack), stack.shape, edges, workers)
            self.levels[level] = self._features(stack, level, pixels.white)
        self.fine = None
        self._layers = list(self.levels.items())
        if fine:
            self.fine = fine_features.FineFeatures(lightness, pixels.shape, self._standard(workers), workers)
            self._layers += self.fine.of_squares

    @classmethod
    def of(cls, pixels: Pixels, space: str, workers: Workers, fine: bool = True) -> "FeaturePyramid":
        return pixels.kept_features or cls(pixels, space, workers, fine)

    def at(self, ys: NDArray[np.int64], xs: NDArray[np.int64]) -> Planes:
        """(features, N) at those pixels: the surroundings, then the fine features of squares and of pixels."""
        parts = [np.empty((len(features), len(ys)), np.float32) for _, features in self._layers]
        for (level, features), part in zip(self._layers, parts, strict=True):
            enlarge_at(features, 1 << level, ys, xs, part)
        return np.concatenate([*parts, self.fine.at(ys, xs)] if self.fine else parts)

    def fill(self, span: slice, planes: Planes) -> None:
        """Write the features of a span of the finest level's squares, as many as there are planes."""
        width, row = self.levels[LEVELS[0]].shape[2], 0
        for level, features in self._layers:
            if row < len(planes):
                enlarge(features, (1 << level) // SQUARE, width, span, planes[row : row + len(features)])
            row += len(features)

    def _standard(self, workers: Workers) -> Planes:
        """The lightness's local mean, and the inverse of its deviation."""
        squares = self.levels[LEVELS[0]]
        lightness = self._lightness(squares)
        moments = np.stack([lightness, lightness * lightness, np.exp(squares[self.channels :]).sum(axis=0)])
        for _ in range(LEVELS[0], fine_features.STANDARD_LEVEL):
            moments = halved(moments, workers)
        mean, square, contrast = moments
        deviation = np.sqrt(np.maximum(square - mean * mean, 0)) + _CONTRAST_TO_DEVIATION * contrast
        return np.stack([mean, 1 / deviation])

    def _lightness(self, stack: Planes) -> Planes:
        if self.space == "lab":
            return np.asarray(stack[0] + np.float32(BLACK_OFFSET))
        return np.asarray(sum(stack[1 : self.channels], stack[0]) / np.float32(self.channels))

    def _halved(
        self,
        read: Callable[[slice], tuple[Planes, int]],
        shape: tuple[int, ...],
        edges: int,
        workers: Workers,
    ) -> Planes:
        """The next level: the planes of this one, and then its own ``edges``.

        ``read`` gives flat planes that hold some rows, and the row with which they begin.
        """
        planes, height, width = shape
        small = np.empty((planes + edges, -(-height // 2), -(-width // 2)), np.float32)

        def fill(rows: slice) -> None:
            wanted = rows_around(rows, height)
            top, bottom = int(wanted[0]), int(wanted[-1]) + 1
            above, below = max(0, top - 1), min(height, bottom + 1)
            given, first = read(slice(above, below))
            halve_rows(given, wanted - first, width, rows.start, small)
            if edges:
                lightness = self._lightness(given[:, (above - first) * width : (below - first) * width])
                framed = np.empty((bottom - top + 2, width + 2), np.float32)
                framed[0, 1:-1], framed[-1, 1:-1] = lightness[:width], lightness[-width:]
                framed[above - top + 1 : below - top + 1, 1:-1] = lightness.reshape(-1, width)
                framed[:, 0], framed[:, -1] = framed[:, 1], framed[:, -2]
                strengths = np.empty((edges, bottom - top, width), np.float32)
                edge_strengths(framed, strengths)
                halve_rows(strengths, wanted - top, width, rows.start, small[planes:])

        workers.map(fill, bands(small.shape[1], width))
        return small

    def _features(self, stack: Planes, level: int, white: float) -> Planes:
        starts = self.channels + np.cumsum([0, *_EDGE_PLANES])
        flat = np.abs(self._lightness(stack)) * np.float32(_FLAT_OF_LIGHTNESS)
        flat += np.float32(_FLAT_OF_WHITE * white)
        contrasts = [np.log(stack[starts[finer]] + flat) for finer in CONTRASTS[level]]
        gradients = [stack[starts[finer] + 1 : starts[finer] + 4] for finer in DIRECTIONS[level]]
        directions = [np.sqrt(cos * cos + sin * sin) / (length + flat) for length, cos, sin in gradients]
        return np.stack([*stack[: self.channels], *contrasts, *directions])


def _all_rows(stack: Planes, rows: slice) -> tuple[Planes, int]:
    return stack.reshape(len(stack), -1), 0
