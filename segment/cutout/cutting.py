"""Cutting objects out of a photograph from a few scribbles."""

from dataclasses import replace

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.planes import Bytes, Planes
from segment.base.request import Request
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.cutout.matte import Matte
from segment.io.annotations.marks import read_marks
from segment.mixture.mixture import Mixture
from segment.model.color_model import Segmentation, label_posterior
from segment.model.examples import model_from_marks
from segment.model.posterior import SpatialPosterior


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


def cut_out_pixels(pixels: Pixels, request: Request, workers: Workers, journal: Journal) -> Segmentation:
    if request.guides.scribbles is None:
        raise InvalidValue("a cut-out needs scribbles that mark at least two classes")
    marks = read_marks(request.guides.scribbles, pixels, request.reading.max_pixels, journal)
    # The mixtures only tell which colours are unfamiliar, for which one start is enough.
    fitting = replace(request.fitting, restarts=request.fitting.restarts or 1, robust=False)
    model = model_from_marks(pixels, marks, fitting, workers, journal)
    with journal.timed("cutout"):
        posterior = CutoutPosterior(Matte(pixels, marks, fitting.space, fitting.seed, workers), model.mixture)
    result = label_posterior(model, posterior, request.labelling, workers, journal)
    result.labels.put(marks.places, marks.labels)  # against min_area and reject_unfamiliar
    return result
