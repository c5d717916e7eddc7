"""Decoding a PNG at its own depth, with the chunks that Pillow passes over."""

import struct
from contextlib import suppress
from typing import IO

import numpy as np
from PIL import PngImagePlugin

from segment.base.errors import SegmentError
from segment.io.decoders import BY_CHANNELS, TRUNCATED, Decoded, copy_samples, describe, require_data
from segment.io.metadata import Info
from segment.io.refusals import check_size

_LIBPNG_SIDE = 1_000_000  # libpng refuses a longer one


class _PngFile(PngImagePlugin.PngImageFile):
    def load_read(self, read_bytes: int) -> bytes:
        try:
            return require_data(super().load_read(read_bytes))
        except struct.error:  # The file ends between two chunks.
            raise SegmentError(TRUNCATED) from None


def decode_png(file: IO[bytes], max_pixels: int) -> Decoded:
    image = _PngFile(file)
    check_size(*image.size, max_pixels)
    image.info |= png_info(file)
    # imagecodecs would expand a palette, and has libpng's limit on the sides.
    if image.mode in ("P", "1") or max(image.size) > _LIBPNG_SIDE:
        return describe(image, copy_samples(image))
    import imagecodecs

    file.seek(0)
    try:
        samples = np.atleast_3d(imagecodecs.png_decode(file.read()))
    except imagecodecs.PngError as error:
        raise SegmentError(f"the file is truncated or damaged ({error})") from error
    return describe(image, samples, BY_CHANNELS[samples.shape[2]])


def png_info(file: IO[bytes]) -> Info:
    """What Pillow's header lacks: cICP, which it passes over, and EXIF that follows the pixels."""
    stream = PngImagePlugin.PngStream(file)
    file.seek(8)
    # Damage only ends the search: the decoder reports it if the pixels are affected.
    with suppress(struct.error, SyntaxError, ValueError, OSError):
        while (chunk := stream.read())[0] != b"IEND":
            kind, start, length = chunk
            if kind == b"cICP":
                primaries, curve, _, is_full = file.read(4)
                stream.im_info["codes"] = primaries, curve, not is_full
            elif kind in (b"eXIf", b"tEXt", b"zTXt", b"iTXt"):
                stream.call(*chunk)
            file.seek(start + length + 4)
    return stream.im_info
