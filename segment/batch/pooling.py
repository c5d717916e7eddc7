"""One model for many files. Only their histograms are kept, and those add exactly."""

from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from segment.api import fit_pixels
from segment.batch.inputs import Input, PathLike, find_inputs
from segment.batch.jobs import for_workers, image_context
from segment.batch.kinds import STREAM_PIXELS
from segment.batch.request import model_and_options
from segment.batch.scheduling import ExecutorLost, Schedule, Watcher, outcome_of, reason
from segment.batch.streaming import open_stream
from segment.color.histogram import Histogram, HistogramPool
from segment.color.sources import load_pixels
from segment.context import Context
from segment.errors import SegmentError
from segment.fitting import fit_histogram
from segment.model import ColorModel
from segment.options import Options


class NothingToFit(SegmentError):
    """Every file failed."""


def fit_files(
    inputs: PathLike | Iterable[PathLike],
    k: int | str | None = None,
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    watcher: Watcher | None = None,
    stream_pixels: int = STREAM_PIXELS,
    **options: Any,
) -> ColorModel:
    """Like ``fit_model`` for files and folders: they are read side by side, and large TIFF files are streamed.

    A file that fails is left out, and named in the model's ``notices``.
    """
    model, checked = model_and_options(None, False, {**options, "k": k}, "points", "fit", "pixels")
    if model is not None:
        return model
    images = find_inputs(inputs, checked.mask)
    return pooled_model(images, checked, Schedule(jobs, executor, watcher or Watcher()), stream_pixels)


def pooled_model(images: list[Input], options: Options, schedule: Schedule, stream_pixels: int) -> ColorModel:
    context = Context(options)
    if options.scribbles is not None:
        if len(images) > 1:
            raise SegmentError(f"scribbles mark one image, but there are {len(images)}")
        context = image_context(images[0], options)
        return fit_pixels(load_pixels(images[0].path, context), context)
    pool, failures = HistogramPool(), []
    task = partial(
        _count, for_workers(options, schedule.threads_for(len(images))), stream_pixels, schedule.local_watcher
    )
    schedule.watcher.begin("fit", len(images))
    with closing(schedule.run(task, images)) as futures:
        for image, future in futures:
            try:
                histogram, notices = outcome_of(future)
                pool.add(histogram)
                schedule.watcher.finished(image.name, None, notices)
            except ExecutorLost:
                raise
            except Exception as error:
                failures.append(f"left out {image.name}: {reason(error)}")
                schedule.watcher.finished(image.name, reason(error), [])
    if len(failures) == len(images):
        raise NothingToFit(f"there is no image to fit; {failures[0]}")
    model = fit_histogram(pool.total(), context)
    for notice in model.notices:
        schedule.watcher.notice(notice)
    return replace(model, notices=(*model.notices, *failures))


def _count(
    options: Options, stream_pixels: int, watcher: Watcher | None, image: Input
) -> tuple[Histogram, list[str]]:
    context = image_context(image, options)
    with open_stream(image, context, stream_pixels, watcher) as stream:
        histogram = (
            stream.histogram() if stream else load_pixels(image.path, context).histogram(context.workers)
        )
    return histogram, context.notices
