"""Polygons as GeoJSON, in pixels or placed on the globe."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.placement import NOWHERE, Placement
from segment.io.projections import LONGITUDE_LATITUDE, is_mirrored, on_map, reprojected
from segment.measure.polygons import Polygon

_FEATURES_AT_ONCE = 4096  # More would take memory, and fewer would set up the projection more often.
_DECIMALS = 10  # So many decimals of a degree are a hundredth of a millimetre.


def feature_collection(
    polygons: Iterator[Polygon], properties: Iterator[dict[str, Any]], placement: Placement = NOWHERE
) -> Iterator[bytes]:
    """In longitude and latitude if the placement leads there, else in its map's units, else in pixels."""
    yield b'{"type":"FeatureCollection","features":['
    comma = b""
    while batch := list(islice(polygons, _FEATURES_AT_ONCE)):
        rings = _placed([ring for found in batch for ring in (found.exterior, *found.holes)], placement)
        features = [
            {
                "type": "Feature",
                "id": polygon.id,
                "properties": _for_viewers(next(properties)),
                "geometry": {
                    "type": "Polygon",
                    "coordinates": [next(rings) for _ in range(1 + len(polygon.holes))],
                },
            }
            for polygon in batch
        ]
        yield comma + json.dumps(features, separators=(",", ":"))[1:-1].encode()
        comma = b","
    yield b"]}\n"


def _for_viewers(properties: dict[str, Any]) -> dict[str, Any]:
    """QuPath refuses a file whose ``color`` is text, and takes [red, green, blue]."""
    return properties | {"color": list(bytes.fromhex(properties["color"][1:]))}


def _placed(rings: list[Any], placement: Placement) -> Iterator[list[Any]]:
    points = np.concatenate(rings)
    try:
        points, step = on_map(points, placement), -1 if is_mirrored(placement) else 1
    except InvalidValue:  # too few control points
        placement, step = NOWHERE, 1
    if placement.has_map and placement.crs is not None:
        with suppress(InvalidValue):  # a local system
            points = reprojected(points, placement.crs, LONGITUDE_LATITUDE)
    ends = np.cumsum([len(ring) for ring in rings])
    return (ring[::step].tolist() for ring in np.split(points.round(_DECIMALS), ends[:-1]))
