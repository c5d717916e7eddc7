"""The job of ``segment regions`` for one file."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from segment.io.encoding import jpeg, plain_png
from segment.regions import region_files
from segment.regions.finding import Regions, regions_of
from segment.reports.outputs import FileContent
from segment.reports.summary import Summary
from segment.reports.tables import table_bytes
from segment.run.jobs import Job
from segment.run.saving import write_file
from segment.run.sources.source import WholeImage
from segment.run.task import Task
from segment.run.writers import Destination


class RegionsJob(Job):
    command = "regions"

    def produce(self, task: Task, destination: Destination | None) -> Summary:
        assert destination is not None
        name, request, workers, journal = task.image.name, task.request, task.workers, task.journal
        found = regions_of(WholeImage(task).pixels(), request.merging, request.fitting.seed, workers, journal)
        height, width = found.labels.shape
        summary = Summary(name, width=width, height=height, timings=journal.timings, notices=journal.notices)
        files = {
            f"regions/{name}.{suffix}": partial(make, found) for suffix, make in _files_of(found).items()
        }
        with journal.timed("write"):
            destination.claim(list(files))
            written = workers.map(
                lambda path: write_file(destination, path, files[path], summary), list(files)
            )
        return replace(summary, details={"regions": len(found.regions), "files": list(filter(None, written))})


def _files_of(found: Regions) -> dict[str, Callable[[Regions], FileContent]]:
    """What makes each file, by the end of its name."""
    placement, fits_png = found.pixels.placement, region_files.fits_png(found)
    files: dict[str, Callable[[Regions], FileContent]] = {
        "outlines.jpg": lambda regions: jpeg(regions.outlines()),
        "mean.png": lambda regions: plain_png(regions.render()),
        "png" if fits_png else "npy": region_files.ids_png if fits_png else region_files.ids_npy,
        "csv": lambda regions: table_bytes(region_files.table_rows(regions)),
        "svg": region_files.svg,
        "geojson": region_files.geojson,
    }
    if region_files.is_placed(found):
        files |= {"tif": region_files.ids_tiff, "mean.tif": region_files.colors_tiff}
    if placement.transform is not None:
        files["placed.geojson"] = lambda regions: region_files.geojson(regions, placement)
    return files
