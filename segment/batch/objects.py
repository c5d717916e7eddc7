"""The jobs of ``segment regions`` and ``segment cutout`` for one file."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from segment.batch.inputs import Input
from segment.batch.jobs import Job
from segment.batch.outputs import Outputs
from segment.batch.scheduling import Watcher
from segment.color.sources import load_pixels
from segment.context import Context, timed
from segment.cutout import cut_out_pixels
from segment.regions import Regions, regions_of
from segment.reports.encoding import jpeg, plain_png
from segment.reports.layers import class_mask
from segment.reports.region_files import geojson_text, svg_text
from segment.reports.summary import Summary, summary_of
from segment.reports.tables import table_bytes
from segment.workers import Workers


@dataclass(frozen=True)
class RegionsJob(Job):
    command = "regions"

    def produce(
        self, image: Input, context: Context, outputs: Outputs | None, watcher: Watcher | None
    ) -> Summary:
        assert outputs is not None
        found = regions_of(load_pixels(image.path, context), context)
        count = len(found.regions)
        makers: dict[str, Callable[[], bytes]] = {
            "outlines.jpg": lambda: jpeg(found.outlines()),
            "mean.png": lambda: plain_png(found.render()),
            "png": lambda: _label_png(found, count),
            "csv": lambda: table_bytes(_region_table(found)),
            "svg": lambda: svg_text(found).encode(),
            "geojson": lambda: geojson_text(found).encode(),
        }
        if count > np.iinfo(np.uint16).max:
            del makers["png"]
            makers["npy"] = lambda: _npy(found)
        files = {f"regions/{image.name}.{suffix}": make for suffix, make in makers.items()}
        with timed(context.timings, "write"):
            outputs.claim(list(files))
            context.workers.map(lambda path: outputs.write(path, files[path]()), list(files))
        height, width = found.labels.shape
        details = {"regions": count, "files": list(files)}
        return Summary(
            image.name,
            width=width,
            height=height,
            timings=context.timings,
            notices=context.notices,
            details=details,
        )


def _label_png(found: Regions, count: int) -> bytes:
    """Uncounted pixels, -1, wrap round to the largest value."""
    return plain_png(found.labels.astype(np.uint8 if count <= np.iinfo(np.uint8).max else np.uint16))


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


@dataclass(frozen=True)
class CutoutJob(Job):
    command = "cutout"

    def produce(
        self, image: Input, context: Context, outputs: Outputs | None, watcher: Watcher | None
    ) -> Summary:
        import cv2

        assert outputs is not None
        pixels = load_pixels(image.path, context)
        result = cut_out_pixels(pixels, context)
        stems = [f"cutouts/{image.name}.{label}" for label in range(len(result.model.names))]

        def write(label: int) -> None:
            (alpha,) = result.evidence.grey_maps([label], Workers(1))
            # What is cut away must not linger under alpha 0, where an editor would reveal it.
            layer = cv2.cvtColor(cv2.bitwise_and(photo, photo, mask=alpha), cv2.COLOR_RGB2RGBA)
            layer[..., 3] = alpha
            outputs.write(f"{stems[label]}.png", plain_png(layer))
            outputs.write(f"{stems[label]}.mask.png", plain_png(class_mask(result.labels, label)))

        with timed(context.timings, "write"):
            outputs.claim([f"{stem}{suffix}" for stem in stems for suffix in (".png", ".mask.png")])
            photo = pixels.rgb(context.workers)
            context.workers.map(write, range(len(stems)))
        return summary_of(
            image.name, pixels.shape, result.model, result.counts, result.unfamiliar_pixels, context
        )
