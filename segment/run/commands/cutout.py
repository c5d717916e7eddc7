"""The job of ``segment cutout`` for one file."""

from dataclasses import replace

from segment.cutout.layers import cutout_layers
from segment.reports.outputs import OUTPUTS, MapOutput
from segment.reports.summary import Summary
from segment.run.jobs import Job
from segment.run.runner import segment_source
from segment.run.saving import ImageSaver
from segment.run.sources.marked import MarkedImage
from segment.run.task import Task
from segment.run.writers import Destination

_OUTPUTS = {
    "cutouts": MapOutput("cutouts/{name}.{id}", cutout_layers),
    "masks": replace(OUTPUTS["masks"], path="cutouts/{name}.{id}.mask"),
}


class CutoutJob(Job):
    command = "cutout"

    def produce(self, task: Task, destination: Destination | None) -> Summary:
        saver = ImageSaver(MarkedImage(task), _OUTPUTS, destination)
        segment_source(saver.source, None, saver)
        return saver.summary
