"""Segmenting files and folders into an output folder, with one table for all of them."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from segment.batch.inputs import Input, PathLike, absolute, find_inputs, mask_for
from segment.batch.jobs import Job, described, run_job, stamp
from segment.batch.kinds import DEFAULT_KINDS, DEFAULT_OUTPUT, STREAM_PIXELS, checked_kinds
from segment.batch.ledger import Ledger, Record
from segment.batch.pooling import pooled_model
from segment.batch.scheduling import Schedule, Watcher
from segment.batch.segmenting import SegmentJob
from segment.color.spaces import parse_colors
from segment.errors import SegmentError
from segment.model import ColorModel
from segment.model_file import load_model
from segment.models.methods import with_start_count
from segment.options import RULES, Options, checked_options
from segment.reports.gallery import Gallery
from segment.reports.summary import Summary, digest, excluded_ids, model_id
from segment.reports.tables import CLASS_COLUMNS, TIMING_COLUMNS, class_rows, timing_rows, write_table

SHARED_MODEL = "model.json"


@dataclass
class BatchResult:
    """The totals of a run. Each image's rows are in the output folder's ``classes.csv``."""

    output: Path
    model: ColorModel | None = None  # the one that all the images shared, if they did
    finished: int = 0
    skipped: int = 0  # finished by an earlier run
    failures: dict[str, str] = field(default_factory=dict)  # the reason for each name
    megapixels: float = 0.0
    timings: Counter[str] = field(default_factory=Counter)  # seconds in each stage, summed over the images

    def add(self, summary: Summary) -> None:
        if summary.error:
            self.failures[summary.file] = summary.error
        elif summary.skipped:
            self.skipped += 1
        else:
            self.finished += 1
            self.megapixels += summary.megapixels
            self.timings.update(summary.timings)


def segment_files(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike = DEFAULT_OUTPUT,
    *,
    save: str | Iterable[str] = DEFAULT_KINDS,
    model: ColorModel | PathLike | None = None,
    shared: bool = False,
    exclude_class: str | Iterable[str] = (),
    force: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    watcher: Watcher | None = None,
    on_image: Callable[[Summary], None] = lambda summary: None,
    stream_pixels: int = STREAM_PIXELS,
    startup_seconds: float = 0.0,
    **options: Any,
) -> BatchResult:
    """Do what ``segment run`` does. Files are worked on by ``executor`` if there is one, ``jobs`` at a time."""
    kinds, started = checked_kinds(save), time.time()
    model, checked = model_and_options(model, shared, options)
    images, ledger = find_inputs(inputs, checked.mask), Ledger(absolute(output), SegmentJob.command)
    schedule = Schedule(jobs, executor, watcher or Watcher())
    exclude = (exclude_class,) if isinstance(exclude_class, str) else tuple(map(str, exclude_class))
    if checked.classes is not None:
        model, shared = pooled_model(images, checked, schedule, stream_pixels), False
    if model is not None:
        excluded_ids(model, exclude)
    ledger.open(force)
    if shared:
        model = _shared_model(images, checked, schedule, stream_pixels, ledger, force)
    if model is not None:
        checked = replace(checked, space=model.space, classes=None, scribbles=None)
    kinds += ("thumbnail",) if len(images) > 1 or ledger.has_others_than(images[0].name) else ()
    startup = {images[0].name: startup_seconds} if startup_seconds else {}
    job = SegmentJob(checked, kinds, model, model_id(model) if model else "", exclude, stream_pixels, startup)
    result = BatchResult(ledger.folder, model)
    try:
        with closing(run_job(job, images, ledger, schedule, force)) as summaries:
            for summary in summaries:
                result.add(summary)
                on_image(summary)
    finally:
        _write_tables(ledger, ledger.names(image.name for image in images))
        ledger.sweep(started)
    return result


def model_and_options(
    model: ColorModel | PathLike | None, shared: bool, options: dict[str, Any]
) -> tuple[ColorModel | None, Options]:
    """The model, loaded if it is a path, and the options, which must leave the classes to it."""
    checked = checked_options(
        with_start_count(options, options.get("k")), "points", "fit", "pixels", "labels"
    )
    if model is None:
        _check_colors(checked)
        return None, checked
    fitting = [
        name
        for name, value in options.items()
        if value is not None and RULES[name].scope in ("points", "fit")
    ]
    for name in ["shared"] if shared else fitting:
        raise SegmentError(f"a saved model already fixes the classes, so {name} has no meaning beside it")
    model = model if isinstance(model, ColorModel) else load_model(model)
    checked = replace(checked, space=model.space)
    _check_colors(checked)
    return model, checked


def _check_colors(options: Options) -> None:
    """Refuse a misspelt colour once, not for every file. How many bands there are, only the files can tell."""
    for colors in (options.ignore, None if isinstance(options.init, str) else options.init):
        if colors is not None and options.space != "bands":
            parse_colors(colors, options.space)


def run_command(
    job: Job, inputs: Iterable[PathLike], output: PathLike, schedule: Schedule, force: bool
) -> list[Summary]:
    """Do a job that has no tables of its own."""
    images, ledger, started = (
        find_inputs(inputs, job.options.mask),
        Ledger(absolute(output), job.command),
        time.time(),
    )
    ledger.open(force)
    summaries = list(run_job(job, images, ledger, schedule, force))
    ledger.sweep(started)
    return summaries


def _shared_model(
    images: list[Input], options: Options, schedule: Schedule, stream_pixels: int, ledger: Ledger, force: bool
) -> ColorModel:
    """Fit the images' model and save it in the folder, unless it is there already, perhaps with new names."""
    fitting = {name: value for name, value in described(options).items() if RULES[name].scope != "labels"}
    settings = digest([fitting, stamp(options.scribbles), [_stamps(image, options) for image in images]])
    models, path = replace(ledger, command="model"), ledger.folder / SHARED_MODEL
    models.open(force)
    earlier = models.read(SHARED_MODEL)
    if path.exists() and earlier and earlier.settings == settings and not force:
        return load_model(path)
    if path.exists() and not earlier:
        raise SegmentError(
            f"{path} is not from an earlier run; use it with --model, or choose another folder"
        )
    model = pooled_model(images, options, schedule, stream_pixels)
    if path.exists():  # earlier rows refer to it, and it may have been edited
        kept = model_id(load_model(path))
        if kept != model_id(model):
            path.replace(path.with_name(f"model-{kept}.json"))
    models.write(Record(SHARED_MODEL, "", [], ""))
    model.save(path)
    models.write(Record(SHARED_MODEL, "", [], settings))
    return model


def _stamps(image: Input, options: Options) -> list[Any]:
    try:
        return [image.name, stamp(image.path), stamp(mask_for(image, options.mask))]
    except SegmentError:  # it has no mask, and will fail in its turn
        return [image.name]


@contextmanager
def _text_output(ledger: Ledger, relative: str) -> Iterator[IO[str]]:
    with (
        ledger.replacing(relative) as path,
        path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


def _write_tables(ledger: Ledger, names: list[str]) -> None:
    """From the ledger, so that they also have the images of earlier runs; one record in memory at a time."""
    with ExitStack() as stack:
        classes, timings, gallery = stack.enter_context(_text_output(ledger, "classes.csv")), None, None
        write_table(classes, [CLASS_COLUMNS])
        if len(names) > 1:
            timings = stack.enter_context(_text_output(ledger, "timings.csv"))
            gallery = Gallery(stack.enter_context(_text_output(ledger, "index.html")))
            stack.callback(gallery.finish)
            write_table(timings, [TIMING_COLUMNS])
        for record in ledger.records(names):
            summary = Summary(**{"file": record.name, **record.summary})
            write_table(classes, class_rows(summary))
            if timings and gallery:
                write_table(timings, timing_rows(summary))
                gallery.add(summary, record.files)
