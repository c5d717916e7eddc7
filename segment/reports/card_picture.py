"""The picture by which the colour card is checked."""

import numpy as np

from segment.base.planes import Bytes
from segment.model.segmentation import Segmentation
from segment.reports.preview import Preview

_HEIGHT, _MOST_WIDTH = 480, 1440


def card_picture(result: Segmentation) -> Bytes:
    """The photograph with the card left out and outlined, and beside it the card as it was read."""
    import cv2

    card, photo = result.posterior.pixels.card, Preview(result, _MOST_WIDTH, _HEIGHT).photo()
    assert card is not None
    corners = card.outline * np.divide(photo.shape[1::-1], result.labels.shape[::-1])
    cv2.polylines(photo, [np.rint(corners).astype(np.int32)], True, (255, 0, 255), 2, cv2.LINE_AA)
    width = max(1, len(photo) * card.view.shape[1] // len(card.view))
    return np.hstack([photo, np.asarray(cv2.resize(card.view, (width, len(photo))), np.uint8)])
