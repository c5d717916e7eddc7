"""Colour cards of known size and place, drawn onto any picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Bytes
from segment.color.card.correction import TRUE_COLORS

_PATCH = 200  # pixels on the drawing, which is then reduced


def with_card(
    ground: Bytes,
    patch: float,
    degrees: float = 0,
    gap: float = 0.15,
    colors: NDArray[np.float64] = TRUE_COLORS,
) -> Bytes:
    """The picture with a card at its centre. ``patch`` is a patch's side in pixels, and ``gap`` a share of that."""
    pitch, border = round(_PATCH * (1 + gap)), _PATCH // 3
    card = np.full((3 * pitch + _PATCH + 2 * border, 5 * pitch + _PATCH + 2 * border, 3), 24, np.float32)
    for index, color in enumerate(colors):
        top, left = border + index // 6 * pitch, border + index % 6 * pitch
        card[top : top + _PATCH, left : left + _PATCH] = color
    centre, size = np.divide(card.shape[1::-1], 2), ground.shape[1::-1]
    turn = cv2.getRotationMatrix2D(tuple(centre), degrees, patch / _PATCH)
    turn[:, 2] += np.divide(size, 2) - centre
    soft = cv2.GaussianBlur(card, (0, 0), 0.6 * _PATCH / patch)  # as a lens would
    drawn = cv2.warpAffine(soft, turn, size, ground.astype(np.float32), borderMode=cv2.BORDER_TRANSPARENT)
    return np.asarray(np.rint(drawn), np.uint8)
