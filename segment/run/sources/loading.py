"""From what a user passes as an image (a file, a PIL image or an array) to its counted pixels."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.placement import NOWHERE, Placement
from segment.base.planes import CHUNK
from segment.base.settings import Reading
from segment.base.workers import Workers, spans
from segment.color.pixels import Pixels
from segment.color.ranges import UNIT, UNUSED_RANGE
from segment.color.spaces import convert, convert_rows, parse_colors
from segment.io.annotations.masks import read_mask
from segment.io.arrays import as_array, pixels_from_array
from segment.io.image_types import ImageSource
from segment.io.images import is_picture, read_picture
from segment.io.samples import Picture

_IGNORE_DISTANCE = 10.0  # in Lab: the shades of a sheet of paper


def load_pixels(
    source: ImageSource | Picture, reading: Reading, workers: Workers, journal: Journal, mask: Any = None
) -> Pixels:
    """The image's pixels, less those left out by alpha, ``mask``, ``drop_background`` or ``ignore``."""
    bands, bgr = reading.as_stored, reading.channel_order == "bgr"

    if getattr(mask, "ndim", 0) == 3 and mask.shape[2] > 4:  # its channels come first too
        mask = as_array(mask, reading.channel_axis)

    @cache
    def own_masks(shape: tuple[int, int], placement: Placement = NOWHERE) -> list[NDArray[Any]]:
        return (
            [] if mask is None else [read_mask(mask, shape, reading.max_pixels, journal.notices, placement)]
        )

    if is_picture(source):
        with journal.timed("read"):
            source = read_picture(
                source,
                max_pixels=reading.max_pixels,
                bands=bands,
                workers=workers,
                value_range=reading.value_range,
                model_range=reading.model_range,
                masks=own_masks,
            )
    if not isinstance(source, Picture | list | tuple) and not hasattr(source, "__array__"):
        raise InvalidValue(
            f"an image is a path, bytes, an open file, a PIL image or an array, not {type(source).__name__}"
        )
    with journal.timed("histogram"):
        if isinstance(source, Picture):
            masks = [
                *([] if source.counted is None else [source.counted]),
                *own_masks(source.array.shape[:2], source.placement),
            ]
            pixels = pixels_from_array(source.array, bands, False, workers, masks, UNIT)
            pixels.applied, pixels.placement, pixels.levels = source.applied, source.placement, source.levels
            journal.notices.extend(source.notices)
        else:
            array = as_array(source, reading.channel_axis)
            pixels = pixels_from_array(
                array,
                bands,
                bgr,
                workers,
                own_masks(array.shape[:2]),
                reading.value_range,
                reading.model_range,
            )
            journal.notices.extend(pixels.levels.notices if pixels.levels else ())
        if reading.value_range and not (bands or pixels.levels):
            journal.notices.append(UNUSED_RANGE)
        if reading.drop_background:
            _drop_backdrop(pixels, bands, workers, journal)
        if reading.ignore is not None:
            pixels.hide(_far_from_ignored(pixels, reading, workers), workers)
    return pixels


def _drop_backdrop(pixels: Pixels, bands: bool, workers: Workers, journal: Journal) -> None:
    from segment.cutout.backdrop import subject_of  # needs OpenCV

    with journal.timed("backdrop"):
        if (subject := subject_of(pixels, bands, workers)) is None:
            journal.notices.append(
                "drop_background found no plain backdrop round a subject, so the image is left whole"
            )
        else:
            pixels.hide(subject, workers)


def _far_from_ignored(pixels: Pixels, reading: Reading, workers: Workers) -> NDArray[np.bool_]:
    space = "bands" if reading.as_stored else "lab"
    colors = convert_rows(parse_colors(reading.ignore, space, pixels.channels), space).astype(np.float32)
    distance = reading.ignore_distance
    if distance is None:
        distance = 0.0 if space == "bands" else _IGNORE_DISTANCE
    far = np.ones(pixels.size, np.bool_)

    def compare(span: slice) -> None:
        planes = convert(pixels.planes(span), space)[:, : span.stop - span.start]
        for color in colors:
            offsets = planes - color[:, None]
            far[span] &= np.square(offsets, out=offsets).sum(axis=0) > distance**2

    workers.map(compare, spans(pixels.size, CHUNK))
    return far.reshape(pixels.shape)
