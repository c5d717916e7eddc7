"""Sharing work among an executor's workers, with only a few files in flight."""

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future

from segment.base.errors import RunStopped, SegmentError
from segment.base.process import may_fork
from segment.base.rules import Rule
from segment.base.workers import TASKS_PER_JOB, Outcome, in_order, usable_cores
from segment.run.folder.fingerprints import stamp
from segment.run.inputs import Input

_MOST_DEFAULT_JOBS = 8  # each holds an image in memory; further cores work as threads within them
_LEAST_FILES_TO_FORK = 24  # fewer would not repay the time that forking takes
# The files' mean and greatest size. Larger ones gain less from forks, and each fork holds an image.
_MEAN_BYTES_TO_FORK, _MOST_BYTES_TO_FORK = 1 << 20, 8 << 20
_LOST = "the scheduler or the workers were lost; the same command goes on from here"


class Watcher:
    """Receives the progress of a run. Subclass it to show progress; ``tiles`` is called from worker threads."""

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


class NoticeList(Watcher):
    """Keeps the images' notices, for a call that has no watcher."""

    def __init__(self) -> None:
        super().__init__()
        self.notices: list[str] = []

    def finished(self, name: str, error: str | None, notices: list[str]) -> None:
        self.notices += notices


class ProgressOnly(Watcher):
    """Passes on the progress of a pass whose notices and failures are reported by another pass."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher, self.stopping = watcher, watcher.stopping

    def begin(self, activity: str, files: int) -> None:
        self._watcher.begin(activity, files)

    def tiles(self, name: str, done: int, total: int) -> None:
        self._watcher.tiles(name, done, total)

    def finished(self, name: str, error: str | None, notices: list[str]) -> None:
        self._watcher.finished(name, None, [])


class Schedule:
    """Where files are worked on: ``jobs`` at a time, on the executor or else on this process's threads or forks."""

    def __init__(
        self, jobs: int | None = None, executor: Executor | None = None, watcher: Watcher | None = None
    ) -> None:
        self.jobs: int | None = None if jobs is None else Rule(None, "", int, 1).checked("jobs", jobs)
        self.executor, self.watcher = executor, watcher or Watcher()

    def jobs_for(self, files: int) -> int:
        return min(files, self.jobs or min(usable_cores(), _MOST_DEFAULT_JOBS))

    def threads_for(self, files: int) -> int:
        """The threads that each file may use."""
        return 1 if self.executor else max(1, usable_cores() // self.jobs_for(files))

    @property
    def local_watcher(self) -> Watcher | None:
        """The watcher that the work may call, unless it may run in another process."""
        return None if self.executor else self.watcher

    def run(
        self, work: Callable[[Input], Outcome], images: Iterable[Input]
    ) -> Generator[tuple[Input, Future[Outcome]]]:
        items = list(images)
        jobs, on_abandon = self.jobs_for(len(items)), self.watcher.stopping.set
        try:
            if self.executor is None and jobs > 1 and may_fork() and _are_many_and_small(items):
                # The first file loads the kernels, once for all the forks.
                yield from in_order(work, items[:1], 1, None, on_abandon)
                items = items[1:]
                if may_fork():
                    from segment.run.forks import Forks

                    count = self.jobs or min(usable_cores(), len(items) // TASKS_PER_JOB)
                    with Forks(count, work) as forks:
                        yield from in_order(work, items, count, forks)
                    return
            yield from in_order(work, items, jobs, self.executor, on_abandon)
        except BrokenExecutor as error:  # it can refuse a new file before any future has told of the loss
            raise RunStopped(_LOST) from error
        finally:
            self.watcher.stopping.clear()


class OneByOne(Schedule):
    """For the images that a program passes: each is finished on the calling thread before the next is asked for."""

    def threads_for(self, files: int) -> int:
        return usable_cores()

    def run(
        self, work: Callable[[Input], Outcome], images: Iterable[Input]
    ) -> Generator[tuple[Input, Future[Outcome]]]:
        for image in images:
            future: Future[Outcome] = Future()
            try:
                future.set_result(work(image))
            except Exception as error:
                future.set_exception(error)
            yield image, future


def _are_many_and_small(images: list[Input]) -> bool:
    """Small files are mostly Python's work. Large ones are the kernels', and each would take a process's memory."""
    sizes = [size for image in images for size in stamp(image.path)[:1]]
    return (
        len(sizes) >= _LEAST_FILES_TO_FORK
        and sum(sizes) < _MEAN_BYTES_TO_FORK * len(sizes)
        and max(sizes) < _MOST_BYTES_TO_FORK
    )


def outcome_of(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except (CancelledError, BrokenExecutor) as error:
        raise RunStopped(_LOST) from error


def reason(error: BaseException) -> str:
    """Why a file failed, for its row."""
    if isinstance(error, SegmentError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory; try fewer jobs"
    return f"{type(error).__name__}: {error}"
