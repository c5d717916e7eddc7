"""Reading an image file, or a PIL image, into memory."""

import os
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from segment.base.errors import SegmentError
from segment.base.limits import MAX_PIXELS
from segment.base.workers import ONE_THREAD, Workers
from segment.io.decoders import Decoded, decode, decode_pil
from segment.io.formats import identify, unknown_format
from segment.io.refusals import check_size, naming_failures
from segment.io.samples import Picture, interpret

__all__ = ["Picture", "read_image", "read_picture"]


def read_image(path: str | os.PathLike[str], *, max_pixels: int = MAX_PIXELS) -> NDArray[Any]:
    """Read the upright sRGB array that is segmented: (H, W, 3), or (H, W, 4) with alpha.

    The file's depth is kept: uint8, uint16, or float32 from 0 to 1. No-data pixels get alpha 0.

    >>> read_image("images/coffee.png").shape
    (400, 600, 3)
    """
    picture = read_picture(path, max_pixels=max_pixels, workers=Workers())
    array, counted = picture.array, picture.counted
    has_alpha = array.shape[2] in (2, 4)
    result = np.empty((*array.shape[:2], 4 if has_alpha or counted is not None else 3), array.dtype)
    # NumPy copies strided pixels several times faster by channel than by pixel.
    for channel in range(3):
        result[..., channel] = array[..., channel if array.shape[2] >= 3 else 0]
    if has_alpha:
        result[..., 3] = array[..., -1]
    elif counted is not None:
        result[..., 3] = 1 if array.dtype.kind == "f" else np.iinfo(array.dtype).max
    if counted is not None:
        result[~counted, 3] = 0
    return result


def read_picture(
    source: str | os.PathLike[str] | Image.Image,
    *,
    max_pixels: int = MAX_PIXELS,
    bands: bool = False,
    workers: Workers = ONE_THREAD,
) -> Picture:
    """Read a file or PIL image as upright sRGB or, with `bands`, as upright samples as they are stored."""
    if isinstance(source, Image.Image):
        with naming_failures(getattr(source, "filename", "") or "the PIL image"):
            return interpret(*_decode_callers_image(source, max_pixels), bands=bands, workers=workers)
    if not isinstance(source, str | os.PathLike):
        raise SegmentError(f"expected a path or a PIL image, not {type(source).__name__}")
    with naming_failures(source), Path(source).open("rb") as file:
        return interpret(*_decode_file(file, max_pixels), bands=bands, workers=workers)


def _decode_file(file: IO[bytes], max_pixels: int) -> Decoded:
    format_name = identify(file)
    if format_name is None:
        raise unknown_format(file)
    if format_name != "TIFF":
        return decode(file, format_name, max_pixels)
    from segment.io.tiff import TiffRaster

    raster = TiffRaster(file)
    height, width = raster.shape
    check_size(width, height, max_pixels)
    raster.check_layout()
    return raster.samples((0, 0, height, width)), raster.encoding


def _decode_callers_image(image: Image.Image, max_pixels: int) -> Decoded:
    # Loading through Pillow loses 16-bit colour and scrambles some turned TIFFs, so while the image is
    # still only a header, its file is read instead.
    if (
        isinstance(image, ImageFile.ImageFile)
        and image.format in ("PNG", "TIFF", "AVIF")
        and image.tile
        and image.fp
        and image.tell() == 0
    ):
        position = image.fp.tell()
        try:
            return _decode_file(image.fp, max_pixels)
        finally:
            image.fp.seek(position)
    return decode_pil(image, max_pixels)
