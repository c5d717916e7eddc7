"""Arrays as the bytes of picture files, by whichever library is quickest for each kind."""

import io
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from segment.base.errors import TooLargeForFormat
from segment.points.planes import Bytes
from segment_kernels.classify import UNCOUNTED

JPEG_SIDE = 65500
_RUN_LENGTH_STRATEGY = 3  # zlib's Z_RLE: five times quicker than the default on flat areas, and as small


def palette_png(labels: Bytes, palette: Bytes) -> bytes:
    """A PNG whose indices are the labels, with uncounted pixels transparent. ``palette`` is (256, 3)."""
    image = Image.fromarray(labels)
    image.putpalette(palette.tobytes())
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_type=_RUN_LENGTH_STRATEGY, transparency=UNCOUNTED)
    return buffer.getvalue()


def plain_png(array: NDArray[Any]) -> bytes:
    """A PNG of (H, W) grey, of 8 or 16 bits, or of (H, W, 3 or 4) RGB or RGBA."""
    import cv2

    if array.ndim == 3:
        array = cv2.cvtColor(array, cv2.COLOR_RGB2BGR if array.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    succeeded, data = cv2.imencode(".png", array)
    if not succeeded:
        raise TooLargeForFormat(f"a picture of shape {array.shape} is too large for a PNG file")
    return data.tobytes()


def jpeg(array: Bytes, quality: int = 90, has_lines: bool = True) -> bytes:
    """Thin coloured lines would fade if colour were stored at half the resolution, as is usual."""
    if max(array.shape) > JPEG_SIDE:
        raise TooLargeForFormat(f"a picture of shape {array.shape} is too large for a JPEG file")
    import imagecodecs  # unlike Pillow, it neither copies the array nor holds the GIL

    return bytes(imagecodecs.jpeg8_encode(array, level=quality, subsampling="444" if has_lines else "420"))
