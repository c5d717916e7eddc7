"""The picture in a TIFF, read one rectangle at a time."""

import io
import itertools
import math
import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION

from segment.base.errors import SegmentError
from segment.base.placement import NOWHERE
from segment.io import tiff_encoding
from segment.io.microscopy import pixel_metres
from segment.io.orientation import ORIENTATION_TAG
from segment.io.samples import NOT_STORED, OTHER_FRAMES, Encoding, Window
from segment.io.sidecars import GEOTIFF_TAGS, NODATA_TAG, sidecars_of
from segment.io.tiff_pages import choose_pages

if TYPE_CHECKING:
    from segment.io.georeference import Georeference

_GDAL_METADATA_TAG = 42112
_PROFILE_TAG = 34675
_PRIMARIES = ["red", "green", "blue"]
_PATCHES_A_SIDE, _PATCH_SIDE = 5, 64  # the grid of patches that tells whether a fourth band is alpha
_HEADER_BYTES = 64  # of a segment: enough for JPEG 2000's subsampling
_NOT_ALPHA = "the fourth band is tagged as alpha, but holds measurements such as infrared; "


class TiffRaster:
    """Stored samples, by window. A segment is one tile or strip. The caller owns the file.

    GDAL is asked about a file that has its tags, a mask or sidecars. It also decodes those with a no-data value,
    whose mask needs the samples anyway, and the encodings that tifffile would get wrong.
    """

    def __init__(self, file: IO[bytes], path: Path | None, bands: bool) -> None:
        self._file = file
        self._file_lock = threading.Lock()
        # tifffile would otherwise open the companion files that microscope metadata names.
        name = path.name if path else "image.tif"
        self._tiff = tifffile.TiffFile(file, name=name, _multifile=False, is_mmstack=False, is_ndtiff=False)
        if not self._tiff.pages:
            raise SegmentError("the TIFF is truncated or holds no image")
        self._pages = choose_pages(self._tiff)
        self.page = page = self._pages.first
        tiff_encoding.check_encoding(page)
        self.dtype: np.dtype[Any] = np.dtype(page.dtype)
        self.shape = (page.imagelength, page.imagewidth)
        self.segment_shape = (
            (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        )
        self._planes, self._plane_samples = page.shaped[0] * self._pages.channels, page.shaped[4]
        # The rows of such strips lie at known offsets, so that even one giant strip can be read in parts.
        self.has_plain_rows = (
            not page.is_tiled
            and (page.compression, page.predictor, page.fillorder) == (1, 1, 1)
            and page.bitspersample == 8 * self.dtype.itemsize
            and not page.is_subsampled
        )
        # The smallest rectangle that can be read without waste.
        self.least_window = (1, self.shape[1]) if self.has_plain_rows else self.segment_shape
        self._decode = page.decode
        self.orientation = int(page.tags.valueof(ORIENTATION_TAG, 1))
        self._gdal: Georeference | None = None
        self._gdal_decoder: Georeference | None = None
        self._bands = bands
        self._ask_gdal(path)

    @property
    def encoding(self) -> Encoding:
        """Finding this may decode some samples, so check the size and the layout first."""
        return self._arrangement[0]

    def _ask_gdal(self, path: Path | None) -> None:
        page, pages = self.page, self._pages
        is_needed, has_sidecars = tiff_encoding.needs_gdal(page), bool(path and sidecars_of(path))
        has_gaps = pages.has_mask or NODATA_TAG in page.tags
        has_tags = any(code in page.tags for code in (*GEOTIFF_TAGS, _GDAL_METADATA_TAG))
        if not (is_needed or has_sidecars or has_gaps or has_tags):
            return
        from segment.io.georeference import Georeference

        is_whole = pages.channels == 1 and page.offset == self._tiff.pages.first.offset
        if is_whole and page.compression in tiff_encoding.GDAL_CODECS:
            source = path or self._read(0, self._tiff.filehandle.size)
            self._gdal = gdal = Georeference(source, "TIFF", self.orientation)
            if is_needed or (gdal.has_no_data_value and tiff_encoding.gdal_keeps_samples(page)):
                self._gdal_decoder, self.dtype = gdal, gdal.dtype
        elif is_needed or has_sidecars or has_gaps or self.orientation != 1:
            layout = f"{tiff_encoding.code_name(page.compression)} compression" + " in pages" * (not is_whole)
            raise SegmentError(
                f"GDAL cannot read its masks, sidecars or samples with {layout}; save it as one page with Deflate"
            )
        else:  # GDAL cannot read the file, but it can read a pixel that has the same tags.
            stand_in = io.BytesIO()
            tifffile.imwrite(stand_in, np.zeros((1, 1), np.uint8), extratags=geotiff_tags(page))
            self._gdal = Georeference(stand_in.getvalue(), "TIFF", 1)

    @cached_property
    def _arrangement(self) -> tuple[Encoding, list[int] | None]:
        """The encoding, and the order to put the samples in if they are stored in another."""
        page, gdal, bands = self.page, self._gdal, self._bands
        count = self._planes * self._plane_samples
        space, channels = tiff_encoding.decoded_space(page, bool(self._gdal_decoder), self._first_bytes)
        alpha, premultiplied = tiff_encoding.declared_alpha(page)
        roles = gdal.roles if gdal and tiff_encoding.gdal_keeps_samples(page) else []
        roles = roles if len(roles) == count else []
        if "alpha" in roles[1:]:
            alpha = roles.index("alpha", 1)
        colors = [at for at in range(count) if at != alpha]
        applied, notices = gdal.applied if gdal else (), (OTHER_FRAMES,) * self._pages.has_others
        if (count, alpha, premultiplied) == (4, 3, False) and (gdal or bands) and self._fourth_is_data():
            alpha, colors = None, [*colors, 3] if bands else colors
            notices += (_NOT_ALPHA + ("it is used as a band" if bands else "space='bands' would use it"),)
        if not bands and roles and sorted(roles[at] for at in colors) == sorted(_PRIMARIES):
            space, channels, stored, colors = "rgb", 3, colors, [roles.index(role) for role in _PRIMARIES]
            applied += ("bands put in the order red, green, blue",) * (stored != colors)
        order = colors + ([] if alpha is None else [alpha])
        space = space if len(colors) == channels else "bands"
        metres, size_notices = pixel_metres(self._tiff, page)
        encoding = Encoding(
            space,
            len(colors),
            alpha=None if alpha is None else len(colors),
            premultiplied=premultiplied,
            bits=page.bitspersample if isinstance(page.bitspersample, int) else None,
            palette=tiff_encoding.palette_of(page) if space == "palette" else None,
            profile=bytes(page.tags.valueof(_PROFILE_TAG, b"")),
            orientation=self.orientation,
            placement=replace(gdal.placement if gdal else NOWHERE, pixel_metres=metres),
            applied=applied + (NOT_STORED,) * (self._absent is not None),
            notices=notices + size_notices,
        )
        return encoding, None if order == list(range(count)) else order

    def _fourth_is_data(self) -> bool:
        """Whether a fourth band tagged as alpha holds measurements. GDAL writes that tag by default."""
        spans = []
        for side, least in zip(self.shape, self.least_window, strict=True):
            patch = max(least, _PATCH_SIDE)
            places = np.unique(np.linspace(0, (side - 1) // patch, _PATCHES_A_SIDE).round().astype(int))
            spans.append([(start, min(patch, side - start)) for start in (places * patch).tolist()])
        windows = [(top, left, height, width) for (top, height), (left, width) in itertools.product(*spans)]
        fourth = np.concatenate([self._stored(window)[0][::2, ::2, 3].flatten() for window in windows])
        # In a file without GDAL's tags, a band that has any zeros is trusted to be alpha.
        return not tiff_encoding.looks_like_alpha(fourth) and bool(self._gdal or fourth.all())

    def _first_bytes(self) -> bytes:
        first_stored = next(itertools.compress(self._pages.offsets, self._pages.lengths), 0)
        return self._read(first_stored, _HEADER_BYTES)

    def check_layout(self) -> None:
        """Refuse, without decoding, a file that cannot hold what its header claims."""
        page = self.page
        if page.imagedepth > 1:
            raise SegmentError("it is a volume, not a flat image")
        needed = self._planes * math.prod(self._grid())
        listed = min(len(self._pages.offsets), len(self._pages.lengths))
        if listed < needed:
            raise SegmentError(
                f"its header claims {self.shape[1]:,} x {self.shape[0]:,} pixels, "
                f"but it holds only {listed:,} of the {needed:,} tiles or strips needed"
            )
        for index in range(needed):
            length = self._pages.lengths[index]
            if self.has_plain_rows and length:
                top = self._corner(index)[0]
                length = min(self.segment_shape[0], self.shape[0] - top) * self._row_bytes()
            if self._pages.offsets[index] + length > self._tiff.filehandle.size:
                raise SegmentError(f"the file is truncated: {self._name(index)} runs past its end")

    def read(self, window: Window) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
        """The (height, width, S) samples of a window, and which pixels have data if not all do. Thread-safe."""
        order, (samples, has_data) = self._arrangement[1], self._stored(window)
        if self._absent is not None:
            has_data = self._in_stored_segments(self._absent, window)
        return samples if order is None else samples[..., order], has_data

    @cached_property
    def _absent(self) -> NDArray[np.bool_] | None:
        """(down, across): the segments that the file leaves out of every plane, unless a mask says what has data."""
        pages, shape = self._pages, (self._planes, *self._grid())
        if (all(pages.offsets) and all(pages.lengths)) or (self._gdal and self._gdal.applied):
            return None
        offsets, lengths = (
            np.reshape(some[: math.prod(shape)], shape) for some in (pages.offsets, pages.lengths)
        )
        absent: NDArray[np.bool_] = np.logical_or(offsets == 0, lengths == 0).all(axis=0)
        return absent if absent.any() else None

    def _in_stored_segments(self, absent: NDArray[np.bool_], window: Window) -> NDArray[np.bool_]:
        rows, columns = ((window[at] + np.arange(window[at + 2])) // self.segment_shape[at] for at in (0, 1))
        stored = np.logical_not(absent[rows[0] : rows[-1] + 1])
        return np.asarray(stored.take(columns, axis=1).take(rows - rows[0], axis=0))

    def _stored(self, window: Window) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
        try:
            if self._gdal_decoder:
                return self._gdal_decoder.read(window)
            return self._samples(window), self._gdal.has_data(window) if self._gdal else None
        except OSError as error:  # GDAL's own words are in the cause.
            if not (block := re.search(r"X offset (\d+), Y offset (\d+): (.*)", str(error.__cause__))):
                raise
            index = int(block[2]) * self._grid()[1] + int(block[1])
            name = self._name(index) if self._gdal_decoder else "its mask"
            raise SegmentError(f"{name} cannot be decoded ({block[3]})") from error

    def _samples(self, window: Window) -> NDArray[Any]:
        top, left, height, width = window
        samples = np.empty((height, width, self._planes * self._plane_samples), self.dtype)
        for plane, index in self._segments_in(window):
            segment_top, segment_left = self._corner(index)
            rows, segment_rows = _overlap(top, height, segment_top, self.segment_shape[0])
            columns, segment_columns = _overlap(left, width, segment_left, self.segment_shape[1])
            target = samples[rows, columns, plane : plane + self._plane_samples]
            if not (self._pages.offsets[index] and self._pages.lengths[index]):
                target[...] = 0  # Sparse files leave out empty segments.
                continue
            try:
                target[...] = self._segment_rows(index, segment_rows)[:, segment_columns]
            except (ValueError, RuntimeError, IndexError) as error:
                raise SegmentError(f"{self._name(index)} cannot be decoded ({error})") from error
        return samples

    def _segment_rows(self, index: int, rows: slice) -> NDArray[Any]:
        page = self.page
        offset = self._pages.offsets[index]
        if self.has_plain_rows:
            count = rows.stop - rows.start
            data = self._read(offset + rows.start * self._row_bytes(), count * self._row_bytes())
            stored = np.frombuffer(data, self.dtype.newbyteorder(self._tiff.byteorder))
            return stored.reshape(count, self.shape[1], self._plane_samples)
        data = self._read(offset, self._pages.lengths[index])
        # libjpeg fills in whatever is missing from a segment that stops short. NDPI's are pieces of one stream.
        if page.compression == COMPRESSION.JPEG and not page.jpegheader and b"\xff\xd9" not in data:
            raise ValueError("the JPEG data has no end")
        index %= len(page.dataoffsets)
        segment = self._decode(data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader)[0]
        assert segment is not None
        return segment[0, rows]

    def _read(self, offset: int, length: int) -> bytes:
        with self._file_lock:
            self._file.seek(offset)
            return self._file.read(length)

    def _row_bytes(self) -> int:
        return self.shape[1] * self._plane_samples * self.page.bitspersample // 8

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


def geotiff_tags(page: tifffile.TiffPage) -> list[Any]:
    """The tags that place a page, as `tifffile.imwrite` takes them."""
    # Text is copied as bytes, because the GeoKeys point into it and tifffile trims what it decodes.
    return [
        tag.astuple() if isinstance(tag.value, str) else (tag.code, tag.dtype, tag.count, tag.value, True)
        for tag in (page.tags[code] for code in GEOTIFF_TAGS if code in page.tags)
    ]
