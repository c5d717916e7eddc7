"""Threads for one call. They end with it, so forking is safe, and results never depend on how many ran."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Tasks queued ahead: more keeps the jobs busy behind a slow item, but holds more results in memory.
TASKS_PER_JOB = 4


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota() or cores)


@cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """The cores' worth of time that a container or a service is allowed, by cgroups of either version."""
    mount, quotas = root / "sys/fs/cgroup", []
    listings = [[mount / "cpu.max"], [mount / "cpu/cpu.cfs_quota_us", mount / "cpu/cpu.cfs_period_us"]]
    with suppress(OSError, IndexError):
        group = Path((root / "proc/self/cgroup").read_text().split("0::/")[1].strip())
        listings += [[mount / folder / "cpu.max"] for folder in (group, *group.parents)]
    for files in listings:
        with suppress(OSError, ValueError):  # "max" is no limit
            allowed, period = (int(word) for file in files for word in file.read_text().split())
            quotas += [math.ceil(allowed / period)] * (allowed > 0)
    return min(quotas, default=None)


def spans(size: int, length: int) -> list[slice]:
    """``range(size)`` in consecutive pieces of ``length``; the last may be shorter."""
    return [slice(start, min(start + length, size)) for start in range(0, size, length)]


def part_count(work: int, work_per_part: int, most: int) -> int:
    """Into how many parts to split a float sum: a power of two that follows from the work, never the threads."""
    return min(most, 1 << (work // work_per_part).bit_length())


def row_spans(shape: tuple[int, ...], pixels: int = 1 << 19) -> list[slice]:
    """The rows of an image in bands of about that many pixels."""
    return spans(shape[0], max(1, pixels // shape[1]))


def staggered_rows(shape: tuple[int, ...]) -> list[slice]:
    """Bands for threads that fill new memory. Side by side, both would wait for the system to clear one large page."""
    bands = row_spans(shape)
    return bands[::2] + bands[1::2]


class Workers:
    """The calling thread and up to ``threads - 1`` more, started when first needed."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or usable_cores()
        self._pool: ThreadPoolExecutor | None = None

    @property
    def have_started(self) -> bool:
        return self._pool is not None

    def map(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """``[function(item) for item in items]``, shared among the threads."""
        extra = min(self.threads, len(items)) - 1
        if extra <= 0:
            return [function(item) for item in items]
        outcomes: list[Any] = [None] * len(items)
        waiting = iter(range(len(items)))

        def work() -> None:
            try:
                for index in waiting:
                    outcomes[index] = function(items[index])
            finally:
                for _ in waiting:  # after a failure, leave the other threads nothing to start
                    pass

        self._pool = self._pool or ThreadPoolExecutor(self.threads - 1)
        helpers = [self._pool.submit(work) for _ in range(extra)]
        try:
            work()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        return outcomes


ONE_THREAD = Workers(1)


def in_order(
    task: Callable[[Item], Outcome],
    items: Iterable[Item],
    jobs: int,
    executor: Executor | None = None,
    on_abandon: Callable[[], None] = lambda: None,
    ahead: int = TASKS_PER_JOB,
) -> Generator[tuple[Item, Future[Outcome]]]:
    """Each item with the future of its task, in order. Closing the iterator cancels what has not started."""
    pending: deque[tuple[Item, Future[Outcome]]] = deque()
    with ExitStack() as stack:
        pool = executor or stack.enter_context(ThreadPoolExecutor(jobs))
        try:
            for item in items:
                pending.append((item, pool.submit(task, item)))
                if len(pending) >= ahead * jobs:
                    yield pending.popleft()
            while pending:
                yield pending.popleft()
        except BaseException:
            on_abandon()
            for _, future in pending:
                future.cancel()
            raise
