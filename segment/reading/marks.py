"""From the scribbles that users give to marked pixels."""

import os
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.limits import MAX_CLASSES
from segment.io.images import read_picture
from segment.pixels.pixels import Pixels
from segment.points.planes import Bytes

_FORMS = "an (H, W) integer array, an 8-bit RGB or RGBA array, a PIL image or an image file"


class Marks(NamedTuple):
    """The marked pixels that are counted."""

    places: NDArray[np.intp]  # rising indices into the pixels in row order
    labels: Bytes
    classes: int

    def within(self, span: slice) -> tuple[NDArray[np.intp], Bytes]:
        """The places, from the span's start, and the labels of the marks in a span."""
        first, stop = np.searchsorted(self.places, (span.start, span.stop))
        return self.places[first:stop] - span.start, self.labels[first:stop]


def read_marks(scribbles: Any, pixels: Pixels, max_pixels: int, journal: Journal) -> Marks:
    """The marks that the scribbles put on an image."""
    with journal.timed("scribbles"):
        drawing = _drawing(scribbles, max_pixels)
        if drawing.shape[:2] != pixels.shape:
            raise InvalidValue(
                f"the scribbles have shape {drawing.shape[:2]}, but the image has {pixels.shape} "
                "(height, width); draw them at the image's size"
            )
        if drawing.ndim == 3:
            from segment.reading.strokes import painted_marks

            places, values = painted_marks(drawing)
        else:
            places = np.flatnonzero(drawing != 0)
            values = drawing.take(places)
        kinds, labels = np.unique(values, return_inverse=True)
        _check_kinds(kinds)
        if pixels.has_uncounted:
            counted = pixels.counted().take(places)
            places, labels = places[counted], labels[counted]
            if not (found := np.bincount(labels, minlength=len(kinds))).all():
                raise InvalidValue(
                    f"the scribbles of class {found.argmin()} lie only on pixels that are transparent, "
                    "masked or ignored"
                )
        return Marks(places, labels.astype(np.uint8), len(kinds))


def _check_kinds(kinds: NDArray[Any]) -> None:
    if not len(kinds):
        raise InvalidValue("the scribbles have no marks; mark at least two classes")
    if kinds[0] < 0 or not np.isfinite(kinds).all() or (kinds != np.floor(kinds)).any():
        raise InvalidValue("scribbles must be whole numbers: 0 where unmarked, and above 0 for the classes")
    if len(kinds) == 1:
        raise InvalidValue(
            "the scribbles mark only one class; mark at least two, such as the object and its background, "
            "each with its own value or colour"
        )
    if len(kinds) > MAX_CLASSES:
        raise InvalidValue(f"the scribbles mark {len(kinds)} classes; the limit is {MAX_CLASSES}")


def _drawing(source: Any, max_pixels: int) -> NDArray[Any]:
    """(H, W) numbers that are meant exactly, or an (H, W, 1 to 4) picture of bytes."""
    if isinstance(source, str | os.PathLike | Image.Image):
        picture: NDArray[Any] = read_picture(source, max_pixels=max_pixels).array
        if (indices := _palette_indices(source)) is not None:
            return indices
        if picture.dtype == np.uint8:
            return picture
        if picture.shape[2] == 1 and len(np.unique(picture)) <= MAX_CLASSES:
            return picture[..., 0] if picture.dtype.kind == "u" else np.rint(picture[..., 0] * 65535)
        scale = np.float32(255 if picture.dtype.kind == "f" else 255 / 65535)
        narrowed: Bytes = np.rint(picture * scale).astype(np.uint8)
        return narrowed
    try:
        array = np.asarray(source)
    except ValueError:
        raise InvalidValue("the scribbles' rows differ in length") from None
    array = array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array
    if array.ndim == 2 and array.dtype.kind in "buif":
        return array.view(np.uint8) if array.dtype.kind == "b" else array
    if array.ndim == 3 and array.shape[2] <= 4 and array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    raise InvalidValue(f"scribbles are {_FORMS}, not {array.dtype} values of shape {array.shape}")


def _palette_indices(source: Any) -> Bytes | None:
    """An indexed picture's upright indices, unless its transparency shows it to be a layer of paint."""
    try:
        with nullcontext(source) if isinstance(source, Image.Image) else Image.open(source) as image:
            if image.mode != "P":
                return None
            upright = ImageOps.exif_transpose(image)
    except (OSError, Image.DecompressionBombError):  # a file that only the other decoders read
        return None
    indices = np.asarray(upright)
    if upright.has_transparency_data:
        alpha = np.asarray(upright.convert("RGBA"))[..., 3]
        if (alpha[indices != 0] < 255).any():
            return None
    return indices
