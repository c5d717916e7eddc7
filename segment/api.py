"""The main job: fit classes to images, and label them."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from segment.color.histogram import HistogramPool
from segment.color.pixels import Pixels
from segment.color.sources import ImageSource, is_image, load_pixels
from segment.context import Context, timed
from segment.errors import SegmentError
from segment.examples import model_from_classes
from segment.fitting import fit_histogram
from segment.model import ColorModel, apply_model, require_counted
from segment.models.methods import with_start_count
from segment.options import checked_options
from segment.result import Segmentation


def segment_image(image: ImageSource, k: int | str | None = None, **options: Any) -> Segmentation:
    """Fit k classes (6 by default) to every pixel of a path, PIL image or array, and label the pixels.

    >>> result = segment_image("images/coffee.png", k=4)
    >>> result.labels.shape, len(result.classes)
    ((400, 600), 4)
    """
    context = Context(checked_options(with_start_count(options, k), "points", "fit", "pixels", "labels"))
    pixels = load_pixels(image, context)
    return require_counted(apply_model(fit_pixels(pixels, context), pixels, context))


def fit_pixels(pixels: Pixels, context: Context) -> ColorModel:
    if context.options.classes is not None:
        return model_from_classes(context)
    if context.options.scribbles is not None:
        from segment.spatial.scribbles import model_from_marks, read_marks

        return model_from_marks(pixels, read_marks(pixels, context), context)
    with timed(context.timings, "histogram"):
        histogram = pixels.histogram(context.workers)
    return fit_histogram(histogram, context)


def fit_model(
    images: "ImageSource | Iterable[ImageSource] | None" = None, k: int | str | None = None, **options: Any
) -> ColorModel:
    """Fit one model to all the pixels of one image or many. They are read one at a time, so any number fit.

    >>> model = fit_model(["images/coffee.png", "images/chelsea.png"], k=5)
    >>> len(model.segment("images/coffee.png").classes)
    5
    """
    context = Context(checked_options(with_start_count(options, k), "points", "fit", "pixels"))
    if context.options.classes is not None:
        return model_from_classes(context)
    if not is_image(images) and not isinstance(images, Iterable):
        raise SegmentError(f"expected an image or an iterable of images, not {type(images).__name__}")
    listed: Any = [images] if is_image(images) else images
    if context.options.scribbles is not None:
        given = list(islice(listed, 2))
        if len(given) != 1:
            raise SegmentError(
                "scribbles mark one image, so give exactly one; the model can then segment any number"
            )
        return fit_pixels(load_pixels(given[0], context), context)
    pool = HistogramPool()
    for image in listed:
        pool.add(load_pixels(image, context).histogram(context.workers))
    return fit_histogram(pool.total(), context)
