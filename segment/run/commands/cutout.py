"""The job of ``segment cutout`` for one file."""

from dataclasses import dataclass

from segment.reports.outputs import outputs_of
from segment.reports.summary import Summary
from segment.run.jobs import Job
from segment.run.runner import segment_source
from segment.run.saving import ImageSaver
from segment.run.sources.marked import MarkedImage
from segment.run.task import Task
from segment.run.writers import Destination


@dataclass(frozen=True)
class CutoutJob(Job):
    command = "cutout"

    def produce(self, task: Task, destination: Destination | None) -> Summary:
        saver = ImageSaver(MarkedImage(task), outputs_of(self.command), destination)
        segment_source(saver.source, None, saver)
        return saver.summary
