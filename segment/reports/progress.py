"""How far a run has come, and where its time on the clock has gone."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from segment.reports.summary import STAGES, Summary, in_stage_order


@dataclass
class Progress:
    """``startup`` is the seconds before ``started``; the first image's timings hold them too."""

    started: float = field(default_factory=time.perf_counter)
    startup: float = 0.0
    shared_fit: float = 0.0
    done: int = 0  # of the images, which come in order
    sample: str | None = None  # the name of one that did not fail
    _worked: Counter[str] = field(default_factory=Counter)

    def add(self, summary: Summary) -> None:
        self.done += 1
        if not summary.error:
            self.sample = summary.file
        if not summary.skipped:
            self._worked.update(summary.timings)

    @contextmanager
    def fitting(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.shared_fit = time.perf_counter() - started

    def stages(self) -> dict[str, float]:
        """Seconds by each stage's title, which sum to the time elapsed: images done side by side share theirs."""
        on_images = max(0.0, time.perf_counter() - self.started - self.shared_fit)
        worked = in_stage_order(self._worked)
        worked["startup"] = max(0.0, worked.get("startup", 0.0) - self.startup)
        scale = min(1.0, on_images / (sum(worked.values()) or 1))
        stages = {STAGES["startup"]: self.startup, "shared fit": self.shared_fit}
        for stage, seconds in worked.items():
            stages[STAGES[stage]] = stages.get(STAGES[stage], 0.0) + scale * seconds
        stages["records and tables"] = on_images - scale * sum(worked.values())
        return {title: seconds for title, seconds in stages.items() if seconds > 1e-6}
