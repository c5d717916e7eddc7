"""Points (N, 2) between pixels, map systems and the ground. GDAL is loaded only if a system is involved."""

import re
from typing import Any

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.placement import Placement, Transform
from segment.base.planes import Doubles

LONGITUDE_LATITUDE = "OGC:CRS84"
_EQUATOR_RADIUS, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669437999014  # WGS 84
# A code, such as EPSG:32633 or its URN or URL. GDAL would take other text for a file or an address to fetch.
# The first code of a compound system is its horizontal one.
_CODE = re.compile(r"[^\[]*?\b(EPSG|OGC|ESRI|IGNF)[:/]+(?!def)(?:[\d.]+[:/])?(\w+)", re.IGNORECASE)


def mapped(pixels: Doubles, t: Transform) -> Doubles:
    """Pixel coordinates (x, y) as map coordinates, by an affine transform in GDAL's order."""
    x, y = pixels.T
    return np.column_stack([t[0] + x * t[1] + y * t[2], t[3] + x * t[4] + y * t[5]])


def _unmapped(points: Doubles, t: Transform) -> Doubles:
    """The reverse of ``mapped``, rounded as GDAL rounds it, so that a point on a pixel's centre falls the same way."""
    if not (determinant := t[1] * t[5] - t[2] * t[4]):
        raise InvalidValue("the image's map transform gives its pixels no area")
    if t[2] == t[4] == 0:
        return mapped(points, (-t[0] / t[1], 1 / t[1], 0, -t[3] / t[5], 0, 1 / t[5]))
    adjugate = t[2] * t[3] - t[0] * t[5], t[5], -t[2], t[0] * t[4] - t[1] * t[3], -t[4], t[1]
    return mapped(points, tuple(np.multiply(adjugate, 1 / determinant)))


def on_map(pixels: Doubles, placement: Placement) -> Doubles:
    """Pixel coordinates in the image's own system; unchanged if it has none."""
    if placement.transform:
        return mapped(pixels, placement.transform)
    return _by_control_points(pixels, placement, to_map=True) if placement.control_points else pixels


def off_map(points: Doubles, placement: Placement) -> Doubles:
    """The reverse of ``on_map``, for an image that has a map."""
    if placement.transform:
        return _unmapped(points, placement.transform)
    return _by_control_points(points, placement, to_map=False)


def is_mirrored(placement: Placement) -> bool:
    """Whether the map's y runs upwards where the image's runs down, which turns rings the other way round."""
    origin, *ends = on_map(np.array([[0.0, 0], [1, 0], [0, 1]]), placement)
    return bool(np.linalg.det(np.subtract(ends, origin)) < 0)


def _by_control_points(points: Doubles, placement: Placement, to_map: bool) -> Doubles:
    """Through the polynomial that GDAL fits to them."""
    import rasterio

    x, y = points.T
    control = [rasterio.control.GroundControlPoint(*point) for point in placement.control_points]
    try:
        with rasterio.Env(), rasterio.transform.GCPTransformer(control) as fitted:
            moved = fitted.xy(y, x, offset="ul") if to_map else fitted.rowcol(x, y, op=float)[::-1]
            return np.column_stack(moved)
    except Exception as error:  # GDAL's own errors have no public class
        raise InvalidValue(f"the image's control points do not settle its place ({error})") from error


def _system(name: str) -> Any:
    from rasterio.crs import CRS

    code = _CODE.match(name)
    return CRS.from_user_input(f"{code[1].upper()}:{code[2]}") if code else CRS.from_wkt(name)


def is_in_degrees(crs: str) -> bool:
    import rasterio

    try:
        with rasterio.Env():
            return bool(_system(crs).is_geographic)
    except ValueError:  # rasterio's CRSError is one
        return False


def reprojected(points: Doubles, source: str, target: str) -> Doubles:
    """Each system is a code or WKT; x is east in both."""
    import rasterio.warp

    try:
        with rasterio.Env():
            x, y = rasterio.warp.transform(_system(source), _system(target), *points.T.tolist())
    except Exception as error:  # GDAL's own errors have no public class
        raise InvalidValue(f"its coordinates do not convert between the two systems ({error})") from error
    if not np.isfinite(moved := np.column_stack([x, y])).all():
        raise InvalidValue("some of its coordinates lie outside the other system")
    return moved


def metres_per_unit(crs: str) -> float | None:
    """None for degrees, and for a system without units."""
    import rasterio

    try:
        with rasterio.Env():
            system = _system(crs)
            name, factor = system.units_factor
    except ValueError:
        return None
    return None if system.is_geographic or name == "unknown" else float(factor)


def ground_steps(pixels: Doubles, t: Transform, crs: str) -> Doubles:
    """(N, 2, 2): at each of those pixels, its two sides as metres east and north."""
    nearby = (pixels[:, None] + np.array([[0, 0], [1, 0], [0, 1]])).reshape(-1, 2)
    angles = np.radians(reprojected(mapped(nearby, t), crs, LONGITUDE_LATITUDE)).reshape(-1, 3, 2)
    latitudes = angles[:, :1, 1]
    # A radian of longitude is N cos(latitude) long and one of latitude M, the ellipsoid's radii of curvature.
    w_squared = 1 - _ECCENTRICITY_SQUARED * np.sin(latitudes) ** 2
    radii = np.stack([np.cos(latitudes), (1 - _ECCENTRICITY_SQUARED) / w_squared], axis=2)
    steps = (angles[:, 1:] - angles[:, :1] + np.pi) % (2 * np.pi) - np.pi
    return np.asarray(steps * radii * _EQUATOR_RADIUS / np.sqrt(w_squared)[..., None])
