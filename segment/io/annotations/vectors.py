"""The one reader of vectors: GeoJSON, shapefiles and GeoPackages, with their system and their properties."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.planes import Doubles
from segment.io.formats import VECTOR_SUFFIXES

_FARTHEST = 1e15  # No real coordinate is larger, and a double would no longer hold its fraction.
_GEOJSON_SUFFIXES = (".geojson", ".json")
_UNREAD_SUFFIXES = (".kml", ".kmz", ".fgb", ".gml", ".zip")


class Feature(NamedTuple):
    id: Any
    properties: dict[str, Any]  # each is a number, a bool, text or None
    polygons: list[list[Doubles]]  # each is its closed rings, (N, 2)


class Vectors(NamedTuple):
    title: str  # what messages call them
    features: list[Feature]
    crs: str | None  # a code or WKT, if the source declares its system


def is_vector(source: object) -> bool:
    """A file is known by its name. Those of formats that are not read are taken in, to be refused with a remedy."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in (*VECTOR_SUFFIXES, *_GEOJSON_SUFFIXES, *_UNREAD_SUFFIXES)
    return isinstance(source, Mapping)


def read_vectors(source: Any, notices: list[str]) -> Vectors:
    """From a path, or from GeoJSON's own dicts."""
    title = "the GeoJSON" if isinstance(source, Mapping) else Path(source).name
    document = source if isinstance(source, Mapping) else _document(Path(source), notices)
    try:
        features = [
            Feature(
                _plain(found.get("id")),
                {str(key): _plain(value, key) for key, value in (found.get("properties") or {}).items()},
                [
                    [_closed(ring, f"feature {number} of {title}") for ring in rings if len(ring)]
                    for rings in _polygons(found)
                ],
            )
            for number, found in enumerate(_features(document), 1)
        ]
        return Vectors(title, features, _declared_crs(document))
    except InvalidValue:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, IndexError, OverflowError, RecursionError):
        raise InvalidValue(f"{title} is not GeoJSON: expected features, each with a geometry") from None


def _document(path: Path, notices: list[str]) -> Any:
    suffix = path.suffix.lower()
    if suffix in _UNREAD_SUFFIXES:
        raise InvalidValue(f"cannot read {path.name}; save it as GeoJSON, as ogr2ogr out.geojson FILE does")
    try:
        if suffix in _GEOJSON_SUFFIXES:
            return json.loads(path.read_bytes())
        from segment.io.annotations.gis_files import read_gis_file

        return read_gis_file(path, notices)
    except OSError as error:
        raise InvalidValue(f"cannot read {path.name}: {str(error.strerror).lower()}") from error
    except InvalidValue:
        raise
    except (ValueError, RecursionError) as error:
        raise InvalidValue(f"{path.name} is not valid JSON in UTF-8: {error}") from error


def _features(document: Any) -> list[Any]:
    """QuPath may write a bare list of features; a lone feature or geometry is one."""
    if isinstance(document, list):
        return document
    return list(document["features"]) if document["type"] == "FeatureCollection" else [document]


def _plain(value: Any, key: str = "") -> Any:
    """A value as a table's cell can hold it. Lists and objects become JSON, and QuPath's class its name."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if key == "classification" and isinstance(value, Mapping):
        return value.get("name") or ": ".join(value.get("names", ()))
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    if value is None or value != value:  # NaN is how tables say that a value is missing
        return None
    return value if isinstance(value, int | float) else str(value)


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
    raise InvalidValue(f"{title} is not GeoJSON: each of its points must be two numbers, [x, y]")


def _declared_crs(document: Any) -> str | None:
    member = document.get("crs") if isinstance(document, Mapping) else None
    if not member:
        return None
    properties = member["properties"]
    return str(properties["name"]) if "name" in properties else f"EPSG:{properties['code']}"
