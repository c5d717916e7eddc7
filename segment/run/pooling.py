"""The one choice between named examples, marks and a fit."""

from collections.abc import Callable, Iterable
from typing import Any

from segment.base.contents import reusable
from segment.base.journal import Journal
from segment.base.request import Request
from segment.base.workers import Workers
from segment.color.histogram import Histogram, HistogramPool
from segment.color.pixels import Pixels
from segment.io.annotations.marks import read_marks
from segment.light.meter import LightMeter
from segment.light.sampling import sample_of
from segment.model.color_model import ColorModel
from segment.model.examples import model_from_classes, model_from_marks
from segment.model.fitting import fit_histogram

ONE_IMAGE = "scribbles mark one image, so give exactly one; the model can then segment any number"
UNUSED_ON_LEARNING = {"match_light": "on learning, which allows for other light itself"}
UNUSED_BESIDE_CLASSES = dict.fromkeys(("mask", "match_light"), "beside classes, because no image is read")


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
    return fit_histogram(histogram(), fitting, workers, journal)


def model_of_pixels(request: Request, pixels: Pixels, workers: Workers, journal: Journal) -> ColorModel:
    def histogram() -> Histogram:
        with journal.timed("histogram"):
            return pixels.histogram(workers, request.fitting.noise)

    return make_model(request, lambda: pixels, histogram, workers, journal)


def pooled_histogram(
    images: Iterable[Any],
    load: Callable[[Any], Pixels],
    is_matched: bool,
    noise: float | None,
    workers: Workers,
) -> Histogram:
    """Of images that are loaded one at a time and, if ``is_matched``, brought to one light."""
    pool, reference = HistogramPool(), None
    if is_matched:
        from segment.light.common import common_light, spread_over

        images = list(map(reusable, images))  # they are read twice
        reference = common_light([sample_of(load(image)) for image in spread_over(images)], workers)

    def count(pixels: Pixels) -> Histogram:
        if reference:
            pixels = LightMeter(reference, pixels, is_matched=True).matched(pixels, workers)
        return pixels.histogram(workers, noise)

    for image in images:
        pool.add(count(load(image)))
    return pool.total()
