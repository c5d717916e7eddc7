"""The work on one image, and the one way of going over many."""

import os
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from operator import length_hint
from pathlib import Path, PurePosixPath
from typing import Any

from segment.base.errors import RunStopped, SegmentError
from segment.base.journal import Journal
from segment.base.paths import absolute
from segment.base.request import Request
from segment.base.settings import Running
from segment.base.workers import Outcome, Workers
from segment.run.inputs import Input
from segment.run.scheduling import Schedule, Watcher, outcome_of, reason


class Interrupted(Exception):
    """The run is stopping; this file is neither finished nor failed."""


@dataclass(frozen=True)
class Task:
    """One image, with its own options, threads and journal. Its ``request`` has its own mask and zones."""

    image: Input
    request: Request
    workers: Workers
    watcher: Watcher | None = None
    journal: Journal = field(default_factory=Journal)

    @classmethod
    def of(cls, image: Input, request: Request, watcher: Watcher | None = None) -> "Task":
        if image.paired:
            request = replace(
                request,
                guides=replace(request.guides, mask=image.companion("mask", request.guides.mask)),
                measuring=replace(request.measuring, zones=image.companion("zones", request.measuring.zones)),
            )
        return cls(image, request, Workers(request.running.threads), watcher)

    @classmethod
    def given(cls, image: Any, request: Request, notices: list[str]) -> "Task":
        """For an image that a program passed."""
        return cls(Input("", given=image), request, Workers(request.running.threads), None, Journal(notices))

    def report_progress(self, done: int, total: int) -> None:
        """Tell the watcher how many tiles or frames are done, and stop if the run is stopping."""
        if self.watcher:
            self.watcher.tiles(self.image.name, done, total)
            if self.watcher.stopping.is_set():
                raise Interrupted


def for_workers(request: Request, threads: int) -> Request:
    """The request with its files named absolutely, and the threads shared out."""
    found: dict[str, Any] = {
        name: absolute(path)
        for name, path in vars(request.guides).items()
        if isinstance(path, str | os.PathLike)
    }
    running = Running(request.running.threads or threads)
    return replace(request, guides=replace(request.guides, **found), running=running)


def over_images(
    activity: str,
    work: Callable[[Task], Outcome],
    images: Iterable[Input],
    request: Request,
    schedule: Schedule,
    failures: list[str] | None = None,
    gather: Callable[[Outcome], None] = lambda outcome: None,
) -> Generator[Outcome]:
    """Each image's outcome, in order. A failure ends the pass, unless there is a list of ``failures`` for it.

    ``gather`` gets each outcome first, on the calling thread. If it raises, that image has failed.
    """
    count = length_hint(images)
    request = for_workers(request, schedule.threads_for(count))
    schedule.watcher.begin(activity, count)
    with closing(schedule.run(partial(_work_on, work, request, schedule.local_watcher), images)) as futures:
        for image, future in futures:
            try:
                outcome, notices = outcome_of(future)
                gather(outcome)
            except RunStopped:
                raise
            except Exception as error:
                if failures is not None:
                    text = failure_text(image, error, request)
                    failures.append(f"left out {image.name}: {text}")
                    schedule.watcher.finished(image.name, text, [])
                elif isinstance(error, SegmentError) and PurePosixPath(image.name).name not in str(error):
                    raise type(error)(f"{image.name}: {error}") from error
                else:
                    raise
            else:
                schedule.watcher.finished(image.name, None, notices)
                yield outcome


def _work_on(
    work: Callable[[Task], Outcome], request: Request, watcher: Watcher | None, image: Input
) -> tuple[Outcome, list[str]]:
    task = Task.of(image, request, watcher)
    return work(task), task.journal.notices


def failure_text(image: Input, error: Exception, request: Request, output: Path | None = None) -> str:
    """Tables and galleries get passed on, so they name files as their rows do, and not by full paths."""
    text = reason(error).replace(image.path, image.name)
    folders = [path.parent for path in vars(request.guides).values() if isinstance(path, Path)]
    folders += [Path(image.path).parent, *([output] if output else [])]
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        text = text.replace(f"{folder}{os.sep}", "")
    return text
