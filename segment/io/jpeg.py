"""Decoding a JPEG while heeding libjpeg's warnings, which are the only sign of damage in it."""

import io
import re
import struct
from dataclasses import replace
from typing import IO, Any

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin

from segment.base.errors import SegmentError
from segment.io.decoders import TRUNCATED, Decoded, copy_samples, describe, require_data
from segment.io.refusals import check_size

_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_INVENTED = re.compile(r"premature end|bad (Huffman|arithmetic) code|instead of RST", re.IGNORECASE)
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd([0-79])")  # at a restart, or at the end
# After damage the decoder is out of step, and finishes before its data does. Some webcams leave a few bytes over in
# sound files too. A lower number would refuse more of both.
_MOST_LEFT_OVER = 64
_MAY_BE_DAMAGED = (
    "some of the JPEG data is left over, so the file may be damaged; look for shifted or tinted rows"
)


class _JpegFile(JpegImagePlugin.JpegImageFile):
    def getexif(self) -> Image.Exif:
        # Pillow parses EXIF on opening, for the resolution, and warns about any damage that it meets.
        return Image.Exif()

    def load_read(self, read_bytes: int) -> bytes:
        assert self.fp is not None
        return require_data(self.fp.read(read_bytes))


def decode_jpeg(file: IO[bytes], max_pixels: int) -> Decoded:
    data = header = file.read()
    if at := _size_offset(data):
        height, width = struct.unpack_from(">HH", data, at)
        check_size(width, height, max_pixels)
        # Pillow holds even a header to its process-wide limit. It only decodes those of four channels.
        if width * height > (Image.MAX_IMAGE_PIXELS or max_pixels) and data[at + 4] != 4:
            header = b"".join([data[:at], struct.pack(">HH", 1, 1), data[at + 4 :]])
    image = _JpegFile(stream := io.BytesIO(header))
    check_size(*image.size, max_pixels)
    if image.mode == "CMYK":  # Pillow knows which writers invert it
        return describe(image, copy_samples(image))
    header_end = stream.tell()
    if data.rfind(b"\xff\xd9", header_end) < 0:  # libjpeg would invent the missing rows
        raise SegmentError(TRUNCATED)
    samples, notices = _decode_data(data, header_end, image.mode == "RGB")
    samples, encoding = describe(image, samples)
    return samples, replace(encoding, notices=notices) if notices else encoding


def _size_offset(data: bytes) -> int | None:
    """Where the height, the width and the number of channels are stored, if the headers lead there."""
    at = 2
    while at + 9 < len(data) and data[at] == 0xFF:
        if data[at + 1] in _FRAME_MARKERS:
            return at + 5
        at += 2 + int.from_bytes(data[at + 2 : at + 4])
    return None


def _decode_data(data: bytes, start: int, is_color: bool) -> tuple[NDArray[Any], tuple[str, ...]]:
    """(H, W, 1 or 3) samples, and notices. The headers end at ``start``."""
    try:
        return simplejpeg.decode_jpeg(data, "RGB" if is_color else "GRAY", strict=True), ()
    except ValueError as error:
        complaint = str(error)
    left_over = _left_over(complaint, data, start)
    if left_over > _MOST_LEFT_OVER or _INVENTED.search(complaint):
        raise SegmentError(f"the file is damaged ({complaint}); if it looks right in a viewer, save it again")
    import imagecodecs  # It passes over harmless warnings, and knows the rare kinds of subsampling.

    samples = imagecodecs.jpeg8_decode(data, outcolorspace="RGB" if is_color else None)
    return np.atleast_3d(samples), (_MAY_BE_DAMAGED,) * bool(left_over)


def _left_over(complaint: str, data: bytes, start: int) -> int:
    """How many bytes the decoder did not need, less the zeros with which cameras pad a file."""
    if not (found := _LEFT_OVER.search(complaint)):
        return 0
    if found[2] != "9":  # libjpeg does not say where they are, so they may be padding
        return 1
    end = data.find(b"\xff\xd9", start)
    return len(data[end - int(found[1]) : end].rstrip(b"\0\xff"))
