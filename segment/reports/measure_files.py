"""An image's objects and zones as tables, pictures, outlines, and a few figures for its summary."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from segment.base.planes import Bytes, Doubles, counted_up
from segment.base.workers import Workers
from segment.color.outlines import distinct_palette, draw_outlines
from segment.color.pixels import Pixels, centres
from segment.io.annotations.areas import LEFT, OWNER, RIGHT, ROW
from segment.io.encoding import jpeg
from segment.measure.features import feature_collection
from segment.measure.measurer import Measures
from segment.measure.runs import Ints, Places
from segment.measure.zones import Zones
from segment.reports.summary import Summary
from segment.reports.tables import array_table
from segment.reports.text import printable

_SHORTEST_PICTURE, _LONGEST_PICTURE = 1600, 4096  # small images are enlarged, to make room for the numbers
_MOST_CAPTIONS = 20_000  # more would only hide each other
_ROOMY = 200  # objects of this many pixels in the picture get bold lines, which would cover smaller ones
_TEXT_HEIGHTS = 9, 48  # in pixels: the least that can be read, and the most
_LINE_COLORS = 1, 2, 3, 7, 8  # the brightest of the distinct colours, less the reference's white
_BINS_IN_TENFOLD = 24  # of the areas in the gallery's chart, which charts.js reads: each bin is a tenth wider
_MOST_ZONES_LISTED = 96  # in a summary: a well plate's
_REJECTED = np.array([60, 90, 255], np.uint8)  # a blue unlike those, which is drawn at half strength


def add_measures(summary: Summary, measures: Measures) -> None:
    summary.measures = _figures(measures)
    if measures.marker_pixels.any():
        _leave_out(summary.classes, measures.marker_pixels)
    for row in summary.classes if "unit" in summary.measures else ():
        row |= {
            "area": float(f"{row['pixels'] * measures.scale.pixel_area:.9g}"),
            "unit": measures.scale.unit,
        }


def _leave_out(classes: list[dict[str, Any]], pixels: Places) -> None:
    """Take the marker's pixels from the classes, whose areas it would otherwise add to."""
    for row, count in zip(classes, pixels.tolist(), strict=False):  # the unsure pixels may come last
        row["pixels"] -= count
    included = [row for row in classes if row["share"] is not None]
    total = sum(row["pixels"] for row in included)
    for row in included:
        row["share"] = row["pixels"] / total if total else None


def _figures(measures: Measures) -> dict[str, Any]:
    """What the terminal prints and the report keeps. Its size does not grow with the tables."""
    figures: dict[str, Any] = {}
    if measures.scale.unit != "px":
        figures |= {"unit": measures.scale.unit, "pixel_area": measures.scale.pixel_area}
    if (objects := measures.objects) is not None:
        figures["objects"] = []
        for kind, runs in objects.layers.items():
            own = objects.table["of"] == kind.name
            medians = {
                f"median_{name}": float(np.median(objects.table[name][own])) if runs.label_count else None
                for name in ("area", "length", "width")
            }
            area = float(objects.table["area"][own].sum())
            counts = {"count": runs.label_count, "rejected": objects.rejected.layers[kind].label_count}
            sizes = _size_histogram(objects.table["area"][own])
            figures["objects"].append({"of": kind.name, **counts, "area": area, **medians, "sizes": sizes})
    if measures.zones is not None:
        figures["zones"] = _zone_figures(measures.zones, [kind["of"] for kind in figures.get("objects", ())])
    return figures


def _size_histogram(areas: Doubles) -> list[int] | None:
    """The number of the first bin, then the counts. Bin 0 starts at an area of 1, so images' histograms add."""
    if not len(areas):
        return None
    bins = np.floor(_BINS_IN_TENFOLD * np.log10(areas)).astype(np.int64)
    return [int(bins.min()), *np.bincount(bins - bins.min()).tolist()]


def _zone_figures(zones: Zones, kinds: list[str]) -> dict[str, Any]:
    """Each class's least and greatest share in any zone, and the first zones' shares and counts."""
    shares, listed = zones.table["share"].reshape(len(zones), -1).round(5), slice(_MOST_ZONES_LISTED)
    known = (column[~np.isnan(column)] for column in shares.T)
    return {
        "count": len(zones),
        "empty": zones.empty,
        "ranges": [[float(own.min()), float(own.max())] if len(own) else [] for own in known],
        "names": list(zones.names[listed]),
        "shares": np.where(np.isnan(shares[listed]), np.array(None), shares[listed]).tolist(),
        "counts": [zones.table[f"count_{kind}"][:: shares.shape[1]][listed].tolist() for kind in kinds],
    }


def object_polygons(measures: Measures, pixels: Pixels, workers: Workers) -> Iterator[bytes]:
    objects = measures.objects
    assert objects is not None
    columns, batches = array_table(objects.table)
    properties = (dict(zip(columns, row, strict=True)) for rows in batches for row in rows)
    return feature_collection(objects.each_polygon(), properties, measures.placement)


def objects_picture(measures: Measures, pixels: Pixels, workers: Workers) -> bytes:
    """The photograph, which may be a reduced copy, with each object outlined and numbered.

    A reference is white, and rejected objects are faint.
    """
    objects, shape = measures.objects, measures.shape
    assert objects is not None
    photo, table = _photo(pixels, workers), objects.table
    size = photo.shape[0], photo.shape[1]
    if len(objects.rejected):
        lined = photo.copy()
        for runs in objects.rejected.layers.values():
            draw_outlines(lined, runs.sampled(size), np.tile(_REJECTED, (runs.label_count + 1, 1)), workers)
        photo = photo - (photo >> 1) + (lined >> 1)
    for runs in objects.layers.values():
        _draw_cased(photo, runs.sampled(size), _line_colors(runs.label_count), workers)
    if objects.reference is not None:
        marker, white = objects.reference.sampled(size), np.full((1, 3), 255, np.uint8)
        _draw_cased(draw_outlines(photo, marker, white, workers), marker, white, workers)
    _caption(photo, shape, table["id"], table["x"], table["y"], table["pixels"])
    return jpeg(photo)


def zones_picture(measures: Measures, pixels: Pixels, workers: Workers) -> bytes:
    """The photograph with each zone outlined and named. Where zones overlap, the later one shows."""
    zones, shape = measures.zones, measures.shape
    assert zones is not None
    photo, found = _photo(pixels, workers), zones.areas.spans
    owners, rows, lefts, rights = found.T
    areas = np.bincount(owners, rights - lefts, len(zones))
    x, y = (
        np.bincount(owners, (rights - lefts) * middles, len(zones))[areas > 0] / areas[areas > 0]
        for middles in ((lefts + rights - 1) / 2, rows.astype(np.float64))
    )
    labels, colors = _sampled(found, shape, photo.shape[:2]), _line_colors(len(zones))
    # Zones may fill the picture, so their black goes inside.
    draw_outlines(photo, labels, np.zeros_like(colors), workers, tint=False, weight=3)
    draw_outlines(photo, labels, colors, workers, tint=False, weight=2)
    _caption(photo, shape, np.array(zones.names)[areas > 0], x, y, areas[areas > 0])
    return jpeg(photo)


def _draw_cased(photo: Bytes, labels: Ints, colors: Bytes, workers: Workers) -> None:
    """A bright line inside each object and a black one outside, so that one shows on any ground."""
    is_roomy = np.count_nonzero(labels >= 0) >= _ROOMY * len(colors)
    draw_outlines(
        photo, labels + 1, np.insert(colors, 0, 0, axis=0), workers, False, weight=2 if is_roomy else 1
    )


def _sampled(found: Ints, shape: tuple[int, int], size: tuple[int, ...]) -> Ints:
    rows, columns = map(centres, shape, size)
    labels, firsts = np.full(size, -1, np.int32), np.searchsorted(found[:, ROW], [rows, rows + 1])
    for line, first, last in zip(labels, *firsts, strict=True):
        lefts, rights = np.searchsorted(columns, found[first:last, [LEFT, RIGHT]].T)
        line[counted_up(lefts, rights - lefts)] = found[first:last, OWNER].repeat(rights - lefts)
    return labels


def _line_colors(count: int) -> Bytes:
    return np.resize(distinct_palette(max(_LINE_COLORS) + 1).take(_LINE_COLORS, axis=0), (max(count, 1), 3))


def _photo(pixels: Pixels, workers: Workers) -> Bytes:
    side = max(pixels.shape)
    zoom = min(-(-_SHORTEST_PICTURE // side), _LONGEST_PICTURE / side)
    if zoom != 1:
        rows, columns = (centres(length, max(1, round(length * zoom))) for length in pixels.shape)
        pixels = pixels.take(rows[:, None], columns)
    return pixels.rgb(workers)


def _caption(photo: Bytes, shape: tuple[int, int], texts: Any, x: Doubles, y: Doubles, areas: Any) -> None:
    """White on black, about a third as high as the thing that it names."""
    import cv2

    zoom, font = max(photo.shape[:2]) / max(shape), cv2.FONT_HERSHEY_SIMPLEX
    heights = (zoom * np.sqrt(areas) / 3).clip(*_TEXT_HEIGHTS).astype(int)
    for place in np.argsort(-areas, kind="stable")[:_MOST_CAPTIONS]:
        text, scale = printable(str(texts[place])), cv2.getFontScaleFromHeight(font, int(heights[place]))
        (width, height), _ = cv2.getTextSize(text, font, scale, 1)
        left, bottom = round((x[place] + 0.5) * zoom - width / 2), round((y[place] + 0.5) * zoom + height / 2)
        for across, down, level in (-1, -1, 0), (-1, 1, 0), (1, -1, 0), (1, 1, 0), (0, 0, 255):
            cv2.putText(
                photo, text, (left + across, bottom + down), font, scale, (level,) * 3, 1, cv2.LINE_AA
            )
