"""One model for many images, be they files or arrays. Only their histograms are kept, and those add exactly."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from segment.base.errors import InvalidValue, SegmentError
from segment.base.journal import Journal
from segment.base.planes import Planes
from segment.base.request import Request
from segment.base.workers import Workers
from segment.color.histogram import Histogram, HistogramPool
from segment.model.color_model import ColorModel
from segment.model.fitting import fit_histogram, remembering
from segment.run.inputs import Input
from segment.run.scheduling import ProgressOnly, Schedule
from segment.run.sources.opening import open_source
from segment.run.task import Task, over_images


class NothingToFit(SegmentError):
    """Every file failed."""


def pooled_model(
    images: Iterable[Input],
    request: Request,
    schedule: Schedule,
    stream_pixels: int | None = None,
    skips_failures: bool = False,
) -> ColorModel:
    """With ``skips_failures``, a file that fails is left out and named in the model's notices."""
    failures: list[str] | None = [] if skips_failures else None
    if request.guides.scribbles is not None:
        if len(given := list(islice(images, 2))) != 1:
            raise InvalidValue(
                "scribbles mark one image, so give exactly one; the model can then segment any number"
            )
        (model,) = over_images("fit", _fit_alone, given, request, schedule)
    else:
        light, pool = None, HistogramPool()
        if request.labelling.match_light and not request.reading.as_stored:
            images = [image.reusable() for image in images]  # they are read twice
            light = _common_light(images, request, schedule, stream_pixels)
        count = partial(_count, light, stream_pixels)
        counted = sum(1 for _ in over_images("fit", count, images, request, schedule, failures, pool.add))
        if failures and not counted:
            raise NothingToFit(f"there is no image to fit; {failures[0]}")
        model = fit_histogram(pool.total(), request.fitting, Workers(request.running.threads), Journal())
    for notice in model.notices:
        schedule.watcher.notice(notice)
    return replace(remembering(model, request.reading), notices=(*model.notices, *(failures or ())))


def _common_light(
    images: list[Input], request: Request, schedule: Schedule, stream_pixels: int | None
) -> ColorModel | None:
    from segment.light.common import common_light, spread_over

    # An image that fails here fails again when it is counted, and its notices come again too.
    quiet = copy(schedule)
    quiet.watcher = ProgressOnly(schedule.watcher)
    samples = over_images("light", partial(_sample, stream_pixels), spread_over(images), request, quiet, [])
    return common_light(list(chain.from_iterable(samples)), Workers(request.running.threads))


def _fit_alone(task: Task) -> ColorModel:
    with open_source(task, None) as source:
        return source.fit()


def _count(light: ColorModel | None, stream_pixels: int | None, task: Task) -> Histogram:
    with open_source(task, stream_pixels) as source:
        return source.histogram(light)


def _sample(stream_pixels: int | None, task: Task) -> list[Planes]:
    with open_source(task, stream_pixels) as source:
        return source.light_samples()
