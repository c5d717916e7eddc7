"""Small pictures of a result, at a cost that does not grow with the image."""

import numpy as np

from segment.base.planes import Bytes
from segment.base.workers import ONE_THREAD
from segment.color.painting import paint_colors
from segment.color.pixels import centres
from segment.model.posterior import grey_levels
from segment.model.segmentation import Segmentation, overlay_of
from segment_kernels.classify import UNCOUNTED

BACKDROP = 228  # the grey that shows where pixels are not counted
_THUMBNAIL_SIDE, _LARGE_SIDE = 160, 1280  # larger ones show more, but every image pays for encoding them
_CARD_PHOTO_BOX = 1440, 480  # width and height


def fitted(shape: tuple[int, ...], width: int, height: int) -> tuple[int, int]:
    """The largest (height, width) within the box that keeps the shape's proportions."""
    zoom = min(height / shape[0], width / shape[1])
    return max(1, round(shape[0] * zoom)), max(1, round(shape[1] * zoom))


class Preview:
    """The pixels on an even grid that fits a box."""

    def __init__(self, result: Segmentation, width: int, height: int) -> None:
        self._result, shape = result, result.labels.shape
        self._rows, self._columns = map(centres, shape, fitted(shape, width, height))
        self.labels = result.labels.take(self._rows, axis=0).take(self._columns, axis=1)
        self.pixels = result.posterior.pixels.take(self._rows[:, None], self._columns)

    def panels(self) -> list[Bytes]:
        """The photograph, its pixels in their classes' colours, and the classes outlined on it."""
        photo = self.photo()
        return [photo, self.segmentation(), overlay_of(photo.copy(), self.labels, ONE_THREAD)]

    def photo(self) -> Bytes:
        photo = self.pixels.rgb(ONE_THREAD)
        if self.pixels.has_uncounted:
            photo[self.labels == UNCOUNTED] = BACKDROP
        return photo

    def segmentation(self) -> Bytes:
        palette = self._result.model.palette
        palette[UNCOUNTED] = BACKDROP
        return paint_colors(self.labels, palette, ONE_THREAD)

    def probability_maps(self, count: int) -> Bytes:
        """(count, height, width) for the first classes."""
        return grey_levels(self._result.posterior.sampled(self._rows, self._columns)[:count])


def thumbnail(result: Segmentation) -> Bytes:
    return np.hstack(Preview(result, _THUMBNAIL_SIDE, _THUMBNAIL_SIDE).panels())


def large_preview(result: Segmentation, is_streamed: bool) -> Bytes:
    """The photograph for the gallery. Browsers cannot show a streamed image's maps, so it gets all its panels."""
    pixels = result.posterior.pixels
    side = min(_LARGE_SIDE, max(pixels.shape))
    if is_streamed:
        return np.hstack(Preview(result, side, side).panels())
    if side == max(pixels.shape) and not pixels.has_uncounted:
        return pixels.rgb(ONE_THREAD)
    return Preview(result, side, side).photo()


def card_picture(result: Segmentation) -> Bytes:
    """The photograph with the card left out and outlined, and beside it the card as it was read."""
    import cv2

    card, photo = result.posterior.pixels.card, Preview(result, *_CARD_PHOTO_BOX).photo()
    assert card is not None
    corners = card.outline * np.divide(photo.shape[1::-1], result.labels.shape[::-1])
    cv2.polylines(photo, [np.rint(corners).astype(np.int32)], True, (255, 0, 255), 2, cv2.LINE_AA)
    width = max(1, len(photo) * card.view.shape[1] // len(card.view))
    return np.hstack([photo, np.asarray(cv2.resize(card.view, (width, len(photo))), np.uint8)])
