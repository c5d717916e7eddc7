"""Cutting objects out of a photograph from a few scribbles."""

from segment.base.journal import Journal
from segment.base.planes import Bytes, Planes
from segment.base.request import Request
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.cutout.matte import Matte
from segment.io.annotations.marks import Marks
from segment.mixture.mixture import Mixture
from segment.model.color_model import ColorModel
from segment.model.labelling import label_posterior
from segment.model.posterior import SpatialPosterior
from segment.model.segmentation import Segmentation


class CutoutPosterior(SpatialPosterior):
    """A matte's probabilities. The mixture only tells which colours are unfamiliar."""

    def __init__(self, matte: Matte, mixture: Mixture) -> None:
        super().__init__(matte.pixels, mixture, matte.space)
        self._matte = matte

    def weigh(self, span: slice) -> tuple[Planes, Bytes]:
        probabilities, colors = self._matte.probabilities_and_colors(span)
        return probabilities, self.mixture.classify(colors, span.stop - span.start).unfamiliar

    def probabilities(self, span: slice) -> Planes:
        return self._matte.probabilities_and_colors(span)[0]

    def chunks(self) -> list[slice]:
        return self._matte.chunks(self.chunk)


def cut_out_pixels(
    model: ColorModel, pixels: Pixels, marks: Marks, request: Request, workers: Workers, journal: Journal
) -> Segmentation:
    with journal.timed("cutout"):
        matte = Matte(pixels, marks, model.space, request.fitting.seed, workers)
    result = label_posterior(
        model, CutoutPosterior(matte, model.mixture), request.labelling, workers, journal
    )
    result.labels.put(marks.places, marks.labels)  # marks hold even against min_area and reject_unfamiliar
    return result
