"""Sharing work among an executor's workers, with only a few tasks in flight."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TypeVar

from segment.base.errors import InvalidValue, SegmentError
from segment.base.workers import usable_cores

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MOST_DEFAULT_JOBS = 8  # each holds an image in memory; further cores work as threads within them
_TASKS_PER_JOB = 4


class Watcher:
    """Hears how the work goes. Subclass it to show progress; ``tiles`` is called from worker threads."""

    def __init__(self) -> None:
        self.stopping = threading.Event()

    def begin(self, activity: str, files: int) -> None:
        """A pass over the files starts."""

    def tiles(self, name: str, done: int, total: int) -> None:
        """Part of a streamed file is done."""

    def finished(self, name: str, error: str | None, notices: list[str]) -> None:
        """A file is done."""

    def notice(self, notice: str) -> None:
        """Something unexpected about the shared model."""


@dataclass
class Schedule:
    """Where files are worked on: ``jobs`` at a time, on the executor or else on threads of this process."""

    jobs: int | None = None
    executor: Executor | None = None
    watcher: Watcher = field(default_factory=Watcher)

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs >= 1):
            raise InvalidValue(f"jobs must be a whole number of 1 or more, not {self.jobs!r}")

    def jobs_for(self, files: int) -> int:
        return min(files, self.jobs or min(usable_cores(), _MOST_DEFAULT_JOBS))

    def threads_for(self, files: int) -> int:
        """The threads that each file may use."""
        return 1 if self.executor else max(1, usable_cores() // self.jobs_for(files))

    @property
    def local_watcher(self) -> Watcher | None:
        """The watcher for tasks to call, unless they may run in another process."""
        return None if self.executor else self.watcher

    def run(
        self, task: Callable[[Item], Outcome], items: list[Item]
    ) -> Generator[tuple[Item, Future[Outcome]]]:
        try:
            yield from in_order(
                task, items, self.jobs_for(len(items)), self.executor, self.watcher.stopping.set
            )
        finally:
            self.watcher.stopping.clear()


def in_order(
    task: Callable[[Item], Outcome],
    items: Iterable[Item],
    jobs: int,
    executor: Executor | None = None,
    on_abandon: Callable[[], None] = lambda: None,
    ahead: int = _TASKS_PER_JOB,
) -> Generator[tuple[Item, Future[Outcome]]]:
    """Each item with the future of its task, in order. Closing the iterator cancels what has not started."""
    flying: deque[tuple[Item, Future[Outcome]]] = deque()
    with ExitStack() as stack:
        pool = executor or stack.enter_context(ThreadPoolExecutor(jobs))
        try:
            for item in items:
                flying.append((item, pool.submit(task, item)))
                if len(flying) >= ahead * jobs:
                    yield flying.popleft()
            while flying:
                yield flying.popleft()
        except BaseException:
            on_abandon()
            for _, future in flying:
                future.cancel()
            raise


class ExecutorLost(SegmentError):
    """No further task can run."""


def outcome_of(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except (CancelledError, BrokenExecutor) as error:
        raise ExecutorLost(
            "the scheduler or the workers were lost; the same command goes on from here"
        ) from error


def reason(error: BaseException) -> str:
    """Why a file failed, for its row."""
    if isinstance(error, SegmentError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory; try fewer jobs"
    return f"{type(error).__name__}: {error}"
