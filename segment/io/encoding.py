"""Arrays as the bytes of picture files, by whichever library is quickest for each kind."""

import io
import struct
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import TooLargeForFormat
from segment.base.planes import Bytes
from segment.base.workers import row_spans
from segment_kernels.classify import UNCOUNTED

JPEG_SIDE = 65500  # libjpeg's limit
_COLOR_TYPES = {1: 0, 3: 2, 4: 6}  # by the number of channels
_INDEXED = 3
_BAND_BYTES = 1 << 19  # rows are copied and compressed this much at a time, to stay in the cache


def palette_png(labels: Bytes, palette: Bytes) -> bytes:
    """A PNG whose indices are the labels, with uncounted pixels transparent. ``palette`` is (256, 3)."""
    return _png(labels, _INDEXED, [(b"PLTE", palette.tobytes()), (b"tRNS", b"\xff" * UNCOUNTED + b"\0")])


def plain_png(array: NDArray[Any]) -> bytes:
    """A PNG of (H, W) grey, of 8 or 16 bits, or of (H, W, 3 or 4) RGB or RGBA."""
    stored = array.astype(array.dtype.newbyteorder(">"), copy=False)
    return _png(stored, _COLOR_TYPES[np.atleast_3d(array).shape[2]], [])


def _png(array: NDArray[Any], color_type: int, tables: Iterable[tuple[bytes, bytes]]) -> bytes:
    """No PNG library uses ISA-L's deflate, which is four times as quick as theirs for a tenth more bytes."""
    from isal import isal_zlib

    file, deflate = io.BytesIO(), isal_zlib.compressobj(1)

    def write(kind: bytes, data: bytes) -> None:
        file.writelines(
            [len(data).to_bytes(4), kind, data, isal_zlib.crc32(data, isal_zlib.crc32(kind)).to_bytes(4)]
        )

    file.write(b"\x89PNG\r\n\x1a\n")
    write(b"IHDR", struct.pack(">IIBBxxx", array.shape[1], len(array), 8 * array.itemsize, color_type))
    for table in tables:
        write(*table)
    bands = row_spans((len(array), array[0].nbytes), _BAND_BYTES)
    lines = np.zeros((bands[0].stop, 1 + array[0].nbytes), np.uint8)  # each starts with 0, for "not filtered"
    for rows in bands:
        count = rows.stop - rows.start
        lines[:count, 1:] = np.ascontiguousarray(array[rows]).view(np.uint8).reshape(count, -1)
        stream = lines[:count].reshape(-1).data
        if rows.start == 0:
            # ISA-L's output can depend on the compressor's address in memory, so now and then the same picture
            # would give another file. A first byte that is flushed alone is spared that.
            write(b"IDAT", deflate.compress(stream[:1]) + deflate.flush(isal_zlib.Z_SYNC_FLUSH))
            stream = stream[1:]
        if data := deflate.compress(stream):
            write(b"IDAT", data)
    write(b"IDAT", deflate.flush())
    write(b"IEND", b"")
    return file.getvalue()


def jpeg(array: Bytes, quality: int = 90, has_lines: bool = True) -> bytes:
    """A JPEG file. ``has_lines`` turns off chroma subsampling, which would fade thin coloured lines."""
    if max(array.shape) > JPEG_SIDE:
        raise TooLargeForFormat(f"a picture of shape {array.shape} is too large for a JPEG file")
    import imagecodecs  # unlike Pillow, it neither copies the array nor holds the GIL

    return bytes(imagecodecs.jpeg8_encode(array, level=quality, subsampling="444" if has_lines else "420"))
