"""The public calls on files and folders."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from segment.base.errors import blaming_usage
from segment.base.public import public
from segment.base.request import UNUSED_BESIDE_CLASSES, UNUSED_ON_LEARNING
from segment.base.rules import ValueRange
from segment.base.settings import (
    DEFAULT_KINDS,
    DEFAULT_OUTPUT,
    STREAM_PIXELS,
    ChannelOrder,
    ClassCount,
    Colors,
    Covariance,
    Fitting,
    Kind,
    Labelling,
    Learning,
    Measuring,
    Method,
    PathLike,
    Reading,
    Space,
    Starts,
)
from segment.io.image_types import ImageSource
from segment.model.color_model import ColorModel
from segment.reports.summary import Summary
from segment.run.batch import BatchResult, run_command
from segment.run.commands.segmenting import SegmentJob
from segment.run.inputs import find_inputs
from segment.run.scheduling import Schedule, Watcher
from segment.run.validation import checked_named_model, checked_request, unused_in_files


@public
def segment_files(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike = DEFAULT_OUTPUT,
    *,
    save: str | Iterable[Kind] = DEFAULT_KINDS,
    model: ColorModel | PathLike | None = None,
    shared: bool = False,
    exclude_class: str | int | Iterable[str | int] = (),
    force: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    watcher: Watcher | None = None,
    stream_pixels: int = STREAM_PIXELS,
    on_image: Callable[[Summary], None] | None = None,
    startup_seconds: float = 0.0,
    k: ClassCount | None = None,
    method: Method = Fitting.method,
    space: Space = Fitting.space,
    noise: float | None = None,
    covariance: Covariance = Fitting.covariance,
    robust: bool = Fitting.robust,
    init: Starts = Fitting.init,
    restarts: int | None = None,
    tol: float = Fitting.tol,
    max_iter: int = Fitting.max_iter,
    representatives: int = Fitting.representatives,
    max_k: int = Fitting.max_k,
    draws: int = Fitting.draws,
    seed: int = Fitting.seed,
    classes: Mapping[str, Any] | None = None,
    scribbles: ImageSource | None = None,
    mask: ImageSource | None = None,
    ignore: Colors | None = None,
    ignore_distance: float | None = None,
    drop_background: bool = Reading.drop_background,
    card: bool = Reading.card,
    card_patch: str | None = None,
    bands: int | Sequence[int] | None = None,
    channel_order: ChannelOrder = Reading.channel_order,
    channel_axis: int = Reading.channel_axis,
    value_range: ValueRange | None = None,
    max_pixels: int = Reading.max_pixels,
    min_confidence: float = Labelling.min_confidence,
    reject_unfamiliar: bool = Labelling.reject_unfamiliar,
    smooth: float = Labelling.smooth,
    min_area: int = Labelling.min_area,
    objects: int | str | Sequence[int | str] | None = None,
    split: bool = Measuring.split,
    min_size: int = Measuring.min_size,
    where: str | Sequence[str] | None = None,
    connectivity: int = Measuring.connectivity,
    zones: ImageSource | Mapping[str, Any] | None = None,
    zone_name: str | None = None,
    pixel_size: str | None = None,
    reference_area: str | None = None,
    reference: int | str | Sequence[int | str] | None = None,
    match_light: bool = Labelling.match_light,
    threads: int | None = None,
) -> BatchResult:
    """Do what ``segment run`` does: segment files and folders into an output folder, with one table for all.

    Parameters
    ----------
    inputs : path, or any iterable of them
        Files, and folders, which are searched recursively.
    output : path
        The folder for the results. Images that are finished there are skipped.
    save : kinds of file, as a list or as text with commas
        What to write for each image; also "all" or "none".
    model : ColorModel or path, optional
        Use these classes instead of fitting.
    shared : bool
        Fit one model to all the inputs, so that their classes agree.
    exclude_class : names or ids
        Classes to leave out of the shares' total.
    force : bool
        Redo finished images.
    jobs : int, optional
        Files worked on at once; by default the cores, up to 8.
    executor : concurrent.futures.Executor, optional
        Where files are worked on, instead of threads of this process.
    watcher : Watcher, optional
        Hears of progress, notices and failures.
    stream_pixels : int
        TIFF files of at least this many pixels are streamed.
    on_image : callable, optional
        Gets each image's summary, in order.
    startup_seconds : float
        Time spent before the call, for the first image's report.
    {options}
    """
    request = checked_request(locals())
    schedule = Schedule(jobs, executor, watcher)
    with blaming_usage():
        job = SegmentJob.asked(request, model, stream_pixels, save, shared, exclude_class, startup_seconds)
    return run_command(job, inputs, output, schedule, force, on_image)


@public
def fit_files(
    inputs: PathLike | Iterable[PathLike],
    k: ClassCount | None = None,
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    watcher: Watcher | None = None,
    stream_pixels: int = STREAM_PIXELS,
    method: Method = Fitting.method,
    space: Space = Fitting.space,
    noise: float | None = None,
    covariance: Covariance = Fitting.covariance,
    robust: bool = Fitting.robust,
    init: Starts = Fitting.init,
    restarts: int | None = None,
    tol: float = Fitting.tol,
    max_iter: int = Fitting.max_iter,
    representatives: int = Fitting.representatives,
    max_k: int = Fitting.max_k,
    draws: int = Fitting.draws,
    seed: int = Fitting.seed,
    classes: Mapping[str, Any] | None = None,
    scribbles: ImageSource | None = None,
    labels: PathLike | Sequence[ImageSource] | None = None,
    names: str | Sequence[str] | None = None,
    unlabelled: int | None = None,
    texture: bool = Learning.texture,
    mask: ImageSource | None = None,
    ignore: Colors | None = None,
    ignore_distance: float | None = None,
    drop_background: bool = Reading.drop_background,
    card: bool = Reading.card,
    card_patch: str | None = None,
    bands: int | Sequence[int] | None = None,
    channel_order: ChannelOrder = Reading.channel_order,
    channel_axis: int = Reading.channel_axis,
    value_range: ValueRange | None = None,
    max_pixels: int = Reading.max_pixels,
    match_light: bool = Labelling.match_light,
    threads: int | None = None,
) -> ColorModel:
    """Like ``fit_model`` for files and folders: they are read side by side, and large TIFF files are streamed.

    Parameters
    ----------
    inputs : path, or any iterable of them
        Files and folders. A file that fails is left out, and named in the model's ``notices``;
        with ``labels``, it is an error.
    jobs : int, optional
        Files worked on at once; by default the cores, up to 8.
    executor : concurrent.futures.Executor, optional
        Where files are worked on, instead of threads of this process.
    watcher : Watcher, optional
        Hears of progress, notices and failures.
    stream_pixels : int
        TIFF files of at least this many pixels are streamed.
    {options}
    """
    request = checked_request(locals())
    schedule = Schedule(jobs, executor, watcher)
    reasons = {} if labels is None else UNUSED_ON_LEARNING
    unused = unused_in_files(request, **(reasons if classes is None else UNUSED_BESIDE_CLASSES))
    for notice in unused:
        schedule.watcher.notice(notice)
    if model := checked_named_model(request):
        for notice in model.notices:
            schedule.watcher.notice(notice)
    elif labels is None:
        from segment.run.pooling import pooled_model

        model = pooled_model(find_inputs(inputs, mask), request, schedule, stream_pixels, skips_failures=True)
    else:
        from segment.run.labelled import learn
        from segment.run.labelled_inputs import labelled_files

        model = learn(labelled_files(inputs, request.guides.mask, request.learning.labels), request, schedule)
    return replace(model, notices=(*unused, *model.notices))
