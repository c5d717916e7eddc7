"""Zones: areas that the user lays over an image, and how much of each class lies in each."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.placement import Placement
from segment.base.planes import Bytes
from segment.base.settings import STREAM_PIXELS
from segment.base.workers import Workers, row_spans
from segment.io.annotations.areas import Areas
from segment.io.annotations.ids import Ids, ids_of, read_ids
from segment.io.annotations.polygon_areas import areas_of
from segment.io.annotations.vectors import is_vector, read_vectors
from segment.io.annotations.zone_names import zone_names
from segment.io.images import open_tiled
from segment.measure.runs import Places, encoded
from segment.measure.units import Scale
from segment_kernels.classify import UNSURE
from segment_kernels.shapes import count_in_spans

Table = dict[str, NDArray[Any]]
_GRID = re.compile(r"\s*(\d{1,9})\s*[x\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", re.IGNORECASE)
_FIRST_COLUMNS = ("file", "frame", "seconds")  # which the CSV files put before the table's own


class Zones:
    """``table`` has a row for each zone and class: zone, class_id, name, pixels, area, unit and share.

    Then come the features' own ``properties``; one whose name a column has already gets ``zone_`` before it.
    A share is of the zone's counted pixels, and NaN if it has none. ``names`` are the zones' names, in order.
    """

    def __init__(
        self,
        areas: Areas,
        counts: Places,
        classes: Sequence[str],
        scale: Scale,
        excluded: Collection[int] = (),
        object_counts: Table | None = None,  # further columns, with a value for each zone
    ) -> None:
        if not counts.any():
            raise InvalidValue(
                "no zone holds a pixel that counts: all are transparent, masked, ignored or no data"
            )
        ids, names = [*range(len(classes)), UNSURE], [*classes, "unsure"]
        if not counts[:, -1].any():
            ids, names, counts = ids[:-1], names[:-1], counts[:, :-1]
        included = np.where(np.isin(ids, list(excluded)), np.nan, counts)
        with np.errstate(invalid="ignore"):
            shares = included / np.nansum(included, axis=1, keepdims=True)
        self.names, self.areas, self.empty = areas.names, areas, int((~counts.any(axis=1)).sum())
        self.table: Table = {
            "zone": np.repeat(np.array(areas.names), len(ids)),
            "class_id": np.tile(ids, len(counts)),
            "name": np.tile(names, len(counts)),
            "pixels": counts.ravel(),
            "area": counts.ravel() * scale.pixel_area,
            "unit": np.full(counts.size, scale.unit),
            "share": shares.ravel(),
        }
        per_zone = object_counts or {}
        self.properties = _property_columns(areas.properties, {*_FIRST_COLUMNS, *self.table, *per_zone})
        self.table |= {name: column.repeat(len(ids)) for name, column in (per_zone | self.properties).items()}

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Zones: {len(self):,}, of which {self.empty:,} are empty>"


def _property_columns(properties: Sequence[Mapping[str, Any]], taken: set[str]) -> Table:
    """A value for each zone. One that is missing is NaN among fractions, and otherwise None."""
    keys, columns = dict.fromkeys(key for own in properties for key in own), Table()
    for key in keys:
        name, values = key, [own.get(key) for own in properties]
        while name in taken or name in columns or (name != key and name in keys):
            name = f"zone_{name}"
        kinds = set(map(type, values))
        has_fractions = float in kinds and kinds <= {float, int, type(None)}
        columns[name] = np.array(
            values, float if has_fractions else None if kinds in ({int}, {bool}) else object
        )
    return columns


def count_classes(areas: Areas, labels: Bytes, top: int, left: int, classes: int, workers: Workers) -> Places:
    """(zones, classes + 1): the pixels of each class, then the unsure ones, in a window of the labels."""
    spans, labels = areas.within(top, left, *labels.shape), np.ascontiguousarray(labels)
    counts = np.zeros((workers.threads, len(areas.names), classes + 1), np.int64)
    shares = list(zip(np.array_split(spans, workers.threads), counts, strict=True))
    workers.map(lambda share: count_in_spans(labels, *share), shares)
    return np.asarray(counts.sum(axis=0))


def grid_of(source: object) -> tuple[int, int] | None:
    """The rows and columns of text such as "4x6"."""
    found = _GRID.fullmatch(source) if isinstance(source, str) else None
    if found and not (int(found[1]) and int(found[2])):
        raise InvalidValue(f"a grid of zones needs at least one row and one column, not {source}")
    return (int(found[1]), int(found[2])) if found else None


def read_zones(
    source: Any,
    zone_name: str | None,
    shape: tuple[int, int],
    placement: Placement,
    max_pixels: int,
    notices: list[str],
) -> Areas:
    """From a grid, vectors, or a picture or array of ids."""
    if is_vector(source):
        vectors = read_vectors(source, notices)
        return areas_of(vectors, shape, placement, notices)._replace(
            names=zone_names(vectors, zone_name, notices),
            properties=[feature.properties for feature in vectors.features],
        )
    if zone_name is not None:
        notices.append("zone_name has no effect on a grid or a picture of zones, which have no properties")
    if grid := grid_of(source):
        return _grid(*grid, shape)
    is_file = isinstance(source, str | os.PathLike)
    if is_file and (tiled := open_tiled(source, bands=True, min_pixels=STREAM_PIXELS)):
        with tiled:
            _check_shape(tiled.shape, shape)
            if ids_of(tiled.read(tiled.windows[0])).stored.shape[2] == 1:
                return _of_ids((*window[:2], ids_of(tiled.read(window))) for window in tiled.windows)
    ids = read_ids(source, max_pixels)
    _check_shape(ids.stored.shape[:2], shape)
    return _of_ids([(0, 0, ids)])


def _check_shape(found: tuple[int, ...], shape: tuple[int, int]) -> None:
    if found != shape:
        raise InvalidValue(
            f"the picture of zones has shape {found}, but the image has {shape} (height, width)"
        )


def _grid(rows: int, columns: int, shape: tuple[int, int]) -> Areas:
    if rows > shape[0] or columns > shape[1]:
        raise InvalidValue(
            f"a grid of {rows}x{columns} zones is finer than the image's {shape} (height, width)"
        )
    tops, lefts = (
        np.arange(parts + 1) * side // parts for parts, side in zip((rows, columns), shape, strict=True)
    )
    owners = np.arange(rows).repeat(np.diff(tops))[:, None] * columns + np.arange(columns)
    spans = np.broadcast_arrays(owners, np.arange(shape[0])[:, None], lefts[:-1], lefts[1:])
    names = [f"r{row + 1}c{column + 1}" for row in range(rows) for column in range(columns)]
    return Areas.of(names, *map(np.ravel, spans))


def _of_ids(windows: Iterable[tuple[int, int, Ids]]) -> Areas:
    """0, black and transparent are no zone. A zone's name is its id, or its colour."""
    found = []
    for top, left, ids in windows:
        values, given = ids.values, ids.given
        for rows in row_spans(values.shape):
            band = values[rows] if given is None else np.where(given[rows], values[rows], 0)
            band = np.nan_to_num(band, posinf=0, neginf=0) if band.dtype.kind == "f" else band
            with np.errstate(invalid="ignore"):  # Only the starts are used, so ids need not fit in 32 bits.
                starts = encoded(band)[0]
            (y, x), numbers = np.divmod(starts, band.shape[1]), band.take(starts)
            if (numbers != np.rint(numbers)).any():
                raise InvalidValue("the picture of zones has fractions; each zone needs a whole number")
            if (largest := np.abs(numbers.astype(float)).max()) >= 2.0**63:
                raise InvalidValue(
                    f"the picture of zones has a value of size {largest:.3g}, which is no id; set no data to 0"
                )
            spans = numbers, y + top + rows.start, x + left, x + left + np.diff(starts, append=band.size)
            found.append(np.array(spans, np.int64)[:, numbers != 0])
    numbers, *columns = np.hstack(found)
    distinct, owners = np.unique(numbers, return_inverse=True)
    names = list(map(("#{:06x}" if ids.are_colors else "{}").format, distinct.tolist()))
    return Areas.of(names, owners, *columns)._replace(why_empty="the picture of zones is 0 everywhere")
