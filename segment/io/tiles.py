"""TIFFs too large for memory, read window by window."""

import math
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self

from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.limits import MAX_PIXELS
from segment.base.rules import ValueRange
from segment.color.opacity import faintness, is_faint
from segment.color.ranges import Levels, Part, find_levels
from segment.io.orientation import TURNS
from segment.io.refusals import naming_failures
from segment.io.samples import Interpreter, Picture, Window
from segment.io.tiff import TiffRaster

_WINDOW_PIXELS = 1 << 21  # Larger windows take more memory on each thread, and smaller ones more calls.
# Windows follow the file's segments up to this size; beyond it, segments on a border are decoded twice.
_ALIGNED_WINDOW_PIXELS = 1 << 24
# A compressed segment is decoded whole, on every thread at once.
_SEGMENT_PIXELS = 1 << 25
_TILE_STEP = 16  # TIFF requires tile sides to be multiples of this.
_TILE_SIDE = 512  # of the maps. Larger tiles compress better, and smaller ones are quicker to view.


class TiledImage:
    """An open TIFF. `windows` covers it in row-major order, on a grid of output tiles of `tile_shape`."""

    def __init__(self, path: Path, file: IO[bytes], raster: TiffRaster, bands: bool) -> None:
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
        self._interpreter = Interpreter(raster.encoding, raster.dtype, bands)
        self.levels: Levels | None = None
        self.applied, self.notices = self._interpreter.applied, self._interpreter.notices
        self.placement = raster.encoding.placement
        self.resolution = _resolution(raster)

    def find_levels(
        self,
        value_range: ValueRange | None = None,
        model_range: ValueRange | None = None,
        mask: Callable[[Window], NDArray[Any] | None] = lambda window: None,
    ) -> None:
        """Settle black and white, before any `read`. That takes a pass over float, signed and 32-bit samples."""
        if not self._interpreter.needs_levels:
            return

        def part(window: Window) -> Part:
            found, inside = self._interpreter.part(*self._samples(window)), mask(window)
            return Part(found.values, [*found.masks, *([] if inside is None else [inside])], *window[:2])

        with naming_failures(self.path):
            self.levels = find_levels(lambda: map(part, self.windows), self.shape, value_range, model_range)
        self.applied += self.levels.describe(self._raster.dtype)
        self.notices += self.levels.notices

    def read(self, window: Window) -> Picture:
        """The pixels that `read_picture` gives for any rectangle within the image. Thread-safe."""
        assert self.levels or not self._interpreter.needs_levels
        with naming_failures(self.path):
            return self._interpreter.picture(*self._samples(window), self.levels)

    def _samples(self, window: Window) -> tuple[NDArray[Any], NDArray[Any] | None]:
        samples, has_data = self._raster.read(window)
        alpha = self._raster.encoding.alpha
        # The threshold for faint alpha depends on the whole image, so it is found only if a window needs it.
        if alpha is not None and is_faint(samples[..., alpha]):
            visible = samples[..., alpha] > self._faintness
            has_data = visible if has_data is None else has_data & visible
        return samples, has_data

    @cached_property
    def _faintness(self) -> float:
        return faintness(
            self._raster.read(window)[0][..., self._raster.encoding.alpha] for window in self.windows
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()


def tiled_image(path: Path, file: IO[bytes], bands: bool, min_pixels: int) -> TiledImage | None:
    """None if the TIFF is too small, or if it cannot be streamed but is within the default pixel limit."""
    raster = TiffRaster(file, path, bands)
    height, width = raster.shape
    if height * width < max(min_pixels, 1):
        return None
    fits_memory = height * width <= MAX_PIXELS
    try:
        raster.check_layout()
    except SegmentError as error:
        if fits_memory:
            raise
        raise SegmentError(f"{error}, and it is over the limit of {MAX_PIXELS:,} pixels") from None
    if (obstacle := _obstacle_to_streaming(raster)) and not fits_memory:
        raise SegmentError(
            f"{width:,} x {height:,} pixels is over the limit of {MAX_PIXELS:,} for reading into memory, "
            f"and it cannot be streamed because {obstacle}; save it as an upright, tiled TIFF"
        )
    return None if obstacle else TiledImage(path, file, raster, bands)


def _obstacle_to_streaming(raster: TiffRaster) -> str | None:
    if raster.orientation in TURNS:
        return f"it has orientation {raster.orientation}"
    rows, columns = raster.least_window
    if max(rows, _TILE_STEP) * columns > _SEGMENT_PIXELS:
        return "its strips or tiles are too large"
    return None


def _window_shape(raster: TiffRaster) -> tuple[int, int]:
    width = raster.shape[1]
    segment_rows, segment_columns = raster.least_window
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


def _resolution(raster: TiffRaster) -> dict[str, Any]:
    """The arguments to `tifffile.imwrite` that give a map the source's resolution."""
    resolution = (raster.page.tags.valueof("XResolution"), raster.page.tags.valueof("YResolution"))
    if all(isinstance(ratio, tuple) and len(ratio) == 2 and ratio[1] for ratio in resolution):
        return {"resolution": resolution, "resolutionunit": raster.page.resolutionunit}
    return {}
