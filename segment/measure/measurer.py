"""Everything that is measured in one image, gathered from its windows. An image in memory is a single window."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.placement import Placement
from segment.base.planes import Bytes
from segment.base.settings import Measuring
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.measure.conditions import check_conditions
from segment.measure.kinds import ObjectKind, kinds_read, object_kinds
from segment.measure.objects import Band, Objects, Visit, class_bands, find_objects, runs_of_bands
from segment.measure.region_properties import moments
from segment.measure.runs import Places, Runs
from segment.measure.units import Scale, parsed_area, parsed_pixel_size, scale_of
from segment.measure.zone_counts import count_columns
from segment.measure.zones import Zones, count_classes, read_zones


class Measures(NamedTuple):
    scale: Scale
    placement: Placement
    shape: tuple[int, int]
    objects: Objects | None
    zones: Zones | None
    marker_pixels: Places  # for each class, those of the reference that would pass for its objects'


class WindowMeasures(NamedTuple):
    bands: list[Band]
    counts: Places | int


def check_measuring(measuring: Measuring) -> None:
    check_conditions(measuring.where, measuring.zones is not None)
    if measuring.reference is not None and measuring.reference_area is None:
        raise InvalidValue("reference names the object of known area, so it needs reference_area")
    if measuring.pixel_size is not None:
        parsed_pixel_size(measuring.pixel_size)
    if measuring.reference_area is not None:
        parsed_area(measuring.reference_area)
        if measuring.pixel_size is not None:
            raise InvalidValue("pixel_size and reference_area both set the scale; give one of them")
        if measuring.objects is None:
            raise InvalidValue("reference_area is that of an object, so it needs objects")


def _classes_of(kinds: list[ObjectKind]) -> list[int]:
    return [label for kind in kinds for label in kind.classes]


class Measurer:
    def __init__(
        self,
        measuring: Measuring,
        names: Sequence[str],
        shape: tuple[int, int],
        placement: Placement,
        max_pixels: int,
        notices: list[str],
    ) -> None:
        check_measuring(measuring)
        self._measuring, self._names, self._shape, self._placement = measuring, names, shape, placement
        self._kinds, self._notices = object_kinds(measuring.objects, names), notices
        self._kinds_read = kinds_read(measuring, names)
        zones, name = measuring.zones, measuring.zone_name
        self._areas = (
            None if zones is None else read_zones(zones, name, shape, placement, max_pixels, notices)
        )
        if self._areas and not len(self._areas.spans):
            raise InvalidValue(f"no zone holds a pixel: {self._areas.why_empty}")
        self._bands: list[Band] = []
        self._counts = np.zeros((len(self._areas.names) if self._areas else 0, len(names) + 1), np.int64)

    def measure_window(self, top: int, left: int, labels: Bytes, workers: Workers) -> WindowMeasures:
        """What a window holds, for ``add``. Thread-safe."""
        areas, classes = self._areas, _classes_of(self._kinds_read)
        return WindowMeasures(
            class_bands(labels, top, left, self._shape[1], classes, workers) if classes else [],
            count_classes(areas, labels, top, left, len(self._names), workers) if areas else 0,
        )

    def add(self, window: WindowMeasures) -> None:
        self._bands += window.bands
        self._counts += window.counts

    def finish(self, visit: Visit, workers: Workers, excluded: Collection[int] = ()) -> Measures:
        measuring, names, shape, notices = self._measuring, self._names, self._shape, self._notices
        is_used = measuring.is_asked and measuring.reference_area is None
        scale = scale_of(measuring.pixel_size, self._placement, shape, notices if is_used else [])
        objects, zones, marker_pixels = None, None, np.zeros(len(names), np.int64)
        if self._kinds:
            classes = runs_of_bands(self._bands, shape, len(names))
            objects = find_objects(
                classes, self._kinds, names, measuring, scale, self._areas, visit, workers, notices
            )
            scale = objects.scale
            if objects.reference is not None:
                marker_pixels = self._leave_out(objects.reference, classes, workers)
        if self._areas:
            kinds = [kind.name for kind in self._kinds]
            counts = None if objects is None else count_columns(self._areas, objects.table, kinds)
            zones = Zones(self._areas, self._counts, names, scale, excluded, counts)
            if zones.empty:
                notices.append(f"{zones.empty:,} of the {len(zones):,} zones hold no counted pixel")
        return Measures(scale, self._placement, shape, objects, zones, marker_pixels)

    def _leave_out(self, reference: Runs, classes: Runs, workers: Workers) -> Places:
        """Take the marker's pixels of the measured classes out of the zones, and count them by class."""
        starts, inside, labels = reference.overlaid(classes)
        labels = np.where((inside >= 0) & np.isin(labels, _classes_of(self._kinds)), labels, np.int32(-1))
        marker = classes._replace(starts=np.append(starts, classes.starts[-1]), labels=labels)
        if self._areas:
            left, top, right, bottom = moments(reference)[1][0].tolist()
            window = marker.cropped(top, left, bottom - top, right - left).painted(workers).astype(np.uint8)
            self._counts -= count_classes(self._areas, window, top, left, len(self._names), workers)
        return marker.areas()

    def of_whole(
        self, labels: Bytes, pixels: Pixels, workers: Workers, excluded: Collection[int] = ()
    ) -> Measures:
        self.add(self.measure_window(0, 0, labels, workers))
        return self.finish(lambda work, gather: gather(work(0, 0, pixels, workers)), workers, excluded)
