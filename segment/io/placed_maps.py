"""Maps as GeoTIFF files that lie where their image does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.placement import Placement


def map_suffixes(placement: Placement) -> tuple[str, ...]:
    """A map in memory is a PNG, and a GeoTIFF as well if its image has a place."""
    return (".png", ".tif") if placement.is_georeferenced else (".png",)


def placed_tiff(
    values: NDArray[Any],
    placement: Placement,
    *,
    palette: NDArray[np.uint8] | None = None,
    nodata: int | None = None,
    counted: NDArray[np.bool_] | None = None,
) -> bytes:
    """A GeoTIFF of (H, W) values, or (H, W, 3 or 4) RGB or RGBA.

    A map with a value to spare names it as `nodata`; any other gets a mask band of the `counted` pixels.
    """
    import rasterio

    from segment.io.georeference import gdal_dataset

    bands = np.moveaxis(np.atleast_3d(values), 2, 0)
    count, height, width = bands.shape
    layout = {"count": count, "height": height, "width": width, "dtype": values.dtype, "nodata": nodata}
    storage = {"tiled": True, "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"}
    place = {
        "crs": placement.crs or rasterio.CRS(),
        "transform": placement.transform and rasterio.Affine.from_gdal(*placement.transform),
        "gcps": [rasterio.control.GroundControlPoint(*point) for point in placement.control_points],
        "rpcs": dict(placement.rpcs),
    }
    with rasterio.MemoryFile() as memory:
        with gdal_dataset(memory, driver="GTiff", **layout, **storage, **place) as dataset:
            if palette is not None:
                dataset.write_colormap(1, dict(enumerate(map(tuple, palette.tolist()))))
            dataset.write(bands)
            if nodata is None and counted is not None:
                dataset.write_mask(counted)
        return bytes(memory.read())
