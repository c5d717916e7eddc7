"""Regions as the content of files. Vector coordinates are pixel corners: x to the right, y downwards."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from segment.base.placement import NOWHERE, Placement
from segment.io.encoding import plain_png
from segment.io.placed_maps import placed_tiff

if TYPE_CHECKING:
    from segment.regions.finding import Regions


def fits_png(found: "Regions") -> bool:
    return len(found.regions) <= np.iinfo(np.uint16).max


def is_placed(found: "Regions") -> bool:
    return found.pixels.placement.is_georeferenced


def _ids(found: "Regions") -> NDArray[Any]:
    """In the smallest type that holds them. Uncounted pixels, -1, wrap round to its largest value."""
    return found.labels.astype(np.min_scalar_type(len(found.regions)))


def ids_png(found: "Regions") -> bytes:
    return plain_png(_ids(found))


def ids_npy(found: "Regions") -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, found.labels)
    return buffer.getvalue()


def ids_tiff(found: "Regions") -> bytes:
    ids = _ids(found)
    return placed_tiff(ids, found.pixels.placement, nodata=np.iinfo(ids.dtype).max)


def colors_tiff(found: "Regions") -> bytes:
    return placed_tiff(found.render(), found.pixels.placement, counted=found.labels >= 0)


def table_rows(found: "Regions") -> Iterator[Sequence[Any]]:
    yield "id", "area", "color", "centroid_x", "centroid_y", "left", "top", "right", "bottom"
    for region in found.regions:
        centroid = (round(value, 3) for value in region.centroid)
        yield region.id, region.area, region.color, *centroid, *region.box


def svg(found: "Regions") -> bytes:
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
    return "\n".join([opening, *paths, "</svg>\n"]).encode()


def _path_data(ring: NDArray[np.int32]) -> str:
    steps = np.diff(ring[:-1], axis=0).tolist()
    return f"M{ring[0, 0]} {ring[0, 1]}{''.join(f'h{x}' if x else f'v{y}' for x, y in steps)}z"


def geojson(found: "Regions", placement: Placement = NOWHERE) -> bytes:
    """A collection of one polygon feature for each region, with its measures as properties."""
    from segment.measure.features import feature_collection

    return b"".join(feature_collection(iter(found.polygons()), map(asdict, found.regions), placement))
