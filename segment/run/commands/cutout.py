"""The job of ``segment cutout`` for one file."""

from dataclasses import dataclass

import cv2
import numpy as np

from segment.base.planes import Bytes
from segment.base.workers import ONE_THREAD
from segment.cutout.cutting import cut_out_pixels
from segment.io.encoding import plain_png
from segment.io.placed_maps import map_suffixes, placed_tiff
from segment.reports.outputs import class_mask
from segment.reports.summary import Summary, summary_of
from segment.run.jobs import Job, Task


def cut_layer(photo: Bytes, alpha: Bytes) -> Bytes:
    """(H, W, 4). What is cut away must not linger under alpha 0, where an editor would reveal it."""
    layer = np.asarray(cv2.cvtColor(cv2.bitwise_and(photo, photo, mask=alpha), cv2.COLOR_RGB2RGBA), np.uint8)
    layer[..., 3] = alpha
    return layer


@dataclass(frozen=True)
class CutoutJob(Job):
    command = "cutout"

    def produce(self, task: Task) -> Summary:
        image, workers, journal, outputs = task.image, task.workers, task.journal, task.outputs
        assert outputs is not None
        pixels = task.pixels(self.request.reading)
        result = cut_out_pixels(pixels, self.request, workers, journal)
        stems = [f"cutouts/{image.name}.{label}" for label in range(len(result.model.names))]

        def write(label: int) -> None:
            alpha = result.posterior.grey_maps([label], ONE_THREAD)[0]()
            layer, mask = cut_layer(photo, alpha), class_mask(result.labels, label)
            outputs.write(f"{stems[label]}.png", plain_png(layer))
            outputs.write(f"{stems[label]}.mask.png", plain_png(mask))
            if (placement := pixels.placement).is_georeferenced:
                outputs.write(f"{stems[label]}.tif", placed_tiff(layer, placement))
                outputs.write(
                    f"{stems[label]}.mask.tif", placed_tiff(mask, placement, counted=pixels.counted())
                )

        with journal.timed("write"):
            suffixes = [kind + suffix for kind in ("", ".mask") for suffix in map_suffixes(pixels.placement)]
            outputs.claim([stem + suffix for stem in stems for suffix in suffixes])
            photo = pixels.rgb(workers)
            workers.map(write, range(len(stems)))
        return summary_of(
            image.name,
            pixels.shape,
            result,
            result.counts,
            result.unfamiliar_pixels,
            self.request.labelling,
        )
