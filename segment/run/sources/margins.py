"""The windows of a streamed image, each with the margin that its labels depend on."""

import threading
from dataclasses import replace
from typing import NamedTuple

from segment.io.samples import Picture, Window
from segment.io.tiles import TiledImage

_SIDE = 2048  # A larger window spends less of its work on margins, and takes more memory.
_ROW_PIXELS = 1 << 25  # A taller row of strips takes more memory, and a lower one rereads more margin.


class Piece(NamedTuple):
    """A window to label, and the wider one that is read for it."""

    window: Window
    wide: Window

    @property
    def core(self) -> tuple[slice, slice]:
        """The window's rows and columns within the wide one."""
        top, left = self.window[0] - self.wide[0], self.window[1] - self.wide[1]
        return slice(top, top + self.window[2]), slice(left, left + self.window[3])


class Margins:
    """``pieces`` cover the image in row order. Their wide windows start at multiples of ``alignment``."""

    def __init__(self, tiled: TiledImage, margin: int = 0, alignment: int = 1) -> None:
        self._tiled, (height, width) = tiled, tiled.shape
        # Strips are decoded across the whole width, so the windows of a row share one reading.
        self._has_strips = bool(margin) and tiled.windows[0][3] == width
        self._row: tuple[Window, Picture] | None = None
        self._lock = threading.Lock()
        if not margin:
            self.pieces = [Piece(window, window) for window in tiled.windows]
            return
        tall = min(_SIDE, max(margin, _ROW_PIXELS // width)) if self._has_strips else _SIDE
        rows, columns = (
            -(-side // tile) * tile for side, tile in zip((tall, _SIDE), tiled.tile_shape, strict=True)
        )

        def widened(start: int, length: int, limit: int) -> tuple[int, int]:
            first = max(0, start - margin) // alignment * alignment
            return first, min(limit, start + length + margin) - first

        self.pieces = []
        for top in range(0, height, rows):
            for left in range(0, width, columns):
                (above, high), (before, broad) = widened(top, rows, height), widened(left, columns, width)
                window = top, left, min(rows, height - top), min(columns, width - left)
                self.pieces.append(Piece(window, (above, before, high, broad)))

    def read(self, piece: Piece) -> Picture:
        """The pixels of the wide window. Thread-safe."""
        if not self._has_strips:
            return self._tiled.read(piece.wide)
        top, left, height, width = piece.wide
        wanted = top, 0, height, self._tiled.shape[1]
        with self._lock:
            if self._row is None or self._row[0] != wanted:
                self._row = None  # freed before the next is read
                self._row = wanted, self._tiled.read(wanted)
            return cropped_picture(self._row[1], (slice(None), slice(left, left + width)))


def cropped_picture(picture: Picture, span: tuple[slice, slice]) -> Picture:
    counted = None if picture.counted is None else picture.counted[span]
    return replace(picture, array=picture.array[span], counted=counted, stored=None)
