"""An image in memory that is cut out by its scribbles, and not labelled by colour alone."""

from dataclasses import replace

from segment.base.errors import InvalidValue
from segment.cutout.cutting import cut_out_pixels
from segment.io.annotations.marks import read_marks
from segment.model.color_model import ColorModel
from segment.model.examples import model_from_marks
from segment.model.segmentation import Segmentation
from segment.run.sources.source import WholeImage


class MarkedImage(WholeImage):
    def fit(self) -> ColorModel:
        request, workers, journal = self.request, self.task.workers, self.task.journal
        if request.guides.scribbles is None:
            raise InvalidValue("a cut-out needs scribbles that mark at least two classes")
        self._marks = read_marks(request.guides.scribbles, self.pixels(), request.reading.max_pixels, journal)
        # The mixtures only tell which colours are unfamiliar, for which one start is enough.
        fitting = replace(request.fitting, restarts=request.fitting.restarts or 1, robust=False)
        return model_from_marks(self.pixels(), self._marks, fitting, workers, journal)

    def _label(self, model: ColorModel) -> Segmentation:
        return cut_out_pixels(
            model, self.pixels(), self._marks, self.request, self.task.workers, self.task.journal
        )
