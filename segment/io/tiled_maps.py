"""Writing the maps of a streamed image, a window at a time."""

import io
import itertools
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.placement import Placement
from segment.io.placed_maps import placed_tiff
from segment.io.refusals import naming_failures
from segment.io.samples import Window
from segment.io.sidecars import NODATA_TAG
from segment.io.tiff import geotiff_tags
from segment.io.tiles import TiledImage

# Offsets in a classic TIFF end at 4 GiB, and noise grows slightly under compression.
_CLASSIC_TIFF_BYTES = 3_500_000_000


def encode_tiles(array: NDArray[Any], like: TiledImage) -> list[bytes]:
    """Compress one window's (height, width) uint8 values, or the booleans of its mask band. Thread-safe."""
    rows, columns = like.tile_shape
    tiles = []
    for top, left in itertools.product(range(0, array.shape[0], rows), range(0, array.shape[1], columns)):
        part = array[top : top + rows, left : left + columns]
        tile = np.zeros(like.tile_shape, np.uint8)
        tile[: part.shape[0], : part.shape[1]] = part
        data = np.packbits(tile) if array.dtype == np.bool_ else tile
        tiles.append(bytes(imagecodecs.deflate_encode(data.tobytes(), level=1)))
    return tiles


class TiledWriter:
    """Writes an (H, W) uint8 map of `like` as a tiled, Deflate-compressed TIFF, with a mask band if `masked`.

    GDAL takes no tiles that other threads have compressed, and tifffile only pulls tiles from an iterator. So
    tifffile writes a file of empty tiles, the real ones are appended as they come, and their positions are filled
    in on a clean exit.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        like: TiledImage,
        *,
        palette: NDArray[Any] | None = None,
        nodata: int | None = None,
        masked: bool = False,
    ) -> None:
        self._path = Path(path)
        self._tile_shape = like.tile_shape
        grid = [-(-side // tile) for side, tile in zip(like.shape, like.tile_shape, strict=True)]
        self._offsets = np.zeros((1 + masked, *grid), np.uint64)
        self._lengths = np.zeros_like(self._offsets)
        tags = _placing_tags(like.placement)
        if nodata is not None:
            tags.append((NODATA_TAG, "s", 0, str(nodata), True))
        layout: dict[str, Any] = {
            "shape": like.shape,
            "tile": like.tile_shape,
            "compression": "adobe_deflate",
        }
        is_big = math.prod((*grid, *like.tile_shape)) > _CLASSIC_TIFF_BYTES
        with naming_failures(path, "write"):
            with tifffile.TiffWriter(self._path, bigtiff=is_big, shaped=False) as tiff:
                tiff.write(
                    itertools.repeat(b"", math.prod(grid)),
                    dtype=np.uint8,
                    photometric="minisblack" if palette is None else "palette",
                    colormap=None if palette is None else palette.T.astype(np.uint16) * 257,
                    extratags=tags,
                    **layout,
                    **like.resolution,
                )
                if masked:
                    empty = itertools.repeat(b"", math.prod(grid))
                    tiff.write(empty, dtype=np.bool_, photometric="mask", subfiletype=4, **layout)
            self._file = self._path.open("ab")

    def write(self, window: Window, values: Sequence[bytes], mask: Sequence[bytes] = ()) -> None:
        """Append what `encode_tiles` made for this window. Call it from one thread."""
        top, left, height, width = window
        rows, columns = self._tile_shape
        places = itertools.product(
            range(len(self._offsets)),
            range(top // rows, -(-(top + height) // rows)),
            range(left // columns, -(-(left + width) // columns)),
        )
        with naming_failures(self._path, "write"):
            for place, tile in zip(places, [*values, *(mask if len(self._offsets) > 1 else ())], strict=True):
                self._offsets[place], self._lengths[place] = self._file.tell(), len(tile)
                self._file.write(tile)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        with naming_failures(self._path, "write"):
            self._file.close()
            if failure:
                return
            if not self._lengths.all():
                raise SegmentError("some windows were never written")
            with tifffile.TiffFile(self._path, mode="r+") as tiff:
                dtype = tifffile.DATATYPE.LONG8 if tiff.is_bigtiff else tifffile.DATATYPE.LONG
                for at, page in enumerate(list(tiff.pages)):
                    for name, values in (("TileOffsets", self._offsets), ("TileByteCounts", self._lengths)):
                        page.aspage().tags[name].overwrite(values[at].ravel().tolist(), dtype=dtype)


def _placing_tags(placement: Placement) -> list[Any]:
    """The tags that GDAL gives to a map of one pixel in that place."""
    if not placement.is_georeferenced:
        return []
    with tifffile.TiffFile(io.BytesIO(placed_tiff(np.zeros((1, 1), np.uint8), placement))) as tiff:
        return geotiff_tags(tiff.pages.first)
