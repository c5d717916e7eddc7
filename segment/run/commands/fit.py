"""One model for many files. Only their histograms are kept, and those add exactly."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from segment.base.errors import InvalidValue, SegmentError
from segment.base.journal import Journal
from segment.base.planes import Planes
from segment.base.request import Request
from segment.base.workers import Workers
from segment.color.histogram import Histogram, HistogramPool
from segment.color.pixels import Pixels
from segment.light.meter import LightMeter
from segment.light.sampling import sample_of
from segment.model.color_model import ColorModel
from segment.run.inputs import Input
from segment.run.jobs import Task, failure_text, for_workers
from segment.run.pooling import ONE_IMAGE, make_model
from segment.run.scheduling import ExecutorLost, Schedule, Watcher, outcome_of
from segment.run.sources.loading import load_pixels
from segment.run.sources.streaming import open_stream
from segment.video.clips import ClipCutShort, is_clip, open_clip

_FRAMES_FITTED = 16


class NothingToFit(SegmentError):
    """Every file failed."""


def pooled_model(images: list[Input], request: Request, schedule: Schedule, stream_pixels: int) -> ColorModel:
    failures = []

    def only_image() -> Pixels:
        if len(images) > 1:
            raise InvalidValue(ONE_IMAGE)
        return Task.of(images[0], request).pixels(request.reading)

    def histogram() -> Histogram:
        pool, shared_out = HistogramPool(), for_workers(request, schedule.threads_for(len(images)))
        is_matched = request.labelling.match_light and not request.reading.bands
        reference = _reference(images, shared_out, schedule, stream_pixels) if is_matched else None
        count = partial(_count, shared_out, reference, stream_pixels, schedule.local_watcher)
        schedule.watcher.begin("fit", len(images))
        with closing(schedule.run(count, images)) as futures:
            for image, future in futures:
                try:
                    found, notices = outcome_of(future)
                    pool.add(found)
                    schedule.watcher.finished(image.name, None, notices)
                except ExecutorLost:
                    raise
                except Exception as error:
                    text = failure_text(image, error, request.guides)
                    failures.append(f"left out {image.name}: {text}")
                    schedule.watcher.finished(image.name, text, [])
        if len(failures) == len(images):
            raise NothingToFit(f"there is no image to fit; {failures[0]}")
        return pool.total()

    model = make_model(request, only_image, histogram, Workers(request.running.threads), Journal())
    for notice in model.notices:
        schedule.watcher.notice(notice)
    return replace(model, notices=(*model.notices, *failures))


def _reference(
    images: list[Input], request: Request, schedule: Schedule, stream_pixels: int
) -> ColorModel | None:
    """A model in the light to which all the images are brought, from some that are spread over the list."""
    from segment.light.common import common_light, spread_over

    chosen = spread_over(images)
    samples = []
    schedule.watcher.begin("light", len(chosen))
    with closing(
        schedule.run(partial(_sample, request, stream_pixels, schedule.local_watcher), chosen)
    ) as futures:
        for image, future in futures:
            try:
                samples.append(outcome_of(future))
            except ExecutorLost:
                raise
            except Exception:  # it fails again when it is counted, and is reported then
                pass
            schedule.watcher.finished(image.name, None, [])
    return common_light(samples, Workers(request.running.threads))


def _sample(request: Request, stream_pixels: int, watcher: Watcher | None, image: Input) -> Planes:
    task = Task.of(image, request, watcher)
    with open_stream(task, request.reading, stream_pixels) as stream:
        return stream.sample() if stream else sample_of(task.pixels(request.reading))


def _count(
    request: Request, reference: ColorModel | None, stream_pixels: int, watcher: Watcher | None, image: Input
) -> tuple[Histogram, list[str]]:
    task, reading, noise = Task.of(image, request, watcher), request.reading, request.fitting.noise
    if is_clip(image.path):
        return _count_frames(task, request), task.journal.notices
    with open_stream(task, reading, stream_pixels) as stream:
        if stream:
            if reference:
                stream.measure_light(reference, match_light=True)
            return stream.histogram(noise), task.journal.notices
    pixels = task.pixels(reading)
    if reference:
        pixels = LightMeter(reference, pixels, is_matched=True).matched(pixels, task.workers)
    return pixels.histogram(task.workers, noise), task.journal.notices


def _count_frames(task: Task, request: Request) -> Histogram:
    """Of frames that are spread over a video. One that is cut short says so when it is segmented."""
    pool, reading = HistogramPool(), request.reading
    with open_clip(task.image.path, reading.max_pixels) as clip, suppress(ClipCutShort):
        for _, frame in islice(clip.frames(), 0, None, max(1, clip.count // _FRAMES_FITTED)):
            if frame is not None:
                pixels = load_pixels(frame, reading, task.workers, task.journal, task.mask)
                pool.add(pixels.histogram(task.workers, request.fitting.noise))
    return pool.total()
