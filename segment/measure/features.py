"""Polygons as GeoJSON, in pixels or placed on the globe."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.placement import NOWHERE, Placement
from segment.io.projections import LONGITUDE_LATITUDE, mapped, reprojected
from segment.measure.polygons import Polygon

_FEATURES_AT_ONCE = 4096
_DECIMALS = 10  # of a degree: a hundredth of a millimetre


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
                "properties": next(properties),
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


def _placed(rings: list[Any], placement: Placement) -> Iterator[list[Any]]:
    if (t := placement.transform) is None:
        return (ring.tolist() for ring in rings)
    points = mapped(np.concatenate(rings), t)
    if placement.crs is not None:
        with suppress(InvalidValue):  # a local system
            points = reprojected(points, placement.crs, LONGITUDE_LATITUDE)
    step = -1 if t[1] * t[5] < t[2] * t[4] else 1  # a mirror would turn the exteriors clockwise
    ends = np.cumsum([len(ring) for ring in rings])
    return (ring[::step].tolist() for ring in np.split(points.round(_DECIMALS), ends[:-1]))
