"""From a model and pixels to labels. Every image, tile and frame is labelled here."""

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.settings import Labelling
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.io.image_types import NOTHING_COUNTED
from segment.model.color_model import ColorModel
from segment.model.color_posterior import ColorTable
from segment.model.posterior import PosteriorMap
from segment.model.segmentation import Segmentation
from segment_kernels.classify import UNCOUNTED


def label_pixels(
    model: ColorModel,
    pixels: Pixels,
    labelling: Labelling,
    workers: Workers,
    journal: Journal,
    table: ColorTable | None = None,
) -> Segmentation:
    """``table`` has the labels of the pixels' colours, if those are known already."""
    model.check_pixels(pixels)
    with journal.timed("smoothing" if labelling.smooth else "labelling"):
        posterior = model.posterior(pixels, workers, table)
        if labelling.smooth:
            from segment.model.smoothing import SmoothedPosterior

            posterior = SmoothedPosterior(posterior, labelling.smooth, workers)
    return label_posterior(model, posterior, labelling, workers, journal)


def label_posterior(
    model: ColorModel, posterior: PosteriorMap, labelling: Labelling, workers: Workers, journal: Journal
) -> Segmentation:
    """Give each pixel its most probable class, then apply the options that overrule it."""
    with journal.timed("labelling"):
        labels, unfamiliar = posterior.label(labelling, workers)
    if labelling.min_area > 1:
        from segment.measure.specks import absorb_specks

        with journal.timed("specks"):
            labels = absorb_specks(labels, labelling.min_area, workers)
    return Segmentation(labels, model, posterior, unfamiliar, workers.threads, journal)


def require_counted(result: Segmentation) -> Segmentation:
    if result.posterior.pixels.has_uncounted and result.labels.min() == UNCOUNTED:
        raise InvalidValue(NOTHING_COUNTED)
    return result
