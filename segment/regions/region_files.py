"""Regions as the text of vector files. Coordinates are pixel corners: x to the right, y downwards."""

from dataclasses import asdict

import numpy as np

from segment.base.placement import NOWHERE, Placement
from segment.measure.features import feature_collection
from segment.measure.runs import Ints
from segment.regions.finding import Regions


def svg_text(found: Regions) -> str:
    """One path for each region, filled with its mean colour."""
    height, width = found.labels.shape
    paths = [
        f'<path id="region-{region.id}" fill="{region.color}" '
        f'd="{"".join(map(_path_data, [polygon.exterior, *polygon.holes]))}"/>'
        for region, polygon in zip(found.regions, found.polygons(), strict=True)
    ]
    # Without crisp edges, viewers show hairlines between neighbours.
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" fill-rule="evenodd" shape-rendering="crispEdges">'
    )
    return "\n".join([opening, *paths, "</svg>\n"])


def _path_data(ring: Ints) -> str:
    steps = np.diff(ring[:-1], axis=0).tolist()
    return f"M{ring[0, 0]} {ring[0, 1]}{''.join(f'h{x}' if x else f'v{y}' for x, y in steps)}z"


def geojson_bytes(found: Regions, placement: Placement = NOWHERE) -> bytes:
    """A collection of one polygon feature for each region, with its measures as properties."""
    return b"".join(feature_collection(iter(found.polygons()), map(asdict, found.regions), placement))
