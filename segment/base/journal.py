"""The notices and timings that one call collects."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from segment_kernels.compiler import loading_seconds


@dataclass
class Journal:
    notices: list[str] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)  # seconds by stage

    def add(self, stage: str, seconds: float) -> None:
        self.timings[stage] = self.timings.get(stage, 0.0) + seconds

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        """Add the block's time to a stage, less the stages inside it and kernel loading, which is start-up."""
        timings, started, loaded = self.timings, time.perf_counter(), loading_seconds()
        earlier, earlier_startup = sum(timings.values()), timings.get("startup", 0.0)
        yield
        elapsed = time.perf_counter() - started
        if loading := min(loading_seconds() - loaded, elapsed):
            timings["startup"] = max(timings.get("startup", 0.0), earlier_startup + loading)
        self.add(stage, max(0.0, elapsed - (sum(timings.values()) - earlier)))
