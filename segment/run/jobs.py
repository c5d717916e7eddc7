"""What every command does for each file: skip it if it is finished, keep its files in order, catch its failure."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from segment.base.errors import RunStopped, SegmentError
from segment.base.request import Request
from segment.base.settings import Fitting, Guides, Labelling, Measuring, Merging, Reading
from segment.io.atomic import refuse_if_open
from segment.io.sidecars import sidecars_of
from segment.model.color_model import ColorModel
from segment.reports.progress import Progress
from segment.reports.summary import Summary, digest
from segment.run.folder.fingerprints import fingerprint, fingerprint_by_time, stamp
from segment.run.folder.image_files import ImageFiles
from segment.run.folder.ledger import Ledger
from segment.run.folder.records import Record
from segment.run.inputs import Input
from segment.run.scheduling import Schedule, Watcher, outcome_of
from segment.run.task import Interrupted, Task, failure_text, for_workers
from segment.run.writers import Destination

RESULTS_VERSION = 6  # raise it when the same input and options give other results, so that they are redone
_MOST_LISTED = 1024  # A larger array would swell the reports, so it is described by a digest.
_CHANGED = "the image has changed since it was last segmented, so its results were made anew"


@dataclass(frozen=True)
class Job(ABC):
    """What to make of each file. It pickles, so that it can go to other machines."""

    command: ClassVar[str]
    request: Request
    notices: tuple[str, ...] = ()  # about the job as a whole
    model: ColorModel | None = None  # the one that all the files share, if they do
    kinds: tuple[str, ...] = ()  # the optional files that it writes

    def settings(self) -> Any:
        """What decides the result besides the options, as JSON."""
        return None

    def over_folder(
        self, images: list[Input], ledger: Ledger, schedule: Schedule, force: bool, progress: Progress
    ) -> AbstractContextManager["Job"]:
        """The job made ready for these images. Leaving the context writes what covers the whole folder."""
        return nullcontext(self)

    @abstractmethod
    def produce(self, task: Task, destination: Destination | None) -> Summary:
        """Do the work for one file. Without a ``destination``, nothing is written."""


def describe(value: Any, path: Callable[[Any], Any] = os.fspath) -> Any:
    """An option's value as JSON; pictures held in memory are described by a digest."""
    if isinstance(value, os.PathLike):
        return path(value)
    if isinstance(value, bytes):
        return f"file {hashlib.sha256(value).hexdigest()[:16]}"
    if hasattr(value, "__array__") and not isinstance(value, np.generic):  # a Dask array or a tensor too
        value = np.asarray(np.ma.filled(value, 0))  # What a masked array hides is left out, as 0 is.
    if isinstance(value, Image.Image) or (isinstance(value, np.ndarray) and value.size > _MOST_LISTED):
        array = np.ascontiguousarray(value)
        return f"array {array.shape} {hashlib.sha256(array.tobytes()).hexdigest()[:16]}"
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {key: describe(item, path) for key, item in value.items()}
    return [describe(item, path) for item in value] if isinstance(value, list | tuple) else value


def described(request: Request, *stages: type, path: Callable[[Any], Any] = os.fspath) -> dict[str, Any]:
    """Those stages' options that can change a result, as JSON."""
    return {
        name: describe(value, path) for name, value in request.values(*stages).items() if name != "max_pixels"
    }


def run_job(
    job: Job, images: list[Input], ledger: Ledger | None, schedule: Schedule, force: bool = False
) -> Generator[Summary]:
    """Each image's summary, in order. A file's failure is in its summary, and does not stop the rest."""
    job = replace(job, request=for_workers(job.request, schedule.threads_for(len(images))))
    options = described(job.request, Fitting, Guides, Reading, Labelling, Merging, Measuring)
    settings = digest([RESULTS_VERSION, options, describe(job.settings())])
    schedule.watcher.begin(job.command, len(images))
    perform = partial(_perform, job, settings, ledger, force, schedule.local_watcher)
    with closing(schedule.run(perform, images)) as futures:
        for image, future in futures:
            try:
                summary = outcome_of(future)
            except RunStopped:
                raise
            except Exception as error:  # its worker was lost
                summary = _failed(job, ledger, image, error)
            schedule.watcher.finished(image.name, summary.error, summary.notices)
            yield summary


def _perform(
    job: Job, settings: str, ledger: Ledger | None, force: bool, watcher: Watcher | None, image: Input
) -> Summary:
    image_files = None
    try:
        task = Task.of(image, job.request, watcher)
        if ledger is None:
            return job.produce(task, None)
        guides, zones = task.request.guides, task.request.measuring.zones
        needed = [path for path in (guides.mask, guides.scribbles, zones) if isinstance(path, Path)]
        earlier = ledger.read(image.name)
        sidecars = [sidecar for path in (image.path, *map(str, needed)) for sidecar in sidecars_of(path)]
        record = _record_for(image, digest([settings, *map(fingerprint, needed + sidecars)]), earlier, force)
        is_current = (earlier.content, earlier.settings) == (record.content, record.settings)
        if is_current:
            record.files = {
                file: written for file, written in earlier.files.items() if (ledger.folder / file).exists()
            }
            is_whole = record.files == earlier.files
            record.kinds, record.summary = earlier.kinds if is_whole else [], earlier.summary
            if not force and is_whole and set(job.kinds) <= set(record.kinds):
                record.error = earlier.summary.get("error")
                if record != earlier:
                    ledger.write(record)
                return replace(Summary(**earlier.summary), skipped=True)
        ledger.begin_work()
        outdated = {} if is_current else dict(earlier.files)
        for file in outdated:
            refuse_if_open(ledger.folder / file)
        image_files = ImageFiles(ledger, record, outdated, force, needed)
        summary = job.produce(task, image_files)
        record.kinds, record.summary = sorted({*record.kinds, *job.kinds}), vars(summary)
        record.error = summary.error  # of a video that was cut short, whose files stay
        image_files.finish()
        if earlier.summary and earlier.content not in ("", record.content):
            summary = replace(summary, notices=[*summary.notices, _CHANGED])
    except (Interrupted, RunStopped):
        raise
    except Exception as error:
        return _failed(job, ledger, image, error, image_files)
    return summary


def _record_for(image: Input, settings: str, earlier: Record, force: bool) -> Record:
    stamped = stamp(image.path)
    # Windows has no time of change, so another file may share a stamp.
    is_untouched = (image.path, stamped) == (earlier.source, earlier.stamp)
    is_same = stamped and (is_untouched or fingerprint_by_time(stamped) == earlier.content)
    content = earlier.content if is_same else fingerprint(image.path)
    is_another = content and earlier.source != image.path and earlier.content != content
    if is_another and earlier.summary and not force:
        raise SegmentError(
            "the folder has results by this name for another file; choose another folder, or use --force"
        )
    return Record(image.name, image.path, stamped, content, settings, is_damaged=earlier.is_damaged)


def _failed(
    job: Job, ledger: Ledger | None, image: Input, error: Exception, image_files: ImageFiles | None = None
) -> Summary:
    """Record a failure. Earlier results stay, unless the image has changed or some have been replaced already."""
    summary = Summary(image.name, failure_text(image, error, job.request, ledger.folder if ledger else None))
    if ledger is None:
        return summary
    with suppress(SegmentError):  # On a full disk, the caller still hears of the failure.
        record = ledger.read(image.name)
        record.source = record.source or image.path
        if image_files:
            new = image_files.record
            has_changed = record.source == image.path and new.content not in ("", record.content)
            if image_files.begun or has_changed:
                image_files.discard()
                record = Record(image.name, image.path, files=new.files, is_damaged=record.is_damaged)
        ledger.write(replace(record, error=summary.error))
    return summary
