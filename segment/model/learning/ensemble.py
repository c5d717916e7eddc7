"""The networks of a learnt model, whose scores add: one for the surroundings of each square of 4 x 4 pixels, one for
the colour of each pixel, beside the colour nearby, and perhaps one that also sees the fine features. Where colour
plainly settles a pixel, the mixture overrules them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes, padded, planes_of
from segment.base.workers import Workers, spans
from segment.mixture.mixture import Mixture, Prediction
from segment.model.learning import fine_features
from segment.model.learning.network import Network, blank_inputs
from segment.model.learning.plain_colors import PlainColors
from segment.model.learning.pyramid import LEVELS, FeaturePyramid, feature_kinds, sample_kinds
from segment.model.learning.resampling import enlarge
from segment_kernels.networks import SQUARE, apply_plain_colors, to_probabilities

NEARBY = 2  # the level of the colour against which thin things stand out
_SQUARES_AT_A_TIME = 16_000  # With fewer, threads wait for the GIL; more overflow the cache.


def input_rows(channels: int) -> tuple[list[int], list[int], list[int]]:
    """Which rows of a sample the squares', the pixels' and the fine network take."""
    kinds = feature_kinds(channels)
    colors = [channels + row for row, kind in enumerate(kinds) if kind == "color"]
    nearby = colors[LEVELS.index(NEARBY) * channels :][:channels]
    rows, own = range(len(sample_kinds(channels))), fine_features.OF_PIXELS
    fine = [*rows[:channels], *rows[-own:], *rows[channels:-own]]
    return list(rows[channels : channels + len(kinds)]), [*rows[:channels], *nearby], fine


class Ensemble(NamedTuple):
    """``owners`` gives each output's class: classes that were merged have several."""

    of_squares: Network
    of_pixels: Network
    owners: NDArray[np.int64]
    sides: tuple[int, int]  # the least and the greatest longer side of the training images
    plain: PlainColors | None = None
    fine: Network | None = None

    @property
    def networks(self) -> list[Network]:
        """In the order of ``input_rows``."""
        return [self.of_squares, self.of_pixels] + ([self.fine] if self.fine else [])

    def square_scores(self, pyramid: FeaturePyramid, workers: Workers) -> Planes:
        """(outputs, h, w) for a whole image."""
        height, width = pyramid.levels[LEVELS[0]].shape[1:]
        scores = np.empty((len(self.owners), height * width), np.float32)

        def fill(span: slice) -> None:
            size = span.stop - span.start
            inputs = blank_inputs(self.of_squares.first.shape[1] - 1, size)
            pyramid.fill(span, inputs[:-1])
            scores[:, span] = self.of_squares.scores(inputs)[:, :size]

        workers.map(fill, spans(height * width, _SQUARES_AT_A_TIME))
        return scores.reshape(-1, height, width)

    def prediction(self, mixture: Mixture, colors: Planes, size: int) -> Prediction:
        """The mixture's prediction for the colours. It has probabilities only if plain colours need them."""
        if self.plain:
            return self.plain.by_output(mixture).classify(colors, size, soft=True)
        return mixture.classify(colors, size)

    def probabilities(
        self,
        colors: Planes,
        span: slice,
        width: int,
        pyramid: FeaturePyramid,
        square_scores: Planes,
        soft: Planes,
    ) -> Planes:
        """(classes, the span's length rounded up) for a span of pixels with those colours, in rows of ``width``.

        ``soft`` holds the mixture's probabilities, from ``prediction``.
        """
        size, channels = span.stop - span.start, len(colors)
        inputs = blank_inputs(self.of_pixels.first.shape[1] - 1, size)
        inputs[:channels, :size] = colors[:, :size]
        enlarge(pyramid.levels[NEARBY][:channels], 1 << NEARBY, width, span, inputs[channels:])
        scores = self.of_pixels.scores(inputs)
        around = np.empty_like(scores)
        enlarge(square_scores, SQUARE, width, span, around)
        if self.fine:
            around[:, :size] += _fine_scores(self.fine, colors, span, width, pyramid)[:, :size]
        around[:, size:] = 0
        return self._class_probabilities(
            colors[0], scores[:, : padded(size)] + around[:, : padded(size)], soft
        )

    def sample_scores(self, samples: Planes, channels: int) -> Planes:
        """(outputs, N) for (rows, N) samples."""
        pairs = zip(self.networks, input_rows(channels), strict=False)
        return np.asarray(sum(network.scores_of(samples[rows]) for network, rows in pairs))

    def of_samples(self, samples: Planes, mixture: Mixture) -> Planes:
        """(classes, N) probabilities for (rows, N) samples."""
        size, channels = samples.shape[1], mixture.means.shape[1]
        scores = planes_of(self.sample_scores(samples, channels).T)
        soft = self.prediction(mixture, planes_of(samples[:channels].T), size).soft
        return self._class_probabilities(np.zeros(padded(size), np.float32), scores, soft)[:, :size]

    def _class_probabilities(self, colors: Planes, scores: Planes, soft: Planes) -> Planes:
        to_probabilities(colors, scores)
        if self.plain:
            apply_plain_colors(soft, self.plain.level, scores)
        classes = int(self.owners.max()) + 1
        if classes < len(scores):
            scores = np.stack([scores[self.owners == label].sum(axis=0) for label in range(classes)])
        return scores


def _fine_scores(
    network: Network, colors: Planes, span: slice, width: int, pyramid: FeaturePyramid
) -> Planes:
    assert pyramid.fine is not None
    size, channels = span.stop - span.start, len(colors)
    inputs = blank_inputs(channels + fine_features.OF_PIXELS, size)
    inputs[:channels, :size] = colors[:, :size]
    pyramid.fine.fill(span, inputs[channels:])
    # The rows of squares between whose centres the span lies.
    rows, columns = pyramid.levels[LEVELS[0]].shape[1:]
    top = max(0, (span.start // width - SQUARE // 2) // SQUARE)
    bottom = min(rows, ((span.stop - 1) // width + SQUARE // 2) // SQUARE + 1)
    of_squares = blank_inputs(network.first.shape[1] - len(inputs), (bottom - top) * columns)
    pyramid.fill(slice(top * columns, bottom * columns), of_squares[:-1])
    within = slice(span.start - top * SQUARE * width, span.stop - top * SQUARE * width)
    return network.scores_with_squares(inputs, of_squares, (bottom - top, columns), width, within)
