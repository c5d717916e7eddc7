"""The files beside an image, and the tags in it, that place it or mask it. Finding them imports nothing."""

import os
import re
from pathlib import Path

GDAL_DRIVERS = {"TIFF": "GTiff", "JPEG": "JPEG", "PNG": "PNG", "BMP": "BMP", "GIF": "GIF", "WebP": "WEBP"}
# Pixel scale, tie points, transformation, the three GeoKey tags, and rational polynomial coefficients.
GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
NODATA_TAG = 42113  # GDAL's own


def sidecars_of(path: str | os.PathLike[str]) -> list[str]:
    """The sidecars that exist, by the names under which GDAL looks for them. A shapefile's other files count."""
    name = os.fspath(path)
    stem, suffix = os.path.splitext(name)  # noqa: PTH122  (a Path costs more than all the look-ups)
    suffix = suffix.lower()
    endings = [(name, ".msk"), (stem, ".wld")]
    if len(suffix) > 2:
        endings += [(stem, f".{suffix[1]}{suffix[-1]}w"), (stem, f"{suffix}w")]
    if suffix in (".tif", ".tiff"):
        endings += [(stem, ".tab"), (stem, ".rpb"), (stem, "_rpc.txt")]
    elif suffix == ".shp":
        endings = [(stem, end) for end in (".shx", ".dbf", ".prj", ".cpg")]
    elif suffix == ".gpkg":
        endings = [(name, "-wal")]  # edits stay here while a GIS has the file open
    names = [f"{name}.aux.xml", *(start + form for start, end in endings for form in (end, end.upper()))]
    return [found for found in names if os.access(found, os.F_OK)]


def changes_pixels(sidecar: str) -> bool:
    """Whether it does more than place the image. A GIS that only shows an image may leave statistics beside it."""
    if sidecar.endswith(".aux.xml"):
        return bool(re.search(rb"(?i)<(NoDataValue|ColorInterp)", Path(sidecar).read_bytes()))
    return sidecar.lower().endswith(".msk")
