"""The card as it was found in one image, and the reasons for which it cannot be used."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.planes import Bytes, Doubles
from segment.color.card.correction import TRUE_COLORS, Correction, fit_correction
from segment.color.card.locating import (
    CENTRES,
    STEPS,
    Grid,
    Photo,
    body_of,
    flat_view,
    grids_in,
    patch_colors,
)

_BURNT = 252  # a channel this bright may have been cut off
_MOST_BURNT = 6  # With more patches burnt out, the rest would lack some grey or hue.
# The CIEDE2000 that may be left on the worst patch, and on the third worst. Less refuses poor cameras, and more lets
# a leaf or a shadow's edge pass. ``evaluate.py DATA cards`` shows both.
_MOST_ERROR, _MOST_THIRD_ERROR = 15.0, 8.0
_SPOT = STEPS // 7  # The spot of true colour reaches this far from a patch's centre in the view.


class NoCard(InvalidValue):
    """The image shows no card at all."""


class Card(NamedTuple):
    grid: Grid
    outline: Doubles  # (4, 2): the corners of its body in the image, as x and y
    correction: Correction | None  # None if it only gives the scale
    errors: Doubles  # the CIEDE2000 that is left on each patch that is not burnt out
    view: Bytes  # the card from straight above, corrected, with a spot of the true colour on each patch

    def outside(self, shape: tuple[int, int]) -> Bytes:
        """(H, W): 0 on the card, and 1 elsewhere."""
        mask = np.ones(shape, np.uint8)
        cv2.fillConvexPoly(mask, np.rint(self.outline).astype(np.int32), 0)
        return mask

    @property
    def patch_pixels(self) -> float:
        """The side of a square with a patch's area."""
        return float(np.sqrt(abs(np.linalg.det(self.grid.patch_sides())).mean()))

    @property
    def slant(self) -> float:
        """By what share the patches' longest side exceeds the shortest: 0 if the camera looks straight at it."""
        stretches = np.linalg.svd(self.grid.patch_sides(), compute_uv=False)
        return float(stretches.max() / stretches.min() - 1)

    def facts(self) -> dict[str, Any]:
        """For the report."""
        facts = {"corners": self.outline.round(1).tolist(), "patch_pixels": round(self.patch_pixels, 2)}
        if self.correction:
            facts |= {"error": round(self.errors.mean(), 2), "worst_error": round(self.errors.max(), 2)}
        return facts


def find_card(photo: Photo, corrects: bool = True) -> Card:
    """The colours are checked even if they are not to be corrected: nothing else tells a card from a seed tray."""
    refusal: InvalidValue = NoCard(
        "no 24-patch colour card was found; it must be in view, in colour, with patches of 15 pixels or more"
    )
    for grid in grids_in(photo):
        try:
            fitted, errors = _checked_correction(patch_colors(photo, grid))
        except InvalidValue as error:
            refusal = error
        else:
            correction = fitted if corrects else None
            return Card(grid, body_of(photo, grid), correction, errors, _view(photo, grid, correction))
    raise refusal


def usable_patches(patches: Doubles) -> NDArray[np.bool_]:
    """Those that are not burnt out."""
    return np.asarray(patches.max(axis=1) < _BURNT)


def _checked_correction(patches: Doubles) -> tuple[Correction, Doubles]:
    used = usable_patches(patches)
    if (burnt := np.count_nonzero(~used)) > _MOST_BURNT:
        raise InvalidValue(f"the colour card is burnt out in {burnt} of its 24 patches; use less exposure")
    correction = fit_correction(patches, used)
    errors = correction.errors(patches)[used]
    third, _, worst = np.sort(errors[:-1])[-3:]  # the last is black, which shows mostly noise and glare
    if not (worst <= _MOST_ERROR and third <= _MOST_THIRD_ERROR):
        raise InvalidValue(
            "the colour card is partly hidden, unevenly lit or no ColorChecker: after correction, a patch is "
            f"still off by {worst:.0f} (CIEDE2000)"
        )
    return correction, errors


def _view(photo: Photo, grid: Grid, correction: Correction | None) -> Bytes:
    view = flat_view(photo, grid, 1).astype(np.float64) * 255
    if correction:
        view[:] = correction.of_colors(view.reshape(-1, 3)).reshape(view.shape)
    for (x, y), color in zip((CENTRES.astype(int) + 1) * STEPS, TRUE_COLORS, strict=True):
        view[y - _SPOT : y + _SPOT + 1, x - _SPOT : x + _SPOT + 1] = color
    return np.asarray(np.rint(view), np.uint8)
