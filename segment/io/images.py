"""Reading an image file, or a PIL image, into memory; and opening a large TIFF to be streamed."""

import io
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeGuard

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from segment.base.contents import Content, bytes_of, is_content, path_of
from segment.base.errors import SegmentError
from segment.base.limits import MAX_BANDS, MAX_PIXELS
from segment.base.placement import Placement
from segment.base.rules import ValueRange, checked_range
from segment.base.settings import RULES
from segment.base.workers import ONE_THREAD, Workers
from segment.color.opacity import full_scale
from segment.color.ranges import UNIT, find_levels
from segment.io.arrays import pixels_from_array
from segment.io.decoders import Decoded, decode, decode_pil
from segment.io.formats import SIGNATURES, identify
from segment.io.metadata import Info
from segment.io.refusals import check_size, naming_failures
from segment.io.samples import Encoding, Interpreter, Picture
from segment.io.sidecars import GDAL_DRIVERS, GEOTIFF_TAGS, NODATA_TAG, sidecars_of

if TYPE_CHECKING:
    from segment.io.tiles import TiledImage

PictureSource = str | os.PathLike[str] | Image.Image | Content
_Stored = tuple[NDArray[Any], Encoding, NDArray[np.bool_] | None]  # and which pixels have data


def is_picture(source: object) -> TypeGuard[PictureSource]:
    """Whether this is a file, in any form, or a PIL image; and not an array."""
    return isinstance(source, str | os.PathLike | Image.Image) or is_content(source)


def read_image(
    path: PictureSource,
    *,
    value_range: ValueRange | None = None,
    max_pixels: int = MAX_PIXELS,
    card: bool = False,
) -> NDArray[Any]:
    """Read the upright sRGB array that is segmented: (H, W, 3), or (H, W, 4) with alpha.

    The file's depth is kept: uint8, uint16, or float32 from 0 to 1. No-data pixels get alpha 0.
    `value_range` is the (black, white) of float, signed or 32-bit samples, if it is not to be found from them.
    With `card`, the colours are corrected by the 24-patch card in the image, which gets alpha 0.

    >>> read_image("images/coffee.png").shape
    (400, 600, 3)
    """
    given = None if value_range is None else checked_range(value_range)
    picture = read_picture(path, max_pixels=max_pixels, workers=Workers(), value_range=given)
    array, counted = picture.array, picture.counted
    has_alpha, colors = array.shape[2] in (2, 4), array
    if RULES["card"].checked("card", card):
        colors, counted = _corrected_by_card(array, counted)
    result = np.empty((*array.shape[:2], 4 if has_alpha or counted is not None else 3), array.dtype)
    # NumPy copies strided pixels several times faster by channel than by pixel.
    for channel in range(3):
        result[..., channel] = colors[..., channel if colors.shape[2] >= 3 else 0]
    if has_alpha:
        result[..., 3] = array[..., -1]
    elif counted is not None:
        result[..., 3] = full_scale(array)
    if counted is not None:
        result[~counted, 3] = 0
    return result


def _corrected_by_card(
    array: NDArray[Any], counted: NDArray[np.bool_] | None
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The colours at the array's own depth, and which pixels count."""
    from segment.color.card.card import find_card
    from segment.color.card.locating import Photo

    photo, workers = Photo.of(array, False, None), Workers()
    card, pixels = find_card(photo), pixels_from_array(photo.values, False, False, workers, (), UNIT)
    assert card.correction is not None
    planes = card.correction.of_pixels(pixels, workers).planes(slice(0, pixels.size))[:, : pixels.size]
    planes *= full_scale(array) / 255
    colors = (planes if array.dtype.kind == "f" else np.rint(planes, out=planes)).T.reshape(*pixels.shape, 3)
    outside = card.outside(pixels.shape).view(np.bool_)
    return colors, outside if counted is None else outside & counted


def read_picture(
    source: PictureSource,
    *,
    max_pixels: int = MAX_PIXELS,
    bands: bool = False,
    workers: Workers = ONE_THREAD,
    value_range: ValueRange | None = None,
    model_range: ValueRange | None = None,
    masks: Callable[[tuple[int, int], Placement], Sequence[NDArray[Any]]] = lambda shape, placement: (),
) -> Picture:
    """Read a file or PIL image as upright sRGB or, with `bands`, as upright samples as they are stored.

    `masks` returns the user's masks, given the image's (H, W) shape and placement.
    The pixels that they leave out play no part in finding the range.
    """
    if not is_picture(source):
        raise SegmentError(
            f"expected a path, bytes, an open file or a PIL image, not {type(source).__name__}"
        )
    name = name_in_messages(source)
    with naming_failures(name):
        if isinstance(source, Image.Image):
            samples, encoding, has_data = _decode_callers_image(source, max_pixels, bands)
        elif not isinstance(source, str | os.PathLike):
            held = io.BytesIO(bytes_of(source))
            samples, encoding, has_data = _decode_file(held, path_of(source), max_pixels, bands)
        else:
            with Path(source).open("rb") as file:
                samples, encoding, has_data = _decode_file(file, Path(source), max_pixels, bands)
        interpreter = Interpreter(encoding, samples.dtype, bands)
        if not interpreter.needs_levels:
            return interpreter.picture(samples, has_data, None, workers)
    whole = interpreter.part(samples, has_data)
    whole = whole._replace(masks=[*whole.masks, *masks(whole.values.shape[:2], encoding.placement)])
    with naming_failures(name):
        levels = find_levels(lambda: [whole], whole.values.shape, value_range, model_range)
        return interpreter.picture(samples, has_data, levels, workers)


def open_tiled(path: str | os.PathLike[str], *, bands: bool = False, min_pixels: int) -> "TiledImage | None":
    """Open a TIFF of at least `min_pixels` for streaming. None means that the file is for `read_picture`."""
    with naming_failures(path), ExitStack() as cleanup:
        file = cleanup.enter_context(Path(path).open("rb"))
        if identify(file) != "TIFF":
            return None
        from segment.io.tiles import tiled_image

        if image := tiled_image(Path(path), file, bands, min_pixels):
            cleanup.pop_all()
        return image


def name_in_messages(source: PictureSource) -> str | os.PathLike[str]:
    if isinstance(source, Image.Image):
        return getattr(source, "filename", "") or "the PIL image"
    if isinstance(source, str | os.PathLike):
        return source
    return path_of(source) or ("the open file" if hasattr(source, "read") else "the bytes")


def _decode_file(file: IO[bytes], path: Path | None, max_pixels: int, bands: bool) -> _Stored:
    if (format_name := identify(file)) is None:
        unknown = f"it is not an image in a supported format ({', '.join(SIGNATURES)})"
        raise SegmentError(unknown if file.read(1) else "the file is empty")
    if format_name != "TIFF":
        samples, encoding = _decode(file, format_name, max_pixels)
        if path and format_name in GDAL_DRIVERS and sidecars_of(path):
            return _with_georeference(samples, encoding, path, format_name)
        return samples, encoding, None
    from segment.io.tiff import TiffRaster

    raster = TiffRaster(file, path, bands)
    height, width = raster.shape
    check_size(width, height, max_pixels)
    raster.check_layout()
    # An image of many channels may take as much memory as one of MAX_BANDS.
    check_size(width, height, max_pixels // -(-raster.encoding.channels // MAX_BANDS))
    samples, has_data = raster.read((0, 0, height, width))
    return samples, raster.encoding, has_data


def _decode(file: IO[bytes], format_name: str, max_pixels: int) -> Decoded:
    """Only the decoder that is needed is imported."""
    if format_name == "JPEG":
        from segment.io.jpeg import decode_jpeg

        return decode_jpeg(file, max_pixels)
    if format_name == "PNG":
        from segment.io.png import decode_png

        return decode_png(file, max_pixels)
    if format_name in ("AVIF", "HEIC"):
        from segment.io.heif import decode_avif, decode_heic

        return decode_avif(file, max_pixels) if format_name == "AVIF" else decode_heic(file, max_pixels)
    return decode(file, format_name, max_pixels)


def _with_georeference(samples: NDArray[Any], encoding: Encoding, path: Path, format_name: str) -> _Stored:
    from segment.io.georeference import Georeference

    found = Georeference(path, format_name, encoding.orientation)
    if found.shape != samples.shape[:2]:  # a PIL image that has been made smaller
        return samples, encoding, None
    encoding = replace(encoding, placement=found.placement, applied=encoding.applied + found.applied)
    return samples, encoding, found.has_data((0, 0, *found.shape))


def _decode_callers_image(image: Image.Image, max_pixels: int, bands: bool) -> _Stored:
    if not isinstance(image, ImageFile.ImageFile) or image.tell() != 0:
        return *decode_pil(image, _dropped_by_pillow(image), max_pixels), None
    format_name = image.format or ""
    is_on_disk = image.filename and os.access(image.filename, os.R_OK)
    path = Path(os.fsdecode(image.filename)) if is_on_disk else None
    # Loading through Pillow loses 16-bit colour and scrambles some turned TIFFs, so while the image is
    # still only a header, its file is read instead.
    is_unloaded = image.tile or getattr(image, "_im", True) is None  # Pillow 13 gives an AVIF no tiles
    if is_unloaded and image.fp and format_name in ("PNG", "TIFF", "AVIF"):
        position = image.fp.tell()
        try:
            return _decode_file(image.fp, path, max_pixels, bands)
        finally:
            image.fp.seek(position)
    samples, encoding = decode_pil(image, _dropped_by_pillow(image), max_pixels)
    has_tags = any(code in getattr(image, "tag_v2", ()) for code in (*GEOTIFF_TAGS, NODATA_TAG))
    if path and format_name in GDAL_DRIVERS and (has_tags or sidecars_of(path)):
        return _with_georeference(samples, encoding, path, format_name)
    return samples, encoding, None


def _dropped_by_pillow(image: Image.Image) -> Info:
    if image.format in ("PNG", "AVIF"):
        from segment.io.heif import avif_info
        from segment.io.png import png_info

        with suppress(OSError, TypeError), Path(getattr(image, "filename", "")).open("rb") as file:
            return png_info(file) if image.format == "PNG" else avif_info(file.read())
    return {}
