"""Features of lines, dots and edges, from 1 to 8 pixels wide.

They are derivatives of the lightness, once that is standardised by its mean and deviation over some 64 pixels. So a
faint vein in a dim image looks like a strong one in a bright image. Model files hold weights for exactly these.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes, padded
from segment.base.workers import Workers
from segment.model.learning.resampling import bands, enlarge, halved
from segment_kernels.derivatives import DESCRIBED, POOL, POOLED, blur, describe_span, pool_derivatives
from segment_kernels.lanes import WIDTH
from segment_kernels.pyramids import enlarge_at

STANDARD_LEVEL = 6
_DESCRIBED_LEVELS, _POOLED_LEVELS = 4, 3
# Those of levels 0 and 1 change from pixel to pixel. The others are worked out for squares of 4 x 4.
OF_PIXELS = 2 * DESCRIBED
OF_SQUARES = (_DESCRIBED_LEVELS - 2) * DESCRIBED + _POOLED_LEVELS * (POOLED - 1)


class FineFeatures:
    """``lightness`` gives some rows of the image. ``standard`` is its mean and 1 / deviation at STANDARD_LEVEL.

    ``of_squares`` lists (level, its features).
    """

    def __init__(
        self, lightness: Callable[[slice], Planes], shape: tuple[int, int], standard: Planes, workers: Workers
    ) -> None:
        # The finest features would take four times the memory of their plane, so they are made when asked for.
        self._finest = framed = _standardised(lightness, shape, standard, workers)
        described, pooled = [], []
        for level in range(_DESCRIBED_LEVELS):
            if level:
                framed = _framed(halved(_inside(framed)[None], workers)[0])
                described.append((level, _described(framed, workers)))
            if level < _POOLED_LEVELS:
                pooled.append((level + 2, _pooled(framed, workers)))
        self._of_pairs, self.of_squares = described[0][1], described[1:] + pooled

    def fill(self, span: slice, planes: Planes) -> None:
        """Write the OF_PIXELS features of a span, to planes with WIDTH columns to spare."""
        describe_span(self._finest, span.start, span.stop, planes[:DESCRIBED])
        enlarge(self._of_pairs, 2, _inside(self._finest).shape[1], span, planes[DESCRIBED:OF_PIXELS])

    def at(self, ys: NDArray[np.int64], xs: NDArray[np.int64]) -> Planes:
        """The (OF_PIXELS, N) features of those pixels."""
        planes, stride = np.empty((OF_PIXELS, len(ys)), np.float32), self._finest.shape[1]
        if len(ys):
            # The pixels' neighbourhoods of 3 x 3, side by side, are a framed row.
            places = ((ys * stride + xs)[:, None] + np.arange(3)).ravel() + stride * np.arange(3)[:, None]
            row = np.empty((DESCRIBED, 3 * len(ys) + WIDTH), np.float32)
            describe_span(np.pad(self._finest.take(places), ((0, 0), (0, WIDTH))), 0, 3 * len(ys) - 2, row)
            planes[:DESCRIBED] = row[:, : 3 * len(ys) : 3]
        enlarge_at(self._of_pairs, 2, ys, xs, planes[DESCRIBED:])
        return planes


def curvatures(samples: Planes) -> Planes:
    """The Hessian's trace at level 1, for samples that end in the OF_PIXELS features."""
    _, larger, smaller, _ = samples[-DESCRIBED:]
    return np.asarray(larger + smaller)


def _blank_frame(height: int, width: int) -> Planes:
    return np.empty((height + 2, width + 2 + WIDTH), np.float32)


def _inside(framed: Planes) -> Planes:
    return framed[1:-1, 1 : -1 - WIDTH]


def _with_edges(framed: Planes) -> Planes:
    framed[0], framed[-1] = framed[1], framed[-2]
    framed[:, 0], framed[:, -1 - WIDTH :] = framed[:, 1], framed[:, -2 - WIDTH, None].copy()
    return framed


def _framed(plane: Planes) -> Planes:
    framed = _blank_frame(*plane.shape)
    _inside(framed)[:] = plane
    return _with_edges(framed)


def _blurred(plane: Planes) -> Planes:
    blurred = np.empty((len(plane), padded(plane.shape[1])), np.float32)
    blur(_framed(plane), blurred)
    return blurred[:, : plane.shape[1]]


def _standardised(
    lightness: Callable[[slice], Planes], shape: tuple[int, int], standard: Planes, workers: Workers
) -> Planes:
    """Framed, and slightly blurred against noise. An uncounted pixel has the mean."""
    (height, width), framed = shape, _blank_frame(*shape)

    def fill(rows: slice) -> None:
        top, bottom = max(0, rows.start - 1), min(height, rows.stop + 1)
        local = np.empty((2, (bottom - top) * width + WIDTH), np.float32)
        enlarge(standard, 1 << STANDARD_LEVEL, width, slice(top * width, bottom * width), local)
        mean, scale = local[:, :-WIDTH].reshape(2, -1, width)
        band = _blurred((lightness(slice(top, bottom)) - mean) * scale)
        _inside(framed)[rows] = band[rows.start - top : rows.stop - top]

    workers.map(fill, bands(height, width))
    return _with_edges(framed)


def _described(framed: Planes, workers: Workers) -> Planes:
    height, width = _inside(framed).shape
    features = np.empty((DESCRIBED, height, width), np.float32)

    def fill(rows: slice) -> None:
        planes = np.empty((DESCRIBED, (rows.stop - rows.start) * width + WIDTH), np.float32)
        describe_span(framed, rows.start * width, rows.stop * width, planes)
        features[:, rows] = planes[:, :-WIDTH].reshape(DESCRIBED, -1, width)

    workers.map(fill, bands(height, width))
    return features


def _pooled(framed: Planes, workers: Workers) -> Planes:
    """How strong the edges, lines and dots are nearby, and how far the lines run one way."""
    height, width = _inside(framed).shape
    means = np.empty((POOLED, -(-height // POOL), -(-width // POOL)), np.float32)

    def fill(rows: slice) -> None:
        pool_derivatives(framed, rows.start, rows.stop, np.empty((POOLED, padded(width)), np.float32), means)

    workers.map(fill, bands(means.shape[1], width))
    *strengths, straight, slanted = workers.map(_blurred, list(means))
    features = np.stack([*strengths, np.sqrt(straight * straight + slanted * slanted)])
    return np.asarray(np.sqrt(features, out=features))
