"""GeoJSON as areas of an image: in longitude and latitude or its own system if it is placed, else in pixels."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.placement import Placement
from segment.base.planes import Doubles
from segment.io.annotations.areas import Areas, Outlines, filled
from segment.io.projections import LONGITUDE_LATITUDE, mapped, reprojected, unmapped

_FARTHEST = 1e15
_SUFFIXES = (".geojson", ".json")
_OTHER_VECTOR_SUFFIXES = (".shp", ".gpkg", ".kml", ".kmz")


def is_geojson(source: object) -> bool:
    """By a file's name; other vector files are taken in, to be refused with a remedy."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in _SUFFIXES + _OTHER_VECTOR_SUFFIXES
    return isinstance(source, Mapping) or hasattr(source, "__geo_interface__")


def read_geojson(source: Any, shape: tuple[int, int], placement: Placement, notices: list[str]) -> Areas:
    """An area for each feature, from a path or from GeoJSON's own dicts."""
    title = Path(source).name if isinstance(source, str | os.PathLike) else "the GeoJSON"
    document = _document(source, title)
    try:
        features = _features(document)
        names = _distinct([_name(feature) or str(place + 1) for place, feature in enumerate(features)])
        parts = [
            (owner, [ring for ring in part if len(ring)])
            for owner, found in enumerate(features)
            for part in _polygons(found)
        ]
        crs = _declared_crs(document)
    except (KeyError, TypeError, AttributeError, ValueError, IndexError, OverflowError, RecursionError):
        raise InvalidValue(f"{title} is not GeoJSON: expected features, each with a geometry") from None
    rings = [
        (place, _closed(ring, f"{names[owner]!r} in {title}"))
        for place, (owner, part) in enumerate(parts)
        for ring in part
    ]
    if not rings:
        raise InvalidValue(f"{title} has no polygon; points and lines hold no pixels")
    if bare := len(features) - len({owner for owner, _ in parts}):
        notices.append(
            f"{bare} of the {len(features)} features in {title} have no polygon, so they are empty"
        )
    points = np.concatenate([ring for _, ring in rings])
    pixels, reading = _in_pixels(points, crs, shape, placement, title)
    outlines = Outlines(
        pixels,
        np.arange(len(rings)).repeat([len(ring) for _, ring in rings]),
        np.array([place for place, _ in rings]),
        np.array([owner for owner, _ in parts]),
    )
    t = placement.transform
    areas = filled(names, outlines, shape, is_mirrored=t is not None and t[1] * t[5] < t[2] * t[4])
    corners = np.array([[0, 0], [0, shape[0]], [shape[1], 0], shape[::-1]], np.float64)
    return areas._replace(
        why_empty=f"{title} was read {reading}, and covers {_extent(points)}; "
        f"the image covers {_extent(mapped(corners, t) if t else corners)}"
    )


def _document(source: Any, title: str) -> Any:
    if not isinstance(source, str | os.PathLike):
        return getattr(source, "__geo_interface__", source)
    if Path(source).suffix.lower() not in _SUFFIXES:
        raise InvalidValue(f"cannot read {title}; save it as GeoJSON, as ogr2ogr out.geojson {title} does")
    try:
        return json.loads(Path(source).read_bytes())
    except OSError as error:
        raise InvalidValue(f"cannot read {title}: {str(error.strerror).lower()}") from error
    except (ValueError, RecursionError) as error:
        raise InvalidValue(f"{title} is not valid JSON in UTF-8: {error}") from error


def _features(document: Any) -> list[Any]:
    """QuPath may write a bare list of features; a lone feature or geometry is one."""
    if isinstance(document, list):
        return document
    return list(document["features"]) if document["type"] == "FeatureCollection" else [document]


def _name(feature: Any) -> str:
    properties = {key.lower(): value for key, value in (feature.get("properties") or {}).items()}
    kind = properties.get("classification")  # QuPath's
    kind = kind.get("name") or ": ".join(kind.get("names", ())) if isinstance(kind, Mapping) else kind
    for name in (properties.get("name"), properties.get("id"), kind, feature.get("id")):
        if name is not None and name != "":
            return str(int(name) if isinstance(name, float) and name.is_integer() else name)
    return ""


def _distinct(names: list[str]) -> list[str]:
    """A name's second use becomes "name (2)", and so on."""
    taken, uses, distinct = set(names), Counter[str](), []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name} ({uses[name]})" in taken:
            uses[name] += 1
        distinct.append(f"{name} ({uses[name]})" if uses[name] > 1 else name)
    return distinct


def _polygons(item: Any) -> Iterator[Any]:
    """The rings of each polygon in a feature or geometry."""
    if "geometry" in item:
        yield from _polygons(item["geometry"]) if item["geometry"] else ()
    elif item["type"] == "GeometryCollection":
        for member in item["geometries"]:
            yield from _polygons(member)
    elif item["type"] in ("Polygon", "MultiPolygon"):
        yield from [item["coordinates"]] if item["type"] == "Polygon" else item["coordinates"]


def _closed(ring: Any, title: str) -> Doubles:
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        points = np.array([point[:2] for point in (*ring, ring[0])], np.float64)
        if points.shape[1:] == (2,) and (abs(points) < _FARTHEST).all():
            return points
    raise InvalidValue(f"the feature {title} is not GeoJSON: each of its points must be two numbers, [x, y]")


def _declared_crs(document: Any) -> str | None:
    member = document.get("crs") if isinstance(document, Mapping) else None
    if not member:
        return None
    properties = member["properties"]
    return str(properties["name"]) if "name" in properties else f"EPSG:{properties['code']}"


def _in_pixels(
    points: Doubles, crs: str | None, shape: tuple[int, int], placement: Placement, title: str
) -> tuple[Doubles, str]:
    """The points in pixels, and in what they were taken to be."""
    transform = placement.transform
    if transform is None:
        return points, "in pixels, because the image has no map transform"
    own = unmapped(points, transform)
    is_on_image = (own.max(axis=0) > 0).all() and (own.min(axis=0) < shape[::-1]).all()
    fits_degrees = (abs(points) <= (360, 90)).all()
    # Some programs declare longitude and latitude whatever they write.
    if crs is not None and not fits_degrees and crs.endswith(("CRS84", ":4326")):
        crs = None
    if placement.crs is None or (crs is None and (is_on_image or not fits_degrees)):
        return own, "in the image's own system"
    try:
        moved = reprojected(points, crs or LONGITUDE_LATITUDE, placement.crs)
    except InvalidValue as error:
        raise InvalidValue(f"cannot place {title} on the image: {error}") from error
    return unmapped(moved, transform), f"in {crs or 'longitude and latitude'}"


def _extent(points: Doubles) -> str:
    (left, low), (right, high) = points.min(axis=0), points.max(axis=0)
    return f"x {left:.9g} to {right:.9g} and y {low:.9g} to {high:.9g}"
