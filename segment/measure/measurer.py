"""Everything that is measured in one image, gathered from its windows. An image in memory is a single window."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.placement import Placement
from segment.base.planes import Bytes
from segment.base.settings import Measuring
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.measure.objects import Band, ObjectKind, Objects, Visit, class_bands, find_objects, kind_of
from segment.measure.runs import Places
from segment.measure.units import Scale, parsed_area, parsed_pixel_size, scale_of
from segment.measure.zones import Zones, count_classes, read_zones


class Measures(NamedTuple):
    scale: Scale
    placement: Placement
    shape: tuple[int, int]
    objects: Objects | None
    zones: Zones | None


class WindowMeasures(NamedTuple):
    bands: list[Band]
    counts: Places | int


def object_kinds(objects: Any, names: Sequence[str]) -> list[ObjectKind]:
    """A list of classes is one kind, as in ``result.objects``; a list of lists has a kind in each."""
    is_nested = isinstance(objects, list | tuple) and any(isinstance(item, list | tuple) for item in objects)
    items = objects if is_nested else [] if objects is None else [objects]
    return list(dict.fromkeys(kind_of(item, names) for item in items))


def kinds_read(measuring: Measuring, names: Sequence[str]) -> list[ObjectKind]:
    """The kinds that are measured, and that of the reference."""
    marker = [] if measuring.reference is None else [kind_of(measuring.reference, names)]
    return object_kinds(measuring.objects, names) + marker


def check_units(measuring: Measuring) -> None:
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
        check_units(measuring)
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
        areas, kinds = self._areas, self._kinds_read
        return WindowMeasures(
            class_bands(labels, top, left, self._shape[1], kinds, workers) if kinds else [],
            count_classes(areas, labels, top, left, len(self._names), workers) if areas else 0,
        )

    def add(self, window: WindowMeasures) -> None:
        self._bands += window.bands
        self._counts += window.counts

    def finish(self, visit: Visit, workers: Workers, excluded: Collection[int] = ()) -> Measures:
        measuring, names, shape, notices = self._measuring, self._names, self._shape, self._notices
        is_used = measuring.is_asked and measuring.reference_area is None
        scale = scale_of(measuring.pixel_size, self._placement, shape, notices if is_used else [])
        objects = zones = None
        if self._kinds:
            objects = find_objects(
                self._bands, shape, self._kinds, names, measuring, scale, visit, workers, notices
            )
            scale = objects.scale
        if self._areas:
            zones = Zones(self._areas, self._counts, names, scale, excluded)
            if zones.empty:
                notices.append(f"{zones.empty:,} of the {len(zones):,} zones hold no counted pixel")
        return Measures(scale, self._placement, shape, objects, zones)

    def of_whole(
        self, labels: Bytes, pixels: Pixels, workers: Workers, excluded: Collection[int] = ()
    ) -> Measures:
        self.add(self.measure_window(0, 0, labels, workers))
        return self.finish(lambda work, gather: gather(work(0, 0, pixels, workers)), workers, excluded)
