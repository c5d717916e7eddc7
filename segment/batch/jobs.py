"""What every command does for each file: skip it if it is finished, keep its files in order, catch its failure."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from segment.batch.fingerprints import fingerprint, stamp
from segment.batch.inputs import Input, absolute, mask_for
from segment.batch.ledger import Ledger, Record
from segment.batch.outputs import Outputs
from segment.batch.scheduling import ExecutorLost, Schedule, Watcher, outcome_of, reason
from segment.context import Context
from segment.errors import SegmentError
from segment.options import Options
from segment.reports.summary import Summary, digest

RESULTS_VERSION = 1  # raise it when the same input and options give other results, so that they are redone


class Interrupted(Exception):
    """The run is stopping; this file is neither finished nor failed."""


@dataclass(frozen=True)
class Job(ABC):
    """What to make of each file. It pickles, so that it can go to other machines."""

    command: ClassVar[str]
    options: Options

    @property
    def kinds(self) -> tuple[str, ...]:
        """The optional files that it writes."""
        return ()

    def settings(self) -> Any:
        """What decides the result besides the options, as JSON."""
        return None

    @abstractmethod
    def produce(
        self, image: Input, context: Context, outputs: Outputs | None, watcher: Watcher | None
    ) -> Summary: ...


def describe(value: Any) -> Any:
    """An option's value as JSON; pictures held in memory are described by a digest."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Image.Image) or (isinstance(value, np.ndarray) and value.size > 1024):
        array = np.ascontiguousarray(value)
        return f"array {array.shape} {hashlib.sha256(array.tobytes()).hexdigest()[:16]}"
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {key: describe(item) for key, item in value.items()}
    return [describe(item) for item in value] if isinstance(value, list | tuple) else value


def described(options: Options) -> dict[str, Any]:
    """The options that can change a result, as JSON."""
    return {
        name: describe(value)
        for name, value in vars(options).items()
        if name not in ("threads", "max_pixels")
    }


def for_workers(options: Options, threads: int) -> Options:
    """The options with their files named absolutely, and the threads shared out."""
    files = {name: getattr(options, name) for name in ("mask", "scribbles")}
    found: dict[str, Any] = {
        name: absolute(path) for name, path in files.items() if isinstance(path, str | os.PathLike)
    }
    return replace(options, threads=options.threads or threads, **found)


def image_context(image: Input, options: Options) -> Context:
    return Context(options if options.mask is None else replace(options, mask=mask_for(image, options.mask)))


def run_job(
    job: Job, images: list[Input], ledger: Ledger | None, schedule: Schedule, force: bool = False
) -> Generator[Summary]:
    """Each image's summary, in order. A file's failure is in its summary, and does not stop the rest."""
    job = replace(job, options=for_workers(job.options, schedule.threads_for(len(images))))
    settings = digest([RESULTS_VERSION, described(job.options), job.settings()])
    schedule.watcher.begin(job.command, len(images))
    task = partial(_perform, job, settings, ledger, force, schedule.local_watcher)
    with closing(schedule.run(task, images)) as futures:
        for image, future in futures:
            try:
                summary = outcome_of(future)
            except ExecutorLost:
                raise
            except Exception as error:  # its worker was lost
                summary = _failure(image, error)
                if ledger is not None:
                    _record_failure(ledger, image, summary)
            schedule.watcher.finished(image.name, summary.error, summary.notices)
            yield summary


def _perform(
    job: Job, settings: str, ledger: Ledger | None, force: bool, watcher: Watcher | None, image: Input
) -> Summary:
    outputs = None
    try:
        context = image_context(image, job.options)
        if ledger is None:
            return job.produce(image, context, None, watcher)
        needed = [
            path for path in (context.options.mask, context.options.scribbles) if isinstance(path, Path)
        ]
        earlier = ledger.read(image.name) or Record(image.name)
        record = _record_for(image, digest([settings, *map(fingerprint, needed)]), earlier, force)
        is_current = (earlier.content, earlier.settings) == (record.content, record.settings)
        if is_current:
            record.files = {
                file: mark for file, mark in earlier.files.items() if (ledger.folder / file).exists()
            }
            is_whole = record.files == earlier.files
            record.kinds, record.summary = earlier.kinds if is_whole else [], earlier.summary
            if not force and is_whole and set(job.kinds) <= set(record.kinds):
                if record != earlier:
                    ledger.write(record)
                return replace(Summary(**earlier.summary), skipped=True)
        outputs = Outputs(ledger, record, {} if is_current else dict(earlier.files), force, needed)
        summary = job.produce(image, context, outputs, watcher)
        record.kinds, record.summary = sorted({*record.kinds, *job.kinds}), vars(summary)
        outputs.finish()
    except Interrupted:
        raise
    except Exception as error:
        summary = _failure(image, error)
        if ledger is not None:
            _record_failure(ledger, image, summary, outputs)
    return summary


def _failure(image: Input, error: Exception) -> Summary:
    # Tables and galleries get passed on, so they name the image as its row does, not by its full path.
    return Summary(image.name, reason(error).replace(image.path, image.name))


def _record_for(image: Input, settings: str, earlier: Record, force: bool) -> Record:
    stamped = stamp(image.path)
    content = earlier.content if stamped and stamped == earlier.stamp else fingerprint(image.path)
    if (
        content
        and earlier.summary
        and earlier.source != image.path
        and earlier.content != content
        and not force
    ):
        raise SegmentError(
            f"the folder has results by this name for {earlier.source}; choose another folder, or use --force"
        )
    return Record(image.name, image.path, stamped, content, settings)


def _record_failure(ledger: Ledger, image: Input, summary: Summary, outputs: Outputs | None = None) -> None:
    """Earlier results stay, unless the image has changed or some of them have been replaced already."""
    with suppress(SegmentError):  # on a full disk, the caller still hears of the failure
        record = ledger.read(image.name) or Record(image.name, image.path)
        changed = (
            outputs and record.source == image.path and outputs.record.content not in ("", record.content)
        )
        if outputs and (outputs.begun or changed):
            outputs.discard()
            record = Record(image.name, image.path, files=outputs.record.files)
        ledger.write(replace(record, error=summary.error))
