"""The object of known area that sets the scale: the largest of a named class, or the one plain rectangle or disc."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.planes import Planes
from segment.measure.polygons import trace_polygons
from segment.measure.region_properties import moments, on_edge
from segment.measure.runs import Runs
from segment.measure.units import Scale, parsed_area

_LEAST_LEAD = 1.1  # A named reference that is not this many times the next object may be the wrong one.
# Smaller objects have no shape to speak of, or are grit: in pixels, and as a share of the image.
_LEAST_PIXELS, _LEAST_SHARE = 100, 1e-4
_LEAST_FILL = 0.5  # An outline that is mostly hole is a rim or a frame. Less is print or glare.
# The limits of a plain shape. Wider ones allow more perspective and wear, but let in leaves and seeds.
_RECTANGLE_GAP = 0.035  # The share of the enclosing quadrilateral that is empty.
_LEAST_SLANTED_PIXELS = 400  # In fewer, allowing for the stairs of slanting sides would pass any blob.
_RECTANGLE_SKEW = 0.26  # The cosine at a corner: 15 degrees from square.
_DISC_ROUGHNESS = 0.015  # The outline's deviation from an ellipse, over the radius.
_DISC_FLATTENING = 0.1  # A coin seen 25 degrees from above is this much narrower than long.
# Round seeds and colonies come in crowds, so a shape is no marker if _CROWD objects are like it. Alike means
# within this ratio of its area, and within these multiples of the limits of a rectangle or of a disc.
_CROWD, _SIMILAR_AREA, _SIMILAR_SHAPE = 4, 2.0, (1.5, 3.0)
_ADVICE = "give it a class of its own, and name that with reference (--reference CLASS)"


class _Shape(NamedTuple):
    runs: Runs
    label: int
    area: float
    misfits: tuple[float, float]  # as a rectangle and as a disc; up to 1 is plain


def largest_of(objects: Runs, name: str, notices: list[str]) -> Runs:
    """The map of the largest object alone."""
    areas = objects.areas()
    if not len(areas):
        raise InvalidValue(f"there is no object of {name} to serve as the reference for reference_area")
    if np.count_nonzero(areas * _LEAST_LEAD > areas.max()) > 1:
        notices.append("another object is nearly as large as the reference: check which one was taken")
    return _alone(objects, int(areas.argmax()))


def plain_marker(layers: Iterable[Runs]) -> Runs:
    """The map of the one object that is plainly a rectangle or a disc, and is not one of a crowd."""
    shapes: dict[bytes, _Shape] = {}  # By outline, because overlapping kinds may hold the same object.
    least = 0.0
    for layer in layers:
        least = max(_LEAST_PIXELS, _LEAST_SHARE * layer.shape[0] * layer.shape[1])
        runs = layer.kept(layer.areas() >= least / _SIMILAR_AREA)
        for polygon, pixels in zip(trace_polygons(runs), runs.areas(), strict=True):
            outline = polygon.exterior.astype(np.float32)
            if pixels >= _LEAST_FILL * (area := _area_within(outline)):
                misfits = _rectangle_misfit(outline, area), _disc_misfit(outline)
                shapes[outline.tobytes()] = _Shape(runs, polygon.id, area, misfits)
    areas = np.array([shape.area for shape in shapes.values()])
    is_like = np.array([shape.misfits for shape in shapes.values()]).reshape(-1, 2) <= _SIMILAR_SHAPE

    def is_marker(shape: _Shape) -> bool:
        if min(shape.misfits) > 1 or shape.area < least:
            return False
        peers = areas[is_like[:, np.argmin(shape.misfits)]] / shape.area
        return bool(np.count_nonzero((peers > 1 / _SIMILAR_AREA) & (peers < _SIMILAR_AREA)) < _CROWD)

    markers = list(filter(is_marker, shapes.values()))
    if len(markers) == 1:
        return _alone(markers[0].runs, markers[0].label)
    found = (
        f"{len(markers)} objects are rectangles or discs"
        if markers
        else "no object stands out as a rectangle or a disc"
    )
    raise InvalidValue(f"cannot tell which object has the reference_area: {found}; {_ADVICE}")


def scale_from(reference: Runs, known_area: str, notices: list[str]) -> Scale:
    """Holes count towards the reference's area, since print and glare take nothing from a card or a coin."""
    if on_edge(moments(reference)[1], reference.shape)[0]:
        notices.append("the reference touches the image's edge: if it is cut off, every size is too large")
    (area, unit), (polygon,) = parsed_area(known_area), trace_polygons(reference)
    return Scale.square((area / _area_within(polygon.exterior.astype(np.float32))) ** 0.5, unit)


def without(objects: Runs, reference: Runs) -> Runs:
    """The objects, less any that is mostly the reference."""
    starts, owners, inside = objects.overlaid(reference)
    lengths = np.diff(starts, append=objects.starts[-1])
    shared = np.bincount(owners + 1, lengths * (inside >= 0), objects.label_count + 1)[1:]
    return objects.kept(2 * shared <= objects.areas())


def _alone(objects: Runs, label: int) -> Runs:
    return objects.kept(np.arange(objects.label_count) == label)


def _area_within(outline: Planes) -> float:
    import cv2

    return float(cv2.contourArea(outline))


def _rectangle_misfit(outline: Planes, area: float) -> float:
    """Any quadrilateral with nearly square corners will do, because perspective makes one of a rectangle."""
    import cv2

    corners = cv2.approxPolyN(cv2.convexHull(outline), 4).reshape(-1, 2).astype(np.float32)
    sides = corners - np.roll(corners, 1, axis=0)
    lengths = np.linalg.norm(sides, axis=1)
    skew = abs((sides * np.roll(sides, 1, axis=0)).sum(axis=1) / (lengths * np.roll(lengths, 1))).max()
    stairs = lengths.sum() / 2 if area >= _LEAST_SLANTED_PIXELS else 0  # They stick out by half a pixel.
    gap = 1 - (area + stairs) / _area_within(corners)
    return float(max(gap / _RECTANGLE_GAP, skew / _RECTANGLE_SKEW))


def _disc_misfit(outline: Planes) -> float:
    """Against the ellipse that has the outline's second moments."""
    import cv2

    sums = cv2.moments(outline)
    spread = np.array([[sums["mu20"], sums["mu11"]], [sums["mu11"], sums["mu02"]]]) / sums["m00"]
    variances, axes = np.linalg.eigh(spread)
    radii, centre = 2 * np.sqrt(variances), np.array([sums["m10"], sums["m01"]]) / sums["m00"]
    deviations = np.linalg.norm((outline - centre) @ axes / radii, axis=1) - 1
    roughness = np.sqrt(np.mean(deviations**2)) - 0.5 / radii[0]  # Half a pixel is due to the stairs.
    return float(max(roughness / _DISC_ROUGHNESS, (1 - radii[0] / radii[1]) / _DISC_FLATTENING))
