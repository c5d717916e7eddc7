"""One photograph as the run will measure it, and what the page shows of that."""

from math import floor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.planes import Bytes
from segment.color.outlines import borders
from segment.measure.conditions import parsed_conditions
from segment.measure.objects import Objects
from segment.measure.polygons import trace_polygons
from segment.measure.runs import Runs
from segment.measure.zones import Table
from segment.model.segmentation import Segmentation
from segment.paint.photograph import ScreenWindow
from segment.reports.measure_files import add_measures
from segment.reports.summary import excluded_ids, summary_of
from segment.reports.tables import array_table
from segment.reports.text import printable
from segment.run.scheduling import reason
from segment.run.task import Task
from segment.run.writers import measurer_for

# The values in a plane of outlines, which overlays.js colours. 0 is clear.
_RIM, _REJECTED, _MARKER, _FIRST_KIND = 1, 2, 3, 4
# The points that a click tries, within a square from -1 to 1, the nearest first.
_REACH = np.array(sorted(np.ndindex(7, 7), key=lambda at: np.hypot(at[0] - 3, at[1] - 3))) / 3 - 1


class Measured:
    """If only the measuring fails, as it does without its marker, the classes can still be shown."""

    def __init__(self, task: Task, result: Segmentation, exclude: list[str]) -> None:
        model, pixels, request = result.model, result.posterior.pixels, task.request
        self.labels, self.measures, self.error = result.labels, None, None
        self._where, self._notices = request.measuring.where, task.journal.notices
        totals = result.counts, result.unfamiliar_pixels
        self._summary = summary_of(task.image.name, pixels.shape, result, *totals, request.labelling, exclude)
        try:
            if measurer := measurer_for(task, model, pixels.shape, pixels.placement):
                excluded = excluded_ids(model, exclude)
                self.measures = measurer.of_whole(result.labels, pixels, task.workers, excluded)
                add_measures(self._summary, self.measures)
        except SegmentError as error:
            self.error = printable(reason(error))

    def figures(self) -> dict[str, Any]:
        if self.error:
            return {"error": self.error}
        notices = list(map(printable, dict.fromkeys(self._summary.notices + self._notices)))
        return {"classes": self._summary.classes, "notices": notices, **self._summary.measures}

    def outlines(self, window: ScreenWindow) -> Bytes:
        """Each object has a line of its kind along the inside of its border, and a dark rim round that."""
        plane = np.zeros((window.rows, window.columns), np.uint8)
        if self.measures is None or (objects := self.measures.objects) is None:
            return plane
        layers = [(_REJECTED, runs) for runs in objects.rejected.layers.values()]
        layers += enumerate(objects.layers.values(), _FIRST_KIND)
        layers += [(_MARKER, objects.reference)] if objects.reference else []
        for value, runs in layers:
            if runs.label_count:
                ids = runs.cropped(window.y, window.x, window.height, window.width).sampled(plane.shape)
                border = borders(ids)
                plane[borders(border) & ~border & (ids < 0) & (plane == 0)] = _RIM
                plane[border] = min(value, 255)
        return plane

    def at(self, x: float, y: float, reach: float) -> dict[str, Any]:
        """The rows of the objects and zones at a point. If no object is there, the nearest within reach serves."""
        if self.measures is None:
            return {"objects": [], "zones": []}
        (height, width), objects, zones = self.labels.shape, self.measures.objects, self.measures.zones
        points = np.floor((x, y) + reach * _REACH).astype(np.int64)
        points = points[((points >= 0) & (points < (width, height))).all(axis=1)]
        found = [] if objects is None else self._objects_at(objects, points[:, 1] * width + points[:, 0])
        owners = [] if zones is None else zones.areas.within(floor(y), floor(x), 1, 1)[:, 0].tolist()
        rows = [
            _rows(zones.table, zones.table["zone"] == zones.names[owner]) for owner in set(owners) if zones
        ]
        return {"objects": found, "zones": rows}

    def _objects_at(self, objects: Objects, places: NDArray[np.int64]) -> list[dict[str, Any]]:
        hits = [
            (some, kind.name, runs, runs.at(places))
            for some in (objects, objects.rejected)
            for kind, runs in some.layers.items()
        ]
        nearest = min((int(np.argmax(ids >= 0)) for *_, ids in hits if (ids >= 0).any()), default=None)
        found = [
            self._described(some, kind, runs, int(ids[nearest]))
            for some, kind, runs, ids in hits
            if nearest is not None and ids[nearest] >= 0
        ]
        return sorted(found, key=lambda each: dict(each["row"])["pixels"])  # a lesion before its leaf

    def _described(self, objects: Objects, kind: str, runs: Runs, label: int) -> dict[str, Any]:
        place = np.flatnonzero(objects.table["of"] == kind)[[label]]
        (polygon,) = trace_polygons(runs.kept(np.arange(runs.label_count) == label))
        return {
            "row": _rows(objects.table, place)[0],
            "fails": [
                "".join(each) for each in parsed_conditions(self._where) if not each.met(objects.table)[place]
            ],
            "rings": [ring.tolist() for ring in (polygon.exterior, *polygon.holes)],
        }


def _rows(table: Table, wanted: NDArray[Any]) -> list[list[tuple[str, Any]]]:
    """Each as pairs of column and cell, in the order and with the rounding of the CSV file."""
    columns, batches = array_table({name: column[wanted] for name, column in table.items()})
    return [list(zip(columns, row, strict=True)) for rows in batches for row in rows]
