"""Segmenting files and folders into an output folder, with one table for all of them."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from segment.batch.inputs import PathLike, absolute, find_inputs
from segment.batch.jobs import Job, run_job
from segment.batch.kinds import DEFAULT_KINDS, DEFAULT_OUTPUT, STREAM_PIXELS, checked_kinds
from segment.batch.ledger import Ledger
from segment.batch.pooling import NothingToFit
from segment.batch.request import model_and_options
from segment.batch.scheduling import Schedule, Watcher
from segment.batch.segmenting import SegmentJob
from segment.batch.shared import shared_model
from segment.batch.tables import FolderTables
from segment.errors import blaming_usage
from segment.model import ColorModel
from segment.reports.summary import Summary, excluded_ids, model_id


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
    started, schedule = time.time(), Schedule(jobs, executor, watcher or Watcher())
    model, checked = model_and_options(model, shared, options, "points", "fit", "pixels", "labels")
    exclude = (exclude_class,) if isinstance(exclude_class, str) else tuple(map(str, exclude_class))
    with blaming_usage():
        kinds = checked_kinds(save)
        if model is not None:
            excluded_ids(model, exclude)
    images, ledger = find_inputs(inputs, checked.mask), Ledger(absolute(output), SegmentJob.command)
    ledger.open()
    tables = FolderTables(ledger, images, force)
    if shared:
        with suppress(NothingToFit):  # then each file fails again below, and gets its row
            model = shared_model(model, images, checked, schedule, stream_pixels, ledger, force)
            checked = replace(checked, scribbles=None)
    kinds += ("thumbnail",) if tables.has_gallery else ()
    startup = {images[0].name: startup_seconds} if startup_seconds else {}
    job = SegmentJob(checked, kinds, model, model_id(model) if model else "", exclude, stream_pixels, startup)
    result = BatchResult(ledger.folder, model)
    try:
        with closing(run_job(job, images, ledger, schedule, force)) as summaries:
            for summary in summaries:
                result.add(summary)
                on_image(summary)
    finally:
        tables.write()
        ledger.sweep(started)
    return result


def run_command(
    job: Job, inputs: Iterable[PathLike], output: PathLike, schedule: Schedule, force: bool
) -> list[Summary]:
    """Do a job that has no tables of its own."""
    started = time.time()
    images, ledger = find_inputs(inputs, job.options.mask), Ledger(absolute(output), job.command)
    ledger.open()
    summaries = list(run_job(job, images, ledger, schedule, force))
    ledger.sweep(started)
    return summaries
