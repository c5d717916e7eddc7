"""Objects: the connected pieces of one class or of several together, each with a row of measures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Bytes
from segment.base.settings import Measuring
from segment.base.workers import Workers, row_spans
from segment.color.pixels import Pixels
from segment.io.annotations.areas import Areas
from segment.measure.conditions import meeting_all, misspelt_notices
from segment.measure.hidden import cut_by, hidden_pixels
from segment.measure.intensities import Intensities, WindowSums, window_sums
from segment.measure.kinds import ObjectKind, kind_of
from segment.measure.polygons import Polygon, trace_polygons
from segment.measure.reference import largest_of, plain_marker, scale_from, without
from segment.measure.region_properties import typical_area
from segment.measure.runs import NO_LINKS, Ints, Places, Runs, connected, encoded
from segment.measure.splitting import split_at_corners_too, split_touching
from segment.measure.traits import traits
from segment.measure.units import Scale
from segment.measure.zone_counts import zone_column
from segment.measure.zones import Table

Band = tuple[Places, Ints]
# A second pass over the image: visit(work, gather) calls gather(work(top, left, pixels, workers)) for each window.
Visit = Callable[[Callable[[int, int, Pixels, Workers], Any], Callable[[Any], None]], None]
_DUST = 0.01  # An object under this share of the typical area is reported as dust.


def class_bands(
    labels: Bytes, top: int, left: int, width: int, classes: list[int], workers: Workers
) -> list[Band]:
    """The runs of those classes in a window of an image of that width; other pixels get -1."""
    kept = np.full(256, -1, np.int32)
    kept[classes] = classes

    def encode(rows: slice) -> Band:
        starts, values = encoded(labels[rows])
        values, (y, x) = kept[values], np.divmod(starts, labels.shape[1])
        begins = (x == 0) | (np.diff(values, prepend=-1) != 0)
        return ((y + top + rows.start) * width + x + left)[begins], values[begins]

    return workers.map(encode, row_spans(labels.shape))


class Objects:
    """``table`` has a row for each object, as a dict of columns; ``labels`` says where each one lies.

    The columns are id, of, pixels, area, length, width, perimeter, unit, x, y, color, on_edge, share_NAME for each
    class, diameter, circularity, solidity, angle, lab_l, lab_a, lab_b, mean_0 and on for each channel, and zone if
    there are zones. Ids run from 0 in reading order, one kind of object after another.
    """

    def __init__(
        self,
        layers: dict[ObjectKind, Runs],
        table: Table,
        is_kept: NDArray[np.bool_],
        scale: Scale,
        reference: Runs | None,
        threads: int,
    ) -> None:
        """Only the rows that ``is_kept`` marks become these objects."""
        self._found, self._threads = (layers, table, is_kept), threads
        self.layers, self.table, self.scale, self.reference = layers, table, scale, reference
        if not is_kept.all():
            self.layers = {
                kind: runs.kept(is_kept[table["of"] == kind.name]) for kind, runs in layers.items()
            }
            self.table = {name: column[is_kept] for name, column in table.items()}
            self.table["id"] = np.arange(len(self))

    def __len__(self) -> int:
        return len(self.table["id"])

    def __repr__(self) -> str:
        kinds = ", ".join(f"{runs.label_count:,} of {kind.name}" for kind, runs in self.layers.items())
        return f"<Objects: {kinds}>"

    @cached_property
    def rejected(self) -> "Objects":
        """Those that failed ``where``, with ids of their own."""
        layers, table, is_kept = self._found
        return Objects(layers, table, ~is_kept, self.scale, self.reference, self._threads)

    @cached_property
    def labels(self) -> Ints:
        """(H, W) int32: each pixel's object, and -1 outside every one."""
        (runs,) = self.layers.values()  # only commands ask for several kinds, which may overlap
        return runs.painted(Workers(self._threads))

    def polygons(self) -> list[Polygon]:
        """Each object's exterior and holes, in id order, along the sides of its pixels."""
        return list(self.each_polygon())

    def each_polygon(self) -> Iterator[Polygon]:
        first_id = 0
        for runs in self.layers.values():
            yield from trace_polygons(runs, first_id)
            first_id += runs.label_count


def find_objects(
    classes: Runs,
    kinds: Sequence[ObjectKind],
    names: Sequence[str],
    measuring: Measuring,
    scale: Scale,
    zones: Areas | None,
    visit: Visit,
    workers: Workers,
    notices: list[str],
) -> Objects:
    """From the map of the classes. ``visit`` gives the pixels."""
    layers = {kind: _pieces(classes, kind, measuring) for kind in kinds}
    reference = None
    if measuring.reference_area is not None:
        if measuring.reference is None:
            reference = plain_marker(layers.values())
        else:
            marker = kind_of(measuring.reference, names)
            # Only a class that is measured can have other objects touching the marker, to be split from it.
            pieces = layers.get(marker) or _pieces(classes, marker, replace(measuring, split=False))
            reference = largest_of(pieces, marker.name, notices)
        scale = scale_from(reference, measuring.reference_area, notices)
        layers = {kind: without(runs, reference) for kind, runs in layers.items()}
    intensities, hidden = _second_pass(list(layers.values()), visit)
    if reference and hidden and cut_by(hidden, reference)[0]:
        notices.append("the reference touches the mask's edge: if it is cut off, every size is too large")
    tables = [
        traits(kind, runs, sums, classes, hidden, names, scale, workers)
        for (kind, runs), sums in zip(layers.items(), intensities, strict=True)
    ]
    table = {"id": np.arange(sum(runs.label_count for runs in layers.values()))}
    for name in list(tables[0]):  # a column at a time, so that no second copy of the whole is held
        table[name] = np.concatenate([some.pop(name) for some in tables])
    if zones is not None:
        table |= zone_column(zones, table)
    objects = Objects(layers, table, meeting_all(measuring.where, table), scale, reference, workers.threads)
    named = {"of": [kind.name for kind in kinds], "zone": zones.names if zones else ()}
    notices.extend(misspelt_notices(measuring.where, named))
    for kind in () if measuring.min_size else kinds:
        notices.extend(_dust_notices(objects.table["pixels"][objects.table["of"] == kind.name], kind.name))
    return objects


def runs_of_bands(bands: list[Band], shape: tuple[int, int], label_count: int) -> Runs:
    """The map from the ``class_bands`` of all an image's windows, which this empties."""
    starts, values = (np.concatenate(column) for column in zip(*bands, strict=True))
    bands.clear()
    if (starts[1:] < starts[:-1]).any():  # windows side by side
        order = np.argsort(starts, kind="stable")
        starts, values = starts[order], values[order]
    return Runs(shape, np.append(starts, shape[0] * shape[1]), values, NO_LINKS, label_count)


def _pieces(classes: Runs, kind: ObjectKind, measuring: Measuring) -> Runs:
    members = classes.relabelled(np.isin(range(classes.label_count), kind.classes).astype(np.int32) - 1, 1)
    objects = connected([(members.starts[:-1], members.labels)], classes.shape)._replace(links=NO_LINKS)
    if measuring.connectivity == 8:
        objects = objects.grouped(objects.at(objects.corner_contacts()), 1)
    if measuring.min_size > 1:
        objects = objects.kept(objects.areas() >= measuring.min_size)
    if not measuring.split:
        return objects
    split = split_at_corners_too if measuring.connectivity == 8 else split_touching
    return split(objects, measuring.min_size)


def _second_pass(layers: list[Runs], visit: Visit) -> tuple[list[Intensities], Runs | None]:
    """Each layer's sums over its pixels, and the map of the ``hidden_pixels`` if there are any."""
    totals, shape, bands = [Intensities(runs.label_count) for runs in layers], layers[0].shape, list[Band]()

    def add_up(top: int, left: int, pixels: Pixels, workers: Workers) -> tuple[list[WindowSums], list[Band]]:
        sums = [window_sums(runs.cropped(top, left, *pixels.shape), pixels, workers) for runs in layers]
        # A window with nothing hidden has a run for each row, which its first column shows.
        hidden = hidden_pixels(pixels) if pixels.has_uncounted else np.zeros((pixels.shape[0], 1), np.bool_)
        return sums, class_bands(hidden.view(np.uint8), top, left, shape[1], [1], workers)

    def gather(found: tuple[list[WindowSums], list[Band]]) -> None:
        for total, sums in zip(totals, found[0], strict=True):
            total.add(sums)
        bands.extend(found[1])

    visit(add_up, gather)
    hidden = runs_of_bands(bands, shape, 2)
    return totals, hidden if hidden.labels.max() > 0 else None


def _dust_notices(pixels: Places, kind: str) -> Iterator[str]:
    if len(sizes := np.sort(pixels)):
        least = int(np.ceil(_DUST * typical_area(sizes)))
        if dust := int(np.searchsorted(sizes, least)):
            yield f"{dust:,} of {len(sizes):,} objects of {kind} look like dust; min_size {least} drops them"
