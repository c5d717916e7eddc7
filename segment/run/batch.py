"""The one way in which a command goes over its files."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from segment.base.paths import absolute
from segment.base.settings import PathLike
from segment.model.color_model import ColorModel
from segment.reports.progress import Progress
from segment.reports.summary import Summary
from segment.run.folder.ledger import Ledger
from segment.run.inputs import find_inputs
from segment.run.jobs import Job, run_job
from segment.run.scheduling import Schedule


@dataclass
class BatchResult:
    """The totals of a run. Each image's rows are in the output folder's ``classes.csv``."""

    output: Path | None
    notices: list[str]  # about the run as a whole
    model: ColorModel | None = None  # the one that all the images shared, if they did
    finished: int = 0
    skipped: int = 0  # finished by an earlier run
    failures: dict[str, str] = field(default_factory=dict)  # the reason for each name
    megapixels: float = 0.0
    objects: Counter[str] = field(default_factory=Counter)  # of each kind, in finished and skipped images
    timings: Counter[str] = field(default_factory=Counter)  # seconds in each stage, summed over the images
    stages: dict[str, float] = field(default_factory=dict)  # seconds on the clock, which sum to the run's

    def add(self, summary: Summary) -> None:
        self.objects.update(summary.counts)
        if summary.error:
            self.failures[summary.file] = summary.error
        elif summary.skipped:
            self.skipped += 1
        else:
            self.finished += 1
            self.megapixels += summary.megapixels
            self.timings.update(summary.timings)


def run_command(
    job: Job,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None,
    schedule: Schedule,
    force: bool = False,
    on_image: Callable[[Summary], None] | None = None,
) -> BatchResult:
    """Do the job for each image. Without an ``output`` folder, nothing is written."""
    progress = Progress()
    images = find_inputs(inputs, job.request.guides.mask, zones=job.request.measuring.zones)
    ledger = None if output is None else Ledger(absolute(output), job.command)
    for notice in job.notices:
        schedule.watcher.notice(notice)
    with ExitStack() as stack:
        if ledger:
            stack.enter_context(ledger.held())
            ledger.follow_spellings([image.name for image in images])
            job = stack.enter_context(job.over_folder(images, ledger, schedule, force, progress))
        result = BatchResult(ledger.folder if ledger else None, list(job.notices), job.model)
        for summary in stack.enter_context(closing(run_job(job, images, ledger, schedule, force))):
            result.add(summary)
            progress.add(summary)
            if on_image:
                on_image(summary)
    result.stages = progress.stages()
    return result


def summaries_of(
    job: Job, inputs: Iterable[PathLike], output: PathLike | None, schedule: Schedule, force: bool = False
) -> list[Summary]:
    summaries: list[Summary] = []
    run_command(job, inputs, output, schedule, force, summaries.append)
    return summaries
