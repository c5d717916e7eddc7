"""What ``segment run`` adds for objects, zones and units. The code that measures is loaded only if it is needed."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from segment.base.errors import InvalidValue
from segment.base.placement import NOWHERE, Placement
from segment.base.request import Request
from segment.base.settings import Measuring
from segment.model.color_model import ColorModel
from segment.reports.summary import Summary
from segment.run.inputs import absolute
from segment.run.jobs import Task

if TYPE_CHECKING:
    from segment.measure.measurer import Measurer, Measures


def checked_measuring(request: Request, model: ColorModel | None) -> Request:
    """Refuse once what would fail for every file. A file of zones gets its absolute path, for the workers."""
    measuring = request.measuring
    if not measuring.is_asked and measuring.reference_area is None and measuring.reference is None:
        return request
    from segment.measure.measurer import check_units, kinds_read
    from segment.measure.zones import grid_of

    check_units(measuring)
    if model is not None:
        kinds_read(measuring, model.names)
    zones = getattr(measuring.zones, "__geo_interface__", measuring.zones)
    if isinstance(zones, str | os.PathLike) and not grid_of(zones):
        if not os.path.exists(zones):  # noqa: PTH110  (Path.exists raises on a name that is too long)
            raise InvalidValue(f"zones is a file, a folder or a grid such as 4x6, and there is no {zones}")
        zones = absolute(zones)
    return replace(request, measuring=replace(measuring, zones=zones))


def measured_kinds(kinds: tuple[str, ...], measuring: Measuring) -> tuple[str, ...]:
    """The kinds of file, with the tables of what is measured and without the pictures of what is not."""
    for subject, table, others in (
        (measuring.objects, "object_table", ("objects", "polygons")),
        (measuring.zones, "zone_table", ("zones",)),
    ):
        kinds = tuple(kind for kind in kinds if kind not in others) if subject is None else (*kinds, table)
    return kinds


def survey_for(
    task: Task, request: Request, model: ColorModel, shape: tuple[int, int], placement: Placement
) -> "Measurer | None":
    if not request.measuring.is_asked and placement == NOWHERE:
        return None
    from segment.measure.measurer import Measurer

    measuring = replace(request.measuring, zones=task.image.companion("zones", request.measuring.zones))
    with task.journal.timed("measuring"):
        return Measurer(
            measuring, model.names, shape, placement, request.reading.max_pixels, task.journal.notices
        )


def add_measures(summary: Summary, measures: "Measures") -> None:
    from segment.reports.measure_files import figures_of

    summary.measures = figures_of(measures)
    for row in summary.classes if "unit" in summary.measures else ():
        row |= {
            "area": float(f"{row['pixels'] * measures.scale.pixel_area:.9g}"),
            "unit": measures.scale.unit,
        }
