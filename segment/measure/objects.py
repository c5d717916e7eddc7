"""Objects: the connected pieces of one class or of several together, each with a row of measures."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from segment.base.class_names import ids_by_name
from segment.base.errors import InvalidValue
from segment.base.planes import Bytes, Doubles
from segment.base.settings import Measuring
from segment.base.workers import Workers, row_spans
from segment.color.pixels import Pixels
from segment.measure.polygons import Polygon, trace_polygons
from segment.measure.reference import largest_of, plain_marker, scale_from, without
from segment.measure.region_properties import hex_colors, moments, on_edge, run_colors
from segment.measure.runs import NO_LINKS, Ints, Places, Runs, connected, encoded
from segment.measure.sizes import lengths_and_widths, perimeters
from segment.measure.splitting import split_touching
from segment.measure.units import Scale
from segment.measure.zones import Table
from segment_kernels.shapes import PIXELS, X, Y

Band = tuple[Places, Ints]
# A second pass over the image: visit(work, gather) calls gather(work(top, left, pixels, workers)) for each window.
Visit = Callable[[Callable[[int, int, Pixels, Workers], Any], Callable[[Any], None]], None]
_DUST = 0.01  # An object under this share of the typical area is reported as dust.


class ObjectKind(NamedTuple):
    """The classes whose pixels together make one kind of object."""

    name: str
    classes: tuple[int, ...]


def kind_of(wanted: Any, names: Sequence[str]) -> ObjectKind:
    """From a class's id or name, from several with + between them, or from a list of them."""
    known = ids_by_name(names)
    labels = []
    for part in _parts(wanted, known):
        is_id = isinstance(part, int) and not isinstance(part, bool) and 0 <= part < len(names)
        if not is_id and not (isinstance(part, str) and part in known):
            raise InvalidValue(
                f"there is no class {part!r} to make objects of; the classes are {list(names)}"
            )
        labels.append(part if is_id else known[part])
    classes = tuple(dict.fromkeys(labels))
    return ObjectKind("+".join(names[label] for label in classes), classes)


def _parts(wanted: Any, known: Container[str]) -> list[Any]:
    wanted = wanted.tolist() if hasattr(wanted, "tolist") else wanted  # an array, or one value of it
    if isinstance(wanted, str):
        return [wanted] if wanted in known else [part.strip() for part in wanted.split("+")]
    items = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, bytes) else ()
    return [part for item in items for part in _parts(item, known)] or [wanted]


def class_bands(
    labels: Bytes, top: int, left: int, width: int, kinds: Sequence[ObjectKind], workers: Workers
) -> list[Band]:
    """The runs of the kinds' classes in a window of an image of that width; other pixels get -1."""
    kept, classes = np.full(256, -1, np.int32), [label for kind in kinds for label in kind.classes]
    kept[classes] = classes

    def encode(rows: slice) -> Band:
        starts, values = encoded(labels[rows])
        values, (y, x) = kept[values], np.divmod(starts, labels.shape[1])
        begins = (x == 0) | (np.diff(values, prepend=-1) != 0)
        return ((y + top + rows.start) * width + x + left)[begins], values[begins]

    return workers.map(encode, row_spans(labels.shape))


class Objects:
    """``table`` has a row for each object, as a dict of columns; ``labels`` says where each one lies.

    The columns are id, of, pixels, area, length, width, perimeter, unit, x, y, color, on_edge, and share_NAME
    for each class. Ids run from 0 in reading order, one kind of object after another.
    """

    def __init__(
        self, layers: dict[ObjectKind, Runs], table: Table, scale: Scale, reference: Runs | None, threads: int
    ) -> None:
        self.layers, self.table, self.scale, self.reference = layers, table, scale, reference
        self._threads = threads

    def __len__(self) -> int:
        return len(self.table["id"])

    def __repr__(self) -> str:
        kinds = ", ".join(f"{runs.label_count:,} of {kind.name}" for kind, runs in self.layers.items())
        return f"<Objects: {kinds}>"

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
    bands: list[Band],
    shape: tuple[int, int],
    kinds: Sequence[ObjectKind],
    names: Sequence[str],
    measuring: Measuring,
    scale: Scale,
    visit: Visit,
    workers: Workers,
    notices: list[str],
) -> Objects:
    """From the ``class_bands`` of all the image's windows, which this empties. ``visit`` gives the pixels' colours."""
    classes = _joined(bands, shape, len(names))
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
    tables = [
        _table(kind, runs, colors, classes, names, scale, workers)
        for (kind, runs), colors in zip(layers.items(), _colors(list(layers.values()), visit), strict=True)
    ]
    table = {name: np.concatenate([some[name] for some in tables]) for name in tables[0]}
    if not measuring.min_size:
        notices.extend(filter(None, map(_dust_notice, tables)))
    return Objects(layers, {"id": np.arange(len(table["of"]))} | table, scale, reference, workers.threads)


def _joined(bands: list[Band], shape: tuple[int, int], classes: int) -> Runs:
    starts, values = (np.concatenate(column) for column in zip(*bands, strict=True))
    bands.clear()
    if (starts[1:] < starts[:-1]).any():  # windows side by side
        order = np.argsort(starts, kind="stable")
        starts, values = starts[order], values[order]
    return Runs(shape, np.append(starts, shape[0] * shape[1]), values, NO_LINKS, classes)


def _pieces(classes: Runs, kind: ObjectKind, measuring: Measuring) -> Runs:
    members = classes.relabelled(np.isin(range(classes.label_count), kind.classes).astype(np.int32) - 1, 1)
    objects = connected([(members.starts[:-1], members.labels)], classes.shape)._replace(links=NO_LINKS)
    if measuring.min_size > 1:
        objects = objects.kept(objects.areas() >= measuring.min_size)
    return split_touching(objects, measuring.min_size) if measuring.split else objects


def _colors(layers: list[Runs], visit: Visit) -> list[Doubles]:
    """For each layer, its objects' sums (3, objects)."""
    totals = [np.zeros((3, runs.label_count)) for runs in layers]

    def add_up(top: int, left: int, pixels: Pixels, workers: Workers) -> list[tuple[Ints, Doubles]]:
        return [run_colors(runs.cropped(top, left, *pixels.shape), pixels, workers) for runs in layers]

    def gather(found: list[tuple[Ints, Doubles]]) -> None:
        for total, (labels, sums) in zip(totals, found, strict=True):
            for channel in range(3):
                np.add.at(total[channel], labels, sums[channel])

    visit(add_up, gather)
    return totals


def _table(
    kind: ObjectKind,
    objects: Runs,
    colors: Doubles,
    classes: Runs,
    names: Sequence[str],
    scale: Scale,
    workers: Workers,
) -> Table:
    sums, boxes = moments(objects)
    pixels = sums[:, PIXELS]
    jobs = partial(perimeters, objects, scale.steps), partial(lengths_and_widths, objects, sums, scale.steps)
    perimeter, (length, width) = workers.map(lambda job: job(), jobs)
    shares = np.zeros((len(names), len(pixels)))
    if len(kind.classes) == 1:
        shares[kind.classes[0]] = 1
    else:
        starts, owners, labels = objects.overlaid(classes)
        inside, lengths = owners >= 0, np.diff(starts, append=objects.starts[-1])
        places = labels[inside] * np.int64(len(pixels)) + owners[inside]
        shares = np.bincount(places, lengths[inside], shares.size).reshape(shares.shape) / pixels
    return {
        "of": np.full(len(pixels), kind.name),
        "pixels": pixels.astype(np.int64),
        "area": pixels * scale.pixel_area,
        "length": length,
        "width": width,
        "perimeter": perimeter,
        "unit": np.full(len(pixels), scale.unit),
        "x": sums[:, X] / pixels,
        "y": sums[:, Y] / pixels,
        "color": hex_colors(colors / pixels),
        "on_edge": on_edge(boxes, objects.shape),
        **{f"share_{name}": share for name, share in zip(names, shares, strict=True)},
    }


def _dust_notice(table: Table) -> str:
    sizes = np.sort(table["pixels"])
    if not len(sizes):
        return ""
    weights = np.cumsum(np.sqrt(sizes))
    least = int(np.ceil(_DUST * sizes[np.searchsorted(weights, weights[-1] / 2)]))
    if not (dust := int(np.searchsorted(sizes, least))):
        return ""
    return (
        f"{dust:,} of {len(sizes):,} objects of {table['of'][0]} look like dust; min_size {least} drops them"
    )
