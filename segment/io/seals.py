"""Telling whether a file of ``-o FILE``, which has no record beside it, has been edited since we wrote it.

Editors keep comments and palettes, so a seal is a comment that holds a check of the rest of the file.
"""

import io
import os
import zlib
from pathlib import Path

import numpy as np

from segment.io.encoding import palette_png

_MARK = b"made by segment run %016x"
_PNG = b"\x89PNG"
_PNG_HEADER, _JPEG_HEADER = 33, 20  # bytes up to the end of the IHDR chunk, and of the JFIF segment


def _seal(picture: bytes, checksum: int) -> tuple[int, bytes]:
    """Where the comment goes, and its bytes."""
    text = _MARK % checksum
    if not picture.startswith(_PNG):
        return _JPEG_HEADER, b"\xff\xfe" + (2 + len(text)).to_bytes(2) + text
    chunk = b"tEXtComment\0" + text
    return _PNG_HEADER, (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)


def sealed(picture: bytes) -> bytes:
    """A PNG or JPEG file with a seal."""
    place, seal = _seal(picture, zlib.crc32(picture))
    return picture[:place] + seal + picture[place:]


def video_seal(size: int) -> bytes:
    """An MP4 box that players skip, to follow so many bytes. The size spares reading a long video."""
    text = _MARK % size
    return (8 + len(text)).to_bytes(4) + b"free" + text


def is_untouched_video(path: Path) -> bool:
    with path.open("rb") as file:
        size = file.seek(-len(video_seal(0)), os.SEEK_END)
        return file.read() == video_seal(size)


def is_untouched_picture(path: Path, palette_end: bytes) -> bool:
    """Whether it has a true seal, or is just what ``palette_png`` writes for a palette that ends so."""
    data = path.read_bytes()
    place, seal = _seal(data, 0)
    if sealed(data[:place] + data[place + len(seal) :]) == data:
        return True
    palette = data[_PNG_HEADER:].partition(b"PLTE")[2][: 3 * 256]
    if not (data.startswith(_PNG) and palette.endswith(palette_end)):
        return False
    from PIL.PngImagePlugin import PngImageFile

    labels = np.asarray(PngImageFile(io.BytesIO(data)))
    return palette_png(labels, np.frombuffer(palette, np.uint8)) == data
