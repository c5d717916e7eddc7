"""The job of ``segment regions`` for one file."""

from dataclasses import dataclass, replace

from segment.regions.finding import regions_of
from segment.reports.outputs import FileOutput, Finished, outputs_of
from segment.reports.summary import Summary
from segment.run.jobs import Job
from segment.run.saving import write_file
from segment.run.sources.source import WholeImage
from segment.run.task import Task
from segment.run.writers import Destination


@dataclass(frozen=True)
class RegionsJob(Job):
    command = "regions"

    def produce(self, task: Task, destination: Destination | None) -> Summary:
        assert destination is not None
        name, request, workers, journal = task.image.name, task.request, task.workers, task.journal
        found = regions_of(WholeImage(task).pixels(), request.merging, request.fitting.seed, workers, journal)
        height, width = found.labels.shape
        summary = Summary(name, width=width, height=height, timings=journal.timings, notices=journal.notices)
        image, rows = Finished(found, summary, workers), outputs_of(self.command).values()
        outputs = [output for output in rows if isinstance(output, FileOutput) and output.applies(found)]
        with journal.timed("write"):
            destination.claim([output.path.format(name=name) for output in outputs])
            written = workers.map(lambda output: write_file(output, image, destination), outputs)
        return replace(summary, details={"regions": len(found.regions), "files": list(filter(None, written))})
