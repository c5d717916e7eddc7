"""The one choice between named examples, marks and a fit."""

from collections.abc import Callable

from segment.base.journal import Journal
from segment.base.request import Request
from segment.base.workers import Workers
from segment.classes.examples import model_from_classes, model_from_marks
from segment.classes.fitting import fit_histogram
from segment.classes.model import ColorModel
from segment.pixels.histogram import Histogram
from segment.pixels.pixels import Pixels
from segment.pixels.ranges import range_setting
from segment.reading.marks import read_marks

ONE_IMAGE = "scribbles mark one image, so give exactly one; the model can then segment any number"
IDLE_BESIDE_CLASSES = dict.fromkeys(("mask", "match_light"), "beside classes, because no image is read")


def make_model(
    request: Request,
    only_image: Callable[[], Pixels],
    histogram: Callable[[], Histogram],
    workers: Workers,
    journal: Journal,
) -> ColorModel:
    """The images are read only as far as the choice needs: not at all, the ``only_image``, or their ``histogram``."""
    guides, reading, fitting = request.guides, request.reading, request.fitting
    if guides.classes is not None:
        return model_from_classes(guides.classes, reading, fitting, workers, journal)
    if guides.scribbles is not None:
        pixels = only_image()
        marks = read_marks(guides.scribbles, pixels, reading.max_pixels, journal)
        return model_from_marks(pixels, marks, fitting, workers, journal)
    counted = histogram()
    model = fit_histogram(counted, fitting, workers, journal)
    model.settings.update(range_setting([counted.value_range]))
    return model


def model_of_pixels(request: Request, pixels: Pixels, workers: Workers, journal: Journal) -> ColorModel:
    def histogram() -> Histogram:
        with journal.timed("histogram"):
            return pixels.histogram(workers, request.fitting.noise)

    return make_model(request, lambda: pixels, histogram, workers, journal)
