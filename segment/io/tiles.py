"""TIFFs too large for memory: reading them window by window, and writing maps of the same shape."""

import itertools
import math
import os
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.limits import MAX_PIXELS
from segment.io.formats import identify
from segment.io.orientation import TURNS
from segment.io.refusals import naming_failures
from segment.io.samples import Interpreter, Picture

if TYPE_CHECKING:
    from segment.io.tiff import TiffRaster, Window

_WINDOW_PIXELS = 1 << 21
# Windows follow the file's segments up to this size; beyond it, segments on a border are decoded twice.
_ALIGNED_WINDOW_PIXELS = 1 << 24
# A compressed segment is decoded whole, on every thread at once.
_SEGMENT_PIXELS = 1 << 25
_TILE_STEP = 16  # TIFF requires tile sides to be multiples of this.
_TILE_SIDE = 512
# Offsets in a classic TIFF end at 4 GiB, and noise grows slightly under compression.
_CLASSIC_TIFF_BYTES = 4_000_000_000
# Pixel scale, tie points, transformation, the three GeoKey tags, and rational polynomial coefficients.
_GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)


class TiledImage:
    """An open TIFF. `windows` covers it in row-major order, on a grid of output tiles of `tile_shape`."""

    def __init__(self, path: Path, file: IO[bytes], raster: "TiffRaster", bands: bool) -> None:
        self.path = path
        self.shape = height, width = raster.shape
        self._file = file
        self._raster = raster
        rows, columns = _window_shape(raster)
        self.tile_shape = (_tile_side(rows, height), _tile_side(columns, width))
        self.windows: list[Window] = [
            (top, left, min(rows, height - top), min(columns, width - left))
            for top in range(0, height, rows)
            for left in range(0, width, columns)
        ]
        self._interpreter = Interpreter(
            raster.encoding, raster.dtype, map(raster.samples, self.windows), bands
        )
        self.applied = self._interpreter.applied
        self.notices = self._interpreter.notices
        self.placement = raster.encoding.placement
        self.map_tags = _placement(raster)

    def read(self, window: "Window") -> Picture:
        """The pixels that `read_picture` gives for this part of the image. Thread-safe."""
        with naming_failures(self.path):
            return self._interpreter.picture(self._raster.samples(window))

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_tiled(path: str | os.PathLike[str], *, bands: bool = False, min_pixels: int) -> TiledImage | None:
    """Open a TIFF of at least `min_pixels` for streaming. None means: use `read_picture`.

    That is also the answer for a TIFF that cannot be streamed but is within the default pixel limit.
    Float, signed and 32-bit images are read through once here, to find their range, unless `bands` is set.
    """
    with naming_failures(path), ExitStack() as cleanup:
        file = cleanup.enter_context(Path(path).open("rb"))
        if identify(file) != "TIFF":
            return None
        from segment.io.tiff import TiffRaster

        raster = TiffRaster(file)
        height, width = raster.shape
        if height * width < max(min_pixels, 1):
            return None
        try:
            raster.check_layout()
        except SegmentError as error:
            if height * width <= MAX_PIXELS:
                raise
            raise SegmentError(f"{error}, and it is over the limit of {MAX_PIXELS:,} pixels") from None
        if obstacle := _obstacle_to_streaming(raster):
            if height * width <= MAX_PIXELS:
                return None
            raise SegmentError(
                f"{width:,} x {height:,} pixels is over the limit of {MAX_PIXELS:,} for reading into memory, "
                f"and it cannot be streamed because {obstacle}; save it as an upright, tiled TIFF"
            )
        image = TiledImage(Path(path), file, raster, bands)
        cleanup.pop_all()
        return image


def _least_window(raster: "TiffRaster") -> tuple[int, int]:
    """The smallest rectangle that can be read without waste."""
    return (1, raster.shape[1]) if raster.has_plain_rows else raster.segment_shape


def _obstacle_to_streaming(raster: "TiffRaster") -> str | None:
    if raster.encoding.orientation in TURNS:
        return f"it has orientation {raster.encoding.orientation}"
    rows, columns = _least_window(raster)
    if max(rows, _TILE_STEP) * columns > _SEGMENT_PIXELS:
        return "its strips or tiles are too large"
    return None


def _window_shape(raster: "TiffRaster") -> tuple[int, int]:
    width = raster.shape[1]
    segment_rows, segment_columns = _least_window(raster)
    column_step = math.lcm(segment_columns, _TILE_STEP)
    columns = min(width, _round_up(math.isqrt(_WINDOW_PIXELS), column_step))
    row_step = math.lcm(segment_rows, _TILE_STEP)
    if row_step * columns > _ALIGNED_WINDOW_PIXELS:
        row_step = _round_up(segment_rows, _TILE_STEP)
    return max(1, _WINDOW_PIXELS // (columns * row_step)) * row_step, columns


def _tile_side(window_side: int, image_side: int) -> int:
    """The largest output tile that no border between windows cuts."""
    if window_side >= image_side:
        return min(_TILE_SIDE, _round_up(image_side, _TILE_STEP))
    return next(side for side in range(_TILE_SIDE, 0, -_TILE_STEP) if window_side % side == 0)


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step


def _placement(raster: "TiffRaster") -> dict[str, Any]:
    """The arguments to `tifffile.imwrite` that give a map the source's scale and place on the globe."""
    tags = raster.page.tags
    kept = [tags[code] for code in _GEOTIFF_TAGS if code in tags]
    # Text is copied as bytes, because the GeoKeys point into it and tifffile trims what it decodes.
    copies = [
        tag.astuple() if isinstance(tag.value, str) else (tag.code, tag.dtype, tag.count, tag.value, True)
        for tag in kept
    ]
    placement: dict[str, Any] = {"extratags": copies}
    resolution = (tags.valueof("XResolution"), tags.valueof("YResolution"))
    if all(isinstance(ratio, tuple) and len(ratio) == 2 and ratio[1] for ratio in resolution):
        placement |= {"resolution": resolution, "resolutionunit": raster.page.resolutionunit}
    return placement


class TiledWriter:
    """Writes an (H, W) uint8 map of `like` as a tiled, Deflate-compressed TIFF, a window at a time.

    tifffile only pulls tiles from an iterator. So it writes a file of empty tiles, the real ones are
    appended as they come, and their positions are filled in on a clean exit.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        like: TiledImage,
        *,
        palette: NDArray[Any] | None = None,
        nodata: int | None = None,
    ) -> None:
        import tifffile

        from segment.io.tiff import NODATA_TAG

        self._path = Path(path)
        self._tile_shape = like.tile_shape
        grid = [-(-side // tile) for side, tile in zip(like.shape, like.tile_shape, strict=True)]
        self._offsets = np.zeros(grid, np.uint64)
        self._lengths = np.zeros(grid, np.uint64)
        placement = dict(like.map_tags)
        if nodata is not None:
            placement["extratags"] = [*placement["extratags"], (NODATA_TAG, "s", 0, str(nodata), True)]
        with naming_failures(path, "write"):
            tifffile.imwrite(
                self._path,
                itertools.repeat(b"", self._offsets.size),
                shape=like.shape,
                dtype=np.uint8,
                tile=like.tile_shape,
                compression="adobe_deflate",
                photometric="minisblack" if palette is None else "palette",
                colormap=None if palette is None else palette.T.astype(np.uint16) * 257,
                bigtiff=self._offsets.size * math.prod(like.tile_shape) > _CLASSIC_TIFF_BYTES,
                metadata=None,
                **placement,
            )
            self._file = self._path.open("ab")

    def encode(self, array: NDArray[np.uint8]) -> list[bytes]:
        """Compress one window's (height, width) values into tiles. Thread-safe."""
        import imagecodecs

        rows, columns = self._tile_shape
        tiles = []
        for top, left in itertools.product(range(0, array.shape[0], rows), range(0, array.shape[1], columns)):
            part = array[top : top + rows, left : left + columns]
            tile = np.zeros(self._tile_shape, np.uint8)
            tile[: part.shape[0], : part.shape[1]] = part
            tiles.append(bytes(imagecodecs.deflate_encode(tile.tobytes(), level=1)))
        return tiles

    def write(self, window: "Window", encoded: list[bytes]) -> None:
        """Append what `encode` made for this window. Call it from one thread."""
        top, left, height, width = window
        rows, columns = self._tile_shape
        places = itertools.product(
            range(top // rows, -(-(top + height) // rows)),
            range(left // columns, -(-(left + width) // columns)),
        )
        with naming_failures(self._path, "write"):
            for place, tile in zip(places, encoded, strict=True):
                self._offsets[place], self._lengths[place] = self._file.tell(), len(tile)
                self._file.write(tile)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        import tifffile

        with naming_failures(self._path, "write"):
            self._file.close()
            if failure:
                return
            if not self._lengths.all():
                raise SegmentError("some windows were never written")
            with tifffile.TiffFile(self._path, mode="r+") as tiff:
                dtype = tifffile.DATATYPE.LONG8 if tiff.is_bigtiff else tifffile.DATATYPE.LONG
                for name, values in (("TileOffsets", self._offsets), ("TileByteCounts", self._lengths)):
                    tiff.pages.first.tags[name].overwrite(values.ravel().tolist(), dtype=dtype)
