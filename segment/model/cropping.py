"""Results for some of an image's pixels, where the labels cannot be worked out again from those pixels alone."""

from collections.abc import Callable

import numpy as np

from segment.base.planes import Bytes, Planes, padded
from segment.base.settings import Labelling
from segment.base.workers import ONE_THREAD
from segment.color.pixels import Pixels
from segment.model.color_model import ColorModel
from segment.model.color_posterior import ColorPosterior, ColorTable
from segment.model.posterior import PosteriorMap, SpatialPosterior
from segment.model.segmentation import Segmentation


class StoredPosterior(SpatialPosterior):
    """``of_rows`` gives the (classes, rows, W) probabilities of some rows of these pixels."""

    def __init__(self, pixels: Pixels, model: ColorModel, of_rows: Callable[[slice], Planes]) -> None:
        super().__init__(pixels, model.mixture, model.space)
        self._of_rows = of_rows

    def probabilities(self, span: slice) -> Planes:
        width, size = self.pixels.shape[1], span.stop - span.start
        rows = self._of_rows(slice(span.start // width, -(-span.stop // width))).reshape(self.classes, -1)
        planes = np.zeros((self.classes, padded(size)), np.float32)
        planes[:, :size] = rows[:, span.start % width :][:, :size]
        return planes

    def weigh(self, span: slice) -> tuple[Planes, Bytes]:
        prediction = self.mixture.classify(self.colors(span), span.stop - span.start)
        return self.probabilities(span), prediction.unfamiliar


def cropped_pixels(pixels: Pixels, part: tuple[slice, slice]) -> Pixels:
    rows, columns = (np.arange(side.start, side.stop) for side in part)
    return pixels if (len(rows), len(columns)) == pixels.shape else pixels.take(rows[:, None], columns)


def cropped(result: Segmentation, part: tuple[slice, slice], table: ColorTable | None) -> Segmentation:
    """The result within some rows and columns. With a ``table``, its owner counts the unfamiliar pixels."""
    whole, model = result.posterior, result.model
    if (pixels := cropped_pixels(whole.pixels, part)) is whole.pixels:
        return result
    top, width = part[0].start, whole.pixels.shape[1]

    def of_rows(rows: slice) -> Planes:
        span = slice((top + rows.start) * width, (top + rows.stop) * width)
        planes = whole.probabilities(span)[:, : span.stop - span.start]
        return planes.reshape(len(planes), -1, width)[..., part[1]]

    by_color = ColorPosterior(pixels, model.mixture, model.space, table)
    posterior: PosteriorMap = StoredPosterior(pixels, model, of_rows) if model.reach else by_color
    unfamiliar = by_color.label(Labelling(), ONE_THREAD)[1]
    return Segmentation(result.labels[part].copy(), model, posterior, unfamiliar, 1, result.journal)
