"""The first page of a TIFF, read one rectangle at a time."""

import itertools
import math
import threading
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from segment.base.errors import SegmentError
from segment.io.orientation import ORIENTATION_TAG
from segment.io.samples import OTHER_FRAMES, Encoding, Space

Window = tuple[int, int, int, int]  # top, left, height, width

NODATA_TAG = 42113
_PROFILE_TAG = 34675
_SPACES: dict[int, tuple[Space, int]] = {
    PHOTOMETRIC.MINISWHITE: ("inverted grey", 1),
    PHOTOMETRIC.MINISBLACK: ("grey", 1),
    PHOTOMETRIC.RGB: ("rgb", 3),
    PHOTOMETRIC.PALETTE: ("palette", 1),
    PHOTOMETRIC.SEPARATED: ("cmyk", 4),
    PHOTOMETRIC.YCBCR: ("YCbCr", 3),
    PHOTOMETRIC.CIELAB: ("LAB", 3),
}
_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
_PAGES_INSPECTED = 32


class TiffRaster:
    """Stored samples, by window. A segment is one tile or strip. The caller owns the file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._file_lock = threading.Lock()
        # tifffile would otherwise open the companion files that microscope metadata names.
        self._tiff = tifffile.TiffFile(file, name="image.tif", is_ome=False)
        if not self._tiff.pages:
            raise SegmentError("the TIFF is truncated or holds no image")
        self.page = page = self._tiff.pages.first
        if page.dtype is None:
            raise SegmentError(f"its {page.bitspersample}-bit samples are of an unsupported type")
        self.dtype: np.dtype[Any] = page.dtype
        self.shape = (page.imagelength, page.imagewidth)
        self.segment_shape = (
            (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        )
        self._planes, _, _, _, self._plane_samples = page.shaped
        # The rows of such strips lie at known offsets, so that even one giant strip can be read in parts.
        self.has_plain_rows = (
            not page.is_tiled
            and (page.compression, page.predictor, page.fillorder) == (1, 1, 1)
            and page.bitspersample == 8 * self.dtype.itemsize
            and not page.is_subsampled
        )
        self._decode = page.decode
        self._order, self.encoding = self._read_encoding()

    def _read_encoding(self) -> tuple[list[int] | None, Encoding]:
        """The encoding, and the order to put the samples in if alpha lies among the bands."""
        page, count = self.page, self.page.samplesperpixel
        if page.photometric not in _SPACES:
            kind = getattr(page.photometric, "name", page.photometric)
            raise SegmentError(f"TIFF colour type {kind} is not supported; export it as RGB")
        space, channels = _SPACES[page.photometric]
        if space == "YCbCr" and page.compression in _JPEG and self._planes == 1:
            space = "rgb"
        if space in ("YCbCr", "LAB") and self.dtype != np.uint8:
            raise SegmentError(f"{space} TIFF is supported only at 8 bits; export it as RGB")
        extras = list(page.extrasamples)
        if not extras and (space, count) == ("rgb", 4):  # Older writers, OpenCV too, leave alpha undeclared.
            extras = [EXTRASAMPLE.UNASSALPHA]
        declared = [at for at, kind in enumerate(extras, count - len(extras)) if kind and at > 0]
        alpha = declared[0] if declared else None
        colours = [at for at in range(count) if at != alpha]
        order = None if alpha is None or alpha == count - 1 else [*colours, alpha]
        if len(colours) != channels:
            space = "bands"
        nodata = page.tags.valueof(NODATA_TAG)
        return order, Encoding(
            space,
            len(colours),
            alpha=None if alpha is None else count - 1,
            premultiplied=alpha is not None and extras[alpha - count] == EXTRASAMPLE.ASSOCALPHA,
            bits=page.bitspersample if isinstance(page.bitspersample, int) else None,
            palette=self._palette() if space == "palette" else None,
            nodata=_number(nodata) if nodata else None,
            profile=bytes(page.tags.valueof(_PROFILE_TAG, b"")),
            orientation=int(page.tags.valueof(ORIENTATION_TAG, 1)),
            notices=(OTHER_FRAMES,) if self._has_other_pages() else (),
        )

    def _palette(self) -> NDArray[np.uint8]:
        if (colormap := self.page.colormap) is None:
            raise SegmentError("its palette is missing")
        # Some writers store 8-bit entries where the format asks for 16.
        return np.ascontiguousarray((colormap >> 8 if colormap.max() > 255 else colormap).T, np.uint8)

    def _has_other_pages(self) -> bool:
        """Pyramid levels and masks are not other pictures."""
        try:
            pages = itertools.islice(self._tiff.pages, 1, _PAGES_INSPECTED)
            return any(not (page.aspage().is_reduced or page.aspage().is_mask) for page in pages)
        except tifffile.TiffFileError:
            return True

    def check_layout(self) -> None:
        """Refuse, without decoding, a file that cannot hold what its header claims."""
        page = self.page
        if page.imagedepth > 1:
            raise SegmentError("it is a volume, not a flat image")
        needed = self._planes * math.prod(self._grid())
        listed = min(len(page.dataoffsets), len(page.databytecounts))
        if listed < needed:
            raise SegmentError(
                f"its header claims {self.shape[1]:,} x {self.shape[0]:,} pixels, "
                f"but it holds only {listed:,} of the {needed:,} tiles or strips needed"
            )
        for index in range(needed):
            length = page.databytecounts[index]
            if self.has_plain_rows and length:
                top = self._corner(index)[0]
                length = min(self.segment_shape[0], self.shape[0] - top) * self._row_bytes()
            if page.dataoffsets[index] + length > self._tiff.filehandle.size:
                raise SegmentError(f"the file is truncated: {self._name(index)} runs past its end")

    def samples(self, window: Window) -> NDArray[Any]:
        """The (height, width, S) samples of a window. Thread-safe."""
        top, left, height, width = window
        samples = np.empty((height, width, self.page.samplesperpixel), self.dtype)
        for plane, index in self._segments_in(window):
            segment_top, segment_left = self._corner(index)
            rows, segment_rows = _overlap(top, height, segment_top, self.segment_shape[0])
            columns, segment_columns = _overlap(left, width, segment_left, self.segment_shape[1])
            target = samples[rows, columns, plane : plane + self._plane_samples]
            if not (self.page.dataoffsets[index] and self.page.databytecounts[index]):
                target[...] = self.page.nodata  # Sparse files leave out empty segments.
                continue
            try:
                target[...] = self._segment_rows(index, segment_rows)[:, segment_columns]
            except (ValueError, RuntimeError, IndexError) as error:
                raise SegmentError(f"{self._name(index)} cannot be decoded ({error})") from error
        return samples if self._order is None else samples[..., self._order]

    def _segment_rows(self, index: int, rows: slice) -> NDArray[Any]:
        page = self.page
        offset = page.dataoffsets[index]
        if self.has_plain_rows:
            count = rows.stop - rows.start
            data = self._read(offset + rows.start * self._row_bytes(), count * self._row_bytes())
            stored = np.frombuffer(data, self.dtype.newbyteorder(self._tiff.byteorder))
            return stored.reshape(count, self.shape[1], self._plane_samples)
        data = self._read(offset, page.databytecounts[index])
        # libjpeg fills in whatever is missing from a segment that stops short.
        if page.compression == COMPRESSION.JPEG and b"\xff\xd9" not in data:
            raise ValueError("the JPEG data has no end")
        segment = self._decode(data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader)[0]
        assert segment is not None
        return segment[0, rows]

    def _read(self, offset: int, length: int) -> bytes:
        with self._file_lock:
            self._file.seek(offset)
            return self._file.read(length)

    def _row_bytes(self) -> int:
        return self.shape[1] * self._plane_samples * self.dtype.itemsize

    def _grid(self) -> tuple[int, int]:
        return -(-self.shape[0] // self.segment_shape[0]), -(-self.shape[1] // self.segment_shape[1])

    def _segments_in(self, window: Window) -> Iterator[tuple[int, int]]:
        """The plane and index of each segment that the window touches."""
        top, left, height, width = window
        (down, across), (segment_height, segment_width) = self._grid(), self.segment_shape
        rows = range(top // segment_height, (top + height - 1) // segment_height + 1)
        columns = range(left // segment_width, (left + width - 1) // segment_width + 1)
        for plane, row, column in itertools.product(range(self._planes), rows, columns):
            yield plane, (plane * down + row) * across + column

    def _corner(self, index: int) -> tuple[int, int]:
        down, across = self._grid()
        row, column = divmod(index % (down * across), across)
        return row * self.segment_shape[0], column * self.segment_shape[1]

    def _name(self, index: int) -> str:
        top, left = self._corner(index)
        return f"{'tile' if self.page.is_tiled else 'strip'} {index} (row {top}, column {left})"


def _overlap(start: int, length: int, other_start: int, other_length: int) -> tuple[slice, slice]:
    """The part that two intervals share, counted from the start of each."""
    first, last = max(start, other_start), min(start + length, other_start + other_length)
    return slice(first - start, last - start), slice(first - other_start, last - other_start)


def _number(text: str) -> float | None:
    try:
        return float(str(text).replace(",", "."))
    except ValueError:
        return None
