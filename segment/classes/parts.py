"""Results for some of an image's pixels, where the labels cannot be worked out again from those pixels alone."""

from collections.abc import Callable

import numpy as np

from segment.base.settings import Labelling
from segment.base.workers import ONE_THREAD
from segment.classes.color_evidence import ColorEvidence, ColorTable
from segment.classes.evidence import Evidence, SpatialEvidence
from segment.classes.model import ColorModel, Segmentation
from segment.pixels.pixels import Pixels
from segment.points.planes import Bytes, Planes, padded


class BorrowedEvidence(SpatialEvidence):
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
        return self.probabilities(span), self.mixture.classify(
            self.colors(span), span.stop - span.start
        ).unfamiliar


def cropped_pixels(pixels: Pixels, part: tuple[slice, slice]) -> Pixels:
    rows, columns = (np.arange(side.start, side.stop) for side in part)
    return pixels if (len(rows), len(columns)) == pixels.shape else pixels.take(rows[:, None], columns)


def cropped(result: Segmentation, part: tuple[slice, slice], table: ColorTable | None) -> Segmentation:
    """The result within some rows and columns. With a ``table``, its owner counts the unfamiliar pixels."""
    whole, model = result.evidence, result.model
    if (pixels := cropped_pixels(whole.pixels, part)) is whole.pixels:
        return result
    top, width = part[0].start, whole.pixels.shape[1]

    def of_rows(rows: slice) -> Planes:
        span = slice((top + rows.start) * width, (top + rows.stop) * width)
        planes = whole.probabilities(span)[:, : span.stop - span.start]
        return planes.reshape(len(planes), -1, width)[..., part[1]]

    by_color = ColorEvidence(pixels, model.mixture, model.space, table)
    evidence: Evidence = by_color if model.experts is None else BorrowedEvidence(pixels, model, of_rows)
    unfamiliar = by_color.label(Labelling(), ONE_THREAD)[1]
    return Segmentation(result.labels[part].copy(), model, evidence, unfamiliar, 1, result.journal)
