"""What one call carries through its stages: options, threads, timings and notices."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any

from segment.options import DEFAULTS, Options
from segment.workers import Workers
from segment_kernels.compiler import loading_seconds


@contextmanager
def timed(timings: dict[str, float], stage: str) -> Iterator[None]:
    """Add the block's time to a stage, less the stages inside it and kernel loading, which is start-up."""
    started, loaded = time.perf_counter(), loading_seconds()
    earlier, earlier_startup = sum(timings.values()), timings.get("startup", 0.0)
    yield
    elapsed = time.perf_counter() - started
    if loading := min(loading_seconds() - loaded, elapsed):
        timings["startup"] = max(timings.get("startup", 0.0), earlier_startup + loading)
    timings[stage] = timings.get(stage, 0.0) + max(0.0, elapsed - (sum(timings.values()) - earlier))


class Context:
    def __init__(self, options: Options = DEFAULTS) -> None:
        self.options = options
        self.workers = Workers(options.threads)
        self.timings: dict[str, float] = {}
        self.notices: list[str] = []

    def with_options(self, **changes: Any) -> "Context":
        """A context for a step of this call, with the same threads, timings and notices."""
        changed = copy(self)
        changed.options = replace(self.options, **changes)
        return changed
