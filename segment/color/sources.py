"""From what a user passes as an image (a path, a PIL image or an array) to its counted pixels."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segment.color.arrays import pixels_from_array
from segment.color.pixels import Pixels
from segment.color.points import CHUNK
from segment.color.spaces import convert, convert_rows, parse_colors
from segment.context import Context, timed
from segment.errors import SegmentError
from segment.io.images import Picture, read_picture
from segment.workers import spans

ImageSource: TypeAlias = "str | os.PathLike[str] | Image.Image | NDArray[Any]"
NOTHING_COUNTED = "no pixel is left to count: every one is transparent, masked, ignored or without data"
_LEVELS_OF_A_HARD_MASK = 8


def is_image(source: object) -> bool:
    """Whether this is one image, not a collection of them."""
    return isinstance(source, str | os.PathLike | Image.Image | Picture) or (
        isinstance(source, np.ndarray) and source.ndim < 4
    )


def load_pixels(source: "ImageSource | Picture", context: Context) -> Pixels:
    """The image's pixels for the options' space, less those left out by alpha, ``mask`` or ``ignore``."""
    options = context.options
    bands, bgr = options.space == "bands", options.channel_order == "bgr"
    if isinstance(source, str | os.PathLike | Image.Image):
        with timed(context.timings, "read"):
            source = read_picture(source, max_pixels=options.max_pixels, bands=bands)
    if isinstance(source, Picture):
        picture, bgr = source, False
    elif isinstance(source, list | tuple) or hasattr(source, "__array__"):
        picture = Picture(_as_array(source), (), (), None)
    else:
        raise SegmentError(f"an image is a path, a PIL image or an array, not {type(source).__name__}")
    context.notices.extend(picture.notices)
    with timed(context.timings, "histogram"):
        pixels = pixels_from_array(picture.array, bands, bgr, context.workers)
        pixels.applied = picture.applied
        if picture.counted is not None:
            pixels.hide(picture.counted, context.workers)
        if options.mask is not None:
            pixels.hide(read_mask(options.mask, pixels.shape, options.max_pixels), context.workers)
        if options.ignore is not None:
            pixels.hide(_far_from_ignored(pixels, context), context.workers)
    return pixels


def _as_array(source: Any) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.asanyarray(source)
    except ValueError:
        raise SegmentError("the image's rows differ in length") from None
    return array


def read_mask(mask: Any, shape: tuple[int, int], max_pixels: int) -> NDArray[Any]:
    """An (H, W) bool or uint8 array that is not 0 where pixels count."""
    if isinstance(mask, str | os.PathLike | Image.Image):
        mask = painted_area(read_picture(mask, max_pixels=max_pixels).array)
    flags = _as_array(mask)
    flags = flags[..., 0] if flags.ndim == 3 and flags.shape[2] == 1 else flags
    if flags.dtype.kind not in "buif":
        raise SegmentError(
            f"a mask is an image file or an array of booleans or numbers, not of {flags.dtype}"
        )
    if flags.shape != shape:
        raise SegmentError(f"the mask has shape {flags.shape}, but the image has {shape} (height, width)")
    return flags if flags.dtype in (np.bool_, np.uint8) else np.greater(np.abs(flags), 0)


def painted_area(image: NDArray[Any]) -> NDArray[np.bool_]:
    """Where an (H, W, C) mask picture is opaque if it has transparency, and otherwise not black."""
    if image.shape[2] in (2, 4) and not image[..., -1].all():
        level = image[..., -1]
    else:
        level = np.maximum.reduce([image[..., channel] for channel in range(1 if image.shape[2] < 3 else 3)])
    # Soft edges and JPEG ringing give many levels, and then the edge lies half-way. Label images have few.
    edges = level[:, 1:][level[:, 1:] != level[:, :-1]]
    is_soft = len(np.unique(edges)) > _LEVELS_OF_A_HARD_MASK and level.max() > 127
    return np.asarray(level > (level.max() / 2 if is_soft else 0))


def _far_from_ignored(pixels: Pixels, context: Context) -> NDArray[np.bool_]:
    options = context.options
    space = "bands" if options.space == "bands" else "lab"
    colors = convert_rows(parse_colors(options.ignore, space, pixels.channels), space).astype(np.float32)
    far = np.ones(pixels.size, np.bool_)

    def compare(span: slice) -> None:
        planes = convert(pixels.planes(span), space)[:, : span.stop - span.start]
        for color in colors:
            offsets = planes - color[:, None]
            far[span] &= np.square(offsets, out=offsets).sum(axis=0) > options.ignore_distance**2

    context.workers.map(compare, spans(pixels.size, CHUNK))
    return far.reshape(pixels.shape)
