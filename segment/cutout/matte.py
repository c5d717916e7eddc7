"""Cut-outs: a few rounds of weighing cues on a small grid, then joint bilateral upsampling."""

import cv2
import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes, padded
from segment.base.workers import Workers, spans
from segment.color.pixels import Pixels
from segment.color.spaces import convert
from segment.cutout.cues import CueGrid
from segment.cutout.filters import blurred
from segment.io.annotations.marks import Marks
from segment.model.grid.links import TINY, softmax
from segment.model.grid.reduced import planes_with_slack, reduce_pixels, shape_within
from segment.model.grid.upsampling import JointBilateralUpsampler
from segment_kernels.enlarge import MIXED, normalise
from segment_kernels.lanes import WIDTH

# The weight of each cue in each round, as scripts/fit_cutout_weights.py prints them.
CUE_WEIGHTS = {
    "near": (-0.18, 0.45, 0.31, 0.34),
    "no salient edge": (0.83, 1.38, 0.59, 0.64),
    "no broad edge": (0.97, 0.72, 0.14, 0.19),
    "no sharp edge": (1.92, 0.84, 0.16, 0.2),
    "marked colours": (0.64, 0.27, -0.03, 0.04),
    "colour": (-0.22, 0.24, 0.47, 0.43),
    "patch colour": (0.38, 1.15, 0.66, 0.5),
    "wide colour": (0.06, -1.79, -1.01, -0.86),
    "no colour change": (1.48, 0.35, 0.4, 0.47),
    "frame": (1.7, 0.96, 0.29, 0.34),
    "neighbours": (0.0, 0.24, 1.2, 1.01),
    "size": (0.0, 1.65, 0.57, 0.6),
}

_SPECK_SHARE = 5e-4  # An unmarked patch under this share of the image is dropped.
_STEEPNESS = 6  # Probabilities are raised to this power before they are enlarged.
_WINDOW_SIDE = 4  # The window reaches past the cells that straddle an edge.
_TOLERANCE = 1.5  # The upsampling's colour range, in the grid's mean gradients.
_CUT = 0.3  # A class under this share of the leader's probability gets none.
_ZOOM = 3  # With larger steps from one grid to the next, boundaries would show the cells.
_ROUNDING = 0.7  # This blur, in cells of the finer grid, takes the steps and specks out of a boundary.
_LEAST_ROWS = 8  # Feathering needs two more rows, which would cost much in a shorter chunk.
_MOST_GRID_VALUES = 1 << 24  # This bounds the memory of the finest grid.
# Softens a boundary by one pixel. The centre outweighs all its neighbours, so hard shapes keep their labels.
_FEATHER = np.array([1, 6, 1], np.float32) / 8


class Matte:
    """Probabilities that are 1 or 0, except along the boundaries between classes."""

    def __init__(self, pixels: Pixels, marks: Marks, space: str, seed: int, workers: Workers) -> None:
        self.pixels, self.space, self.classes = pixels, space, marks.classes
        self._marks = marks
        grid, posteriors = CueGrid(pixels, marks, space, seed, workers), None
        for weights in zip(*CUE_WEIGHTS.values(), strict=True):
            posteriors = grid.posteriors(grid.cues(posteriors), dict(zip(CUE_WEIGHTS, weights, strict=True)))
        assert posteriors is not None
        self._tolerance = grid.unit * np.float32(_TOLERANCE * grid.mean_gradient)
        self._upsampler = self._upsampler_of(grid.colors, _sharpened(posteriors, grid.seeds))
        cells = posteriors[0].size * _ZOOM**2
        while 2 * cells < pixels.size and cells * (self.classes + pixels.channels) <= _MOST_GRID_VALUES:
            self._refine(shape_within(pixels.shape, cells), workers)
            cells *= _ZOOM**2

    def chunks(self, length: int) -> list[slice]:
        """Spans that cover the image, of that length unless its rows are very long."""
        return spans(self.pixels.size, max(length, padded(_LEAST_ROWS * self.pixels.shape[1])))

    def probabilities_and_colors(self, span: slice) -> tuple[Planes, Planes]:
        """For a span of pixels in row order, in whole vectors. Thread-safe."""
        height, width = self.pixels.shape
        rows = slice(max(0, span.start // width - 1) * width, min(height, -(-span.stop // width) + 1) * width)
        colors = convert(planes_with_slack(self.pixels, rows), self.space)
        solid = self._solid(colors, rows, self.pixels.shape)
        size, skipped = span.stop - span.start, span.start - rows.start
        feathered = np.zeros((self.classes, padded(size)), np.float32)
        for plane, target in zip(solid, feathered, strict=True):
            picture = plane[: rows.stop - rows.start].reshape(-1, width)
            soft = cv2.sepFilter2D(picture, -1, _FEATHER, _FEATHER, borderType=cv2.BORDER_REPLICATE)
            target[:size] = soft.ravel()[skipped : skipped + size]
        colors = np.ascontiguousarray(colors[:, skipped : skipped + padded(size)])
        normalise(colors[0], 0.0, feathered)
        places, labels = self._marks.within(span)
        feathered[:, places] = 0
        feathered[labels, places] = 1
        return feathered, colors

    def _solid(self, colors: Planes, span: slice, shape: tuple[int, int]) -> Planes:
        votes = self._upsampler.votes(colors, span, shape)
        normalise(colors[0, : padded(span.stop - span.start)], _CUT, votes)
        return votes

    def _refine(self, shape: tuple[int, int], workers: Workers) -> None:
        """Upsample to a finer grid, from which the next step starts."""
        cells = reduce_pixels(self.pixels, shape, workers)
        colors, size = cells.in_space(self.space), cells.coverage.size
        np.copyto(colors, np.nan, where=~cells.counted)
        planes = np.pad(colors.reshape(-1, size), ((0, 0), (0, WIDTH)))
        posteriors = self._solid(planes, slice(0, size), shape)[:, :size].reshape(-1, *shape)
        self._upsampler = self._upsampler_of(colors, blurred(posteriors, _ROUNDING))

    def _upsampler_of(self, colors: Planes, posteriors: Planes) -> JointBilateralUpsampler:
        upsampler = JointBilateralUpsampler(colors, posteriors, self._tolerance, _WINDOW_SIDE)
        # Where all the cells in a window give one class this much, the cut would leave the others nothing.
        winners = np.full(posteriors.shape[1:], MIXED, np.int16)
        for label, plane in enumerate(posteriors):
            winners[plane > 1 / (1 + _CUT)] = label
        winners = np.pad(winners, _WINDOW_SIDE // 2, "edge")
        window = np.ones((_WINDOW_SIDE, _WINDOW_SIDE), np.uint8)
        unanimous = cv2.erode(winners, window, anchor=(0, 0)) == cv2.dilate(winners, window, anchor=(0, 0))
        np.copyto(upsampler.settled, winners, where=unanimous)
        return upsampler


def _sharpened(posteriors: Planes, seeds: NDArray[np.bool_]) -> Planes:
    """The probabilities without unmarked specks, and steeper, so that doubt leaves no half-transparent areas."""
    leading = posteriors.max(axis=0)
    for plane, marked in zip(posteriors, seeds, strict=True):
        _, patches, statistics, _ = cv2.connectedComponentsWithStats((plane == leading).view(np.uint8))
        is_speck = statistics[:, cv2.CC_STAT_AREA] < _SPECK_SHARE * plane.size
        is_speck[0] = is_speck[patches[marked]] = False
        plane[is_speck.take(patches)] = 0
    return softmax(_STEEPNESS * np.log(posteriors + TINY * TINY))
