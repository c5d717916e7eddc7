"""A local raster's georeferencing, no-data and band roles, as GDAL reads them. Imports rasterio."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import MaskFlags
from rasterio.errors import NodataShadowWarning, NotGeoreferencedWarning
from rasterio.session import DummySession

from segment.base.errors import SegmentError
from segment.base.placement import Placement
from segment.io.formats import identify
from segment.io.orientation import TURNS, upright
from segment.io.refusals import ignoring
from segment.io.samples import Window
from segment.io.sidecars import GDAL_DRIVERS, sidecars_of

_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",  # listing the folder for each of its files takes quadratic time
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",  # matches no URL, so GDAL fetches nothing
    "GDAL_TIFF_INTERNAL_MASK": "YES",
}
_IDENTITY = (1, 0, 0, 0, 1, 0)

logging.getLogger("rasterio").addHandler(logging.NullHandler())


@contextmanager
def gdal_dataset(source: Path | rasterio.MemoryFile, **options: Any) -> Iterator[Any]:
    """A dataset for this thread alone. Closing it frees its share of GDAL's cache, whose size stays the user's."""
    with rasterio.Env(session=DummySession(), **_OPTIONS):
        with ignoring(NotGeoreferencedWarning):
            dataset = rasterio.open(source, **options) if isinstance(source, Path) else source.open(**options)
        with dataset:
            yield dataset


class Georeference:
    """A file, or the bytes of one, as GDAL sees it. Bands count from 0."""

    def __init__(self, source: Path | bytes, format_name: str, orientation: int) -> None:
        self._source = _checked_source(source.absolute()) if isinstance(source, Path) else source
        self._driver = GDAL_DRIVERS[format_name]
        with self._open() as dataset:
            if "OVERVIEW_FILE" in dataset.tags(ns="OVERVIEWS"):
                raise SegmentError(
                    "its metadata sends GDAL to another file (OVERVIEW_FILE); remove that item"
                )
            self.placement = _placement(dataset, orientation)
            self.shape: tuple[int, int] = dataset.shape
            self.dtype = np.dtype(dataset.dtypes[0])
            self.roles: list[str] = [role.name for role in dataset.colorinterp]
            flags = dataset.mask_flag_enums
            # Alpha is left to the caller, who treats it alike in every format.
            self._masked_bands = [
                band
                for band, found in enumerate(flags)
                if not {MaskFlags.all_valid, MaskFlags.alpha} & {*found} and self.roles[band] != "alpha"
            ]
            self.has_no_data_value = any(MaskFlags.nodata in found for found in flags)
            self._nodata = dataset.nodata if self.has_no_data_value else None

    @property
    def applied(self) -> tuple[str, ...]:
        if not self._masked_bands:
            return ()
        what = "pixels outside the mask band" if self._nodata is None else f"no-data value {self._nodata:g}"
        return (f"{what} not counted",)

    def has_data(self, window: Window) -> NDArray[np.bool_] | None:
        """Which pixels of the window have data, or None if the image has no mask. Thread-safe."""
        if not self._masked_bands:
            return None
        with self._open(pixels_only=True) as dataset:
            return self._has_data(dataset, window)

    def read(self, window: Window) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
        """The (height, width, bands) samples and which pixels have data, from one decoding. Thread-safe."""
        samples = np.empty((*window[2:], len(self.roles)), self.dtype)
        with self._open(pixels_only=True) as dataset:
            dataset.read(out=np.moveaxis(samples, 2, 0), window=_ranges(window))
            return samples, self._has_data(dataset, window) if self._masked_bands else None

    def _has_data(self, dataset: Any, window: Window) -> NDArray[np.bool_]:
        if not self.has_no_data_value:
            return np.asarray(dataset.read_masks(1, window=_ranges(window)) != 0)
        with ignoring(NodataShadowWarning) if "alpha" in self.roles else nullcontext():
            masks = dataset.read_masks([band + 1 for band in self._masked_bands], window=_ranges(window))
        # A no-data value that real colours hold, as pure red holds 0, must be in every band to mask a pixel.
        # One such as -9999 or 65535 masks it from any band.
        occurs_in_colors = self._nodata == 0 or self.dtype == np.uint8
        return np.asarray((masks.max(axis=0) if occurs_in_colors else masks.min(axis=0)) != 0)

    @contextmanager
    def _open(self, pixels_only: bool = False) -> Iterator[Any]:
        # Looking up the coordinate system is most of the cost of opening; the .aux.xml may hold no-data too.
        options = {"GEOREF_SOURCES": "PAM"} if pixels_only and self._driver == "GTiff" else {}
        with ExitStack() as stack:
            source = self._source
            opened = source if isinstance(source, Path) else stack.enter_context(rasterio.MemoryFile(source))
            yield stack.enter_context(gdal_dataset(opened, driver=self._driver, **options))


def _checked_source(path: Path) -> Path | bytes:
    """The path, or the file's bytes if the path is not valid UTF-8, which GDAL cannot open."""
    if re.search("[\ud800-\udfff]", str(path)):
        if sidecars_of(path):
            raise SegmentError(
                "its path is not valid UTF-8, so GDAL cannot read its sidecars; rename them all"
            )
        return path.read_bytes()
    # GDAL opens mask and overview sidecars with any driver, and a VRT could name any file or URL.
    for ending in (".msk", ".MSK", ".ovr", ".OVR"):
        if (sidecar := path.with_name(path.name + ending)).exists():
            with sidecar.open("rb") as file:
                if identify(file) != "TIFF":
                    raise SegmentError(f"{sidecar.name} beside it is not a TIFF; mend it, or move it away")
    return path


def _ranges(window: Window) -> tuple[tuple[int, int], tuple[int, int]]:
    top, left, height, width = window
    return (top, top + height), (left, left + width)


def _placement(dataset: Any, orientation: int) -> Placement:
    """GDAL places the pixels as they are stored, and our maps are upright."""
    to_stored = _upright_to_stored(dataset.shape, orientation)
    rpcs = () if orientation in TURNS else tuple(dataset.tags(ns="RPC").items())
    if tuple(dataset.transform)[:6] != _IDENTITY:
        (a, b, c), (d, e, f), _ = (np.reshape(tuple(dataset.transform), (3, 3)) @ to_stored).tolist()
        return Placement((c, a, b, f, d, e), dataset.crs.to_wkt() if dataset.crs else None, rpcs=rpcs)
    points, crs = dataset.gcps
    control = tuple(
        (*np.linalg.solve(to_stored, (at.col, at.row, 1))[1::-1].tolist(), at.x, at.y, at.z or 0.0)
        for at in points
    )
    return Placement(None, crs.to_wkt() if crs else None, None, control, rpcs)


def _upright_to_stored(shape: Sequence[int], orientation: int) -> NDArray[Any]:
    """The matrix that takes (column, row, 1) from the upright image to the stored one."""
    height, width = shape
    stored = np.array([[(0, 0, 1), (width, 0, 1)], [(0, height, 1), (width, height, 1)]])
    (origin, right), (below, _) = upright(stored, orientation)
    return np.column_stack([np.sign(right - origin), np.sign(below - origin), origin])
