"""Vectors as areas of an image: by their system if the image is placed, and otherwise as pixels."""

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.placement import Placement
from segment.base.planes import Doubles
from segment.io.annotations.areas import Areas, Outlines, filled
from segment.io.annotations.vectors import Vectors
from segment.io.projections import (
    LONGITUDE_LATITUDE,
    is_in_degrees,
    is_mirrored,
    off_map,
    on_map,
    reprojected,
)


def areas_of(vectors: Vectors, shape: tuple[int, int], placement: Placement, notices: list[str]) -> Areas:
    """An area for each feature, named by its number from 1."""
    title, features = vectors.title, vectors.features
    parts = [(owner, rings) for owner, feature in enumerate(features) for rings in feature.polygons if rings]
    if not parts:
        raise InvalidValue(f"{title} has no polygon; points and lines hold no pixels")
    if bare := len(features) - len({owner for owner, _ in parts}):
        notices.append(
            f"{bare} of the {len(features)} features in {title} have no polygon, so they are empty"
        )
    rings = [ring for _, part in parts for ring in part]
    points = np.concatenate(rings)
    try:
        pixels, reading = _in_pixels(points, vectors.crs, shape, placement)
    except InvalidValue as error:
        raise InvalidValue(f"cannot place {title} on the image: {error}") from error
    outlines = Outlines(
        pixels,
        np.arange(len(rings)).repeat([len(ring) for ring in rings]),
        np.arange(len(parts)).repeat([len(part) for _, part in parts]),
        np.array([owner for owner, _ in parts]),
    )
    names = [str(place + 1) for place in range(len(features))]
    corners = np.array([[0, 0], [0, shape[0]], [shape[1], 0], shape[::-1]], np.float64)
    return filled(names, outlines, shape, is_mirrored(placement))._replace(
        why_empty=f"{title} was read {reading}, and covers {_extent(points)}; "
        f"the image covers {_extent(on_map(corners, placement))}"
    )


def _in_pixels(
    points: Doubles, crs: str | None, shape: tuple[int, int], placement: Placement
) -> tuple[Doubles, str]:
    """The points in pixels, and in what they were taken to be."""
    fits_degrees = (abs(points) <= (360, 90)).all()
    # Some programs declare longitude and latitude whatever they write.
    if crs is not None and not fits_degrees and is_in_degrees(crs):
        crs = None
    if not placement.has_map:
        if placement.rpcs and (crs or fits_degrees):
            raise InvalidValue("RPCs need the ground's height; orthorectify it first, as gdalwarp -rpc does")
        if crs:
            raise InvalidValue(
                "it declares a map system, and the image has no place on a map; "
                "georeference the image or, if the coordinates are pixels, remove the system"
            )
        return points, "in pixels, because the image has no map transform"
    own = off_map(points, placement)
    is_on_image = (own.max(axis=0) > 0).all() and (own.min(axis=0) < shape[::-1]).all()
    if placement.crs is None or (crs is None and (is_on_image or not fits_degrees)):
        return own, "in the image's own system"
    moved = reprojected(points, crs or LONGITUDE_LATITUDE, placement.crs)
    return off_map(moved, placement), "in the system that it declares" if crs else "in longitude and latitude"


def _extent(points: Doubles) -> str:
    (left, low), (right, high) = points.min(axis=0), points.max(axis=0)
    return f"x {left:.9g} to {right:.9g} and y {low:.9g} to {high:.9g}"
