"""From the scribbles that users give to marked pixels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.limits import MAX_CLASSES
from segment.base.planes import Bytes
from segment.base.workers import ONE_THREAD
from segment.color.opacity import full_scale
from segment.color.painting import label_counts
from segment.color.pixels import Pixels
from segment.io.annotations.ids import Ids, as_bytes, read_ids
from segment.io.images import is_picture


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
            from segment.io.annotations.strokes import painted_marks

            places, values = painted_marks(drawing)
        else:
            places = np.flatnonzero(drawing != 0)
            values = drawing.take(places)
        distinct, labels = np.unique(values, return_inverse=True)
        _check_values(distinct)
        if pixels.has_uncounted:
            counted = pixels.counted().take(places)
            places, labels = places[counted], labels[counted]
            if not (found := np.bincount(labels, minlength=len(distinct))).all():
                raise InvalidValue(
                    f"the scribbles of class {found.argmin()} lie only on pixels that are transparent, "
                    "masked or ignored"
                )
        return Marks(places, labels.astype(np.uint8), len(distinct))


def _check_values(distinct: NDArray[Any]) -> None:
    if not len(distinct):
        raise InvalidValue("the scribbles have no marks; mark at least two classes")
    if distinct[0] < 0 or not np.isfinite(distinct).all() or (distinct != np.floor(distinct)).any():
        raise InvalidValue("scribbles must be whole numbers: 0 where unmarked, and above 0 for the classes")
    if len(distinct) == 1:
        raise InvalidValue(
            "the scribbles mark only one class; mark at least two, such as the object and its background, "
            "each with its own value or colour"
        )
    if len(distinct) > MAX_CLASSES:
        raise InvalidValue(f"the scribbles mark {len(distinct)} classes; the limit is {MAX_CLASSES}")


def _drawing(source: Any, max_pixels: int) -> NDArray[Any]:
    """(H, W) numbers that are meant exactly, or an (H, W, 1 to 4) picture of bytes."""
    ids, is_file = read_ids(source, max_pixels), is_picture(source)
    stored, alpha = ids.stored, ids.alpha
    if stored.shape[2] == 1:
        numbers = stored[..., 0] if ids.has_data is None else np.where(ids.has_data, stored[..., 0], 0)
        if ids.palette is not None:
            are_exact = alpha is None or not (alpha[numbers != 0] < 255).any()  # else it is a layer of paint
        else:
            # A file of 8 bits, or of many levels, may have been painted with a soft brush.
            may_be_soft = is_file and (stored.dtype == np.uint8 or len(np.unique(numbers)) > MAX_CLASSES)
            are_exact = alpha is None and not may_be_soft
        if are_exact and not _is_trimap(ids):
            has_fractions = is_file and stored.dtype.kind == "f" and numbers.max() <= 1
            return np.rint(numbers * 65535) if has_fractions else numbers
    picture = as_bytes(ids.shown)
    return np.ascontiguousarray(picture) if alpha is None else np.dstack([picture, as_bytes(alpha)])


def _is_trimap(ids: Ids) -> bool:
    """Whether numbers are really black and white marks, with grey between them."""
    if ids.palette is None:
        has_white = ids.stored.dtype in (np.uint8, np.uint16) and ids.stored.max() == full_scale(ids.stored)
    else:
        used = ids.palette[: int(ids.stored.max()) + 1]
        has_white = used.max() == 255 and (used == used[:, :1]).all()
    if not has_white:
        return False
    from segment.io.annotations.strokes import grey_between

    levels = np.ascontiguousarray(as_bytes(ids.shown)[..., 0])
    return np.count_nonzero(label_counts(levels, ONE_THREAD)) == 3 and grey_between(levels) is not None
