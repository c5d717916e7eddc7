"""The job of ``segment regions`` for one file."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from segment.io.encoding import jpeg, plain_png
from segment.io.placed_maps import placed_tiff
from segment.regions.finding import Regions, regions_of
from segment.regions.region_files import geojson_bytes, svg_text
from segment.reports.summary import Summary
from segment.reports.tables import table_bytes
from segment.run.jobs import Job, Task


@dataclass(frozen=True)
class RegionsJob(Job):
    command = "regions"

    def produce(self, task: Task) -> Summary:
        image, workers, journal, outputs = task.image, task.workers, task.journal, task.outputs
        assert outputs is not None
        pixels = task.pixels(self.request.reading)
        found = regions_of(pixels, self.request.merging, self.request.fitting.seed, workers, journal)
        count, placement = len(found.regions), pixels.placement
        id_type = np.min_scalar_type(count)  # uncounted pixels, -1, wrap round to its largest value
        makers: dict[str, Callable[[], bytes]] = {
            "outlines.jpg": lambda: jpeg(found.outlines()),
            "mean.png": lambda: plain_png(found.render()),
            "png": lambda: plain_png(found.labels.astype(id_type)),
            "csv": lambda: table_bytes(_region_table(found)),
            "svg": lambda: svg_text(found).encode(),
            "geojson": lambda: geojson_bytes(found),
        }
        if count > np.iinfo(np.uint16).max:
            del makers["png"]
            makers["npy"] = lambda: _npy(found)
        if placement.is_georeferenced:
            makers["tif"] = lambda: placed_tiff(
                found.labels.astype(id_type), placement, nodata=np.iinfo(id_type).max
            )
            makers["mean.tif"] = lambda: placed_tiff(found.render(), placement, counted=found.labels >= 0)
        if placement.transform is not None:
            makers["placed.geojson"] = lambda: geojson_bytes(found, placement)
        files = {f"regions/{image.name}.{suffix}": make for suffix, make in makers.items()}
        with journal.timed("write"):
            outputs.claim(list(files))
            workers.map(
                lambda path: outputs.write_if_possible(path, files[path], journal.notices), list(files)
            )
        height, width = found.labels.shape
        details = {"regions": count, "files": [path for path in files if path in outputs.record.files]}
        return Summary(
            image.name,
            width=width,
            height=height,
            timings=journal.timings,
            notices=journal.notices,
            details=details,
        )


def _npy(found: Regions) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, found.labels)
    return buffer.getvalue()


def _region_table(found: Regions) -> Iterator[Sequence[Any]]:
    yield "id", "area", "color", "centroid_x", "centroid_y", "left", "top", "right", "bottom"
    for region in found.regions:
        yield (
            region.id,
            region.area,
            region.color,
            *(round(value, 3) for value in region.centroid),
            *region.box,
        )
