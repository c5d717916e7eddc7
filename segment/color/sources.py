"""From what a user passes as an image (a path, a PIL image or an array) to its counted pixels."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segment.color.arrays import as_array, pixels_from_array
from segment.color.masks import read_mask
from segment.color.pixels import Pixels
from segment.color.points import CHUNK
from segment.color.spaces import convert, convert_rows, parse_colors
from segment.context import Context, timed
from segment.errors import SegmentError
from segment.io.images import Picture, read_picture
from segment.workers import spans

ImageSource: TypeAlias = "str | os.PathLike[str] | Image.Image | NDArray[Any]"
NOTHING_COUNTED = "no pixel is left to count: every one is transparent, masked, ignored or without data"
_IGNORE_DISTANCE = 10.0  # in Lab: the shades of a sheet of paper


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
        picture = Picture(as_array(source), (), (), None)
    else:
        raise SegmentError(f"an image is a path, a PIL image or an array, not {type(source).__name__}")
    context.notices.extend(picture.notices)
    with timed(context.timings, "histogram"):
        masks = [] if picture.counted is None else [picture.counted]
        if options.mask is not None:
            masks.append(read_mask(options.mask, picture.array.shape[:2], options.max_pixels))
        pixels = pixels_from_array(picture.array, bands, bgr, context.workers, masks)
        pixels.applied, pixels.noise = picture.applied, options.noise
        if options.ignore is not None:
            pixels.hide(_far_from_ignored(pixels, context), context.workers)
    return pixels


def _far_from_ignored(pixels: Pixels, context: Context) -> NDArray[np.bool_]:
    options = context.options
    space = "bands" if options.space == "bands" else "lab"
    colors = convert_rows(parse_colors(options.ignore, space, pixels.channels), space).astype(np.float32)
    distance = options.ignore_distance
    if distance is None:
        distance = 0.0 if space == "bands" else _IGNORE_DISTANCE
    far = np.ones(pixels.size, np.bool_)

    def compare(span: slice) -> None:
        planes = convert(pixels.planes(span), space)[:, : span.stop - span.start]
        for color in colors:
            offsets = planes - color[:, None]
            far[span] &= np.square(offsets, out=offsets).sum(axis=0) > distance**2

    context.workers.map(compare, spans(pixels.size, CHUNK))
    return far.reshape(pixels.shape)
