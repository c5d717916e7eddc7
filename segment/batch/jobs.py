"""What every command does for each file: skip it if it is finished, keep its files in order, catch its failure."""

import filecmp
import os
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from segment.batch.inputs import Input, absolute, mask_for
from segment.batch.ledger import Ledger, Record
from segment.batch.scheduling import Schedule, Watcher, reason
from segment.context import Context
from segment.errors import SegmentError
from segment.options import Options
from segment.reports.summary import Summary, digest

RESULTS_VERSION = 1  # raise it when the same input and options give other results, so that they are redone


class Interrupted(Exception):
    """The run is stopping; this file is neither finished nor failed."""


class Outputs:
    """One image's files. They are claimed before they are written, so that none is ever left unaccounted for."""

    def __init__(self, ledger: Ledger, record: Record, outdated: list[str]) -> None:
        self.ledger, self.record, self._outdated = ledger, record, outdated

    def claim(self, files: list[str]) -> None:
        """Name all the files to come; an earlier run's files go if they no longer belong."""
        known = [*self.record.files, *self._outdated]
        for relative in set(files).difference(known):
            if os.path.lexists(path := self.ledger.folder / relative):
                raise SegmentError(
                    f"{path} is in the way and is not from an earlier run; move it, or choose another folder"
                )
        self.ledger.write(replace(self.record, settings="", files=list(dict.fromkeys(known + files))))
        self.ledger.remove(self._outdated)
        self.record.files, self._outdated = list(dict.fromkeys(self.record.files + files)), []

    def write(self, relative: str, data: bytes) -> None:
        with self.ledger.replacing(relative) as partial_file:
            partial_file.write_bytes(data)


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
        return f"array {array.shape} {digest(array.tobytes().hex())[:16]}"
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


def stamp(path: Any) -> list[int]:
    """Numbers that change when a file does; none for anything else."""
    try:
        status = Path(path).stat()
    except (OSError, TypeError):
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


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
                summary = future.result()
            except Exception as error:  # the worker was lost, or the ledger could not be written
                summary = Summary(image.name, reason(error))
                if ledger is not None and not isinstance(error, SegmentError):
                    _record_failure(ledger, image, summary)
            schedule.watcher.finished(image.name, summary.error, summary.notices)
            yield summary


def _perform(
    job: Job, settings: str, ledger: Ledger | None, force: bool, watcher: Watcher | None, image: Input
) -> Summary:
    earlier = ledger.read(image.name) if ledger else None
    if earlier and not force and _is_another_image(earlier, image):
        raise SegmentError(
            f"the folder has results by this name for {earlier.source}; choose another folder, or use --force"
        )
    try:
        context = image_context(image, job.options)
        if ledger is None:
            return job.produce(image, context, None, watcher)
        settings = digest([settings, stamp(context.options.mask), stamp(context.options.scribbles)])
        record, outdated = Record(image.name, image.path, stamp(image.path), settings), []
        if (
            earlier
            and (earlier.stamp, earlier.settings) == (record.stamp, settings)
            and not earlier.summary.get("error")
        ):
            record.files = [file for file in earlier.files if (ledger.folder / file).exists()]
            record.kinds = earlier.kinds if record.files == earlier.files else []
            if not force and record.files == earlier.files and set(job.kinds) <= set(earlier.kinds):
                return replace(Summary(**earlier.summary), skipped=True)
        elif earlier:
            outdated = earlier.files
        summary = job.produce(image, context, Outputs(ledger, record, outdated), watcher)
        ledger.write(replace(record, kinds=sorted({*record.kinds, *job.kinds}), summary=vars(summary)))
    except Interrupted:
        raise
    except Exception as error:
        summary = Summary(image.name, reason(error))
        if ledger is not None:
            _record_failure(ledger, image, summary)
    return summary


def _is_another_image(earlier: Record, image: Input) -> bool:
    if earlier.source == image.path or not earlier.files or not (stamp(earlier.source) and stamp(image.path)):
        return False
    return not filecmp.cmp(earlier.source, image.path, shallow=False)


def _record_failure(ledger: Ledger, image: Input, summary: Summary) -> None:
    """A mistaken option costs no earlier result; but results of an image that has since changed must go."""
    record = Record(image.name, image.path, stamp(image.path), "", summary=vars(summary))
    try:
        if earlier := ledger.read(image.name):
            if earlier.settings and (earlier.stamp == record.stamp or not record.stamp):
                record = replace(earlier, summary=earlier.summary | {"error": summary.error})
            else:
                ledger.remove(earlier.files)
        ledger.write(record)
    except (SegmentError, OSError):
        pass  # the disk is full or read-only; the caller still hears of the failure
