"""Masks: arrays that are true where pixels count, or pictures as people paint and save them."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segment.base.errors import InvalidValue
from segment.base.workers import Workers
from segment.io.images import Picture, read_picture
from segment.pixels.painting import label_counts
from segment.reading.arrays import as_array

_LEVELS_OF_A_HARD_MASK = 8
_RINGING = 4  # JPEG can leave whole blocks this far from black
_SHARE_ON_RAMPS = (
    0.4  # of the faint pixels of a soft mask, at least; the ids of a label image lie in flat areas
)


class MaskRule(NamedTuple):
    """How a picture is read as a mask: by its alpha if it has transparency, and otherwise by its brightness."""

    by_alpha: bool
    threshold: float

    @classmethod
    def of(cls, parts: Iterable[Picture]) -> "MaskRule":
        """The rule for a picture that comes in parts. Soft edges and JPEG ringing are cut half-way."""
        transparent, everywhere, on_ramps = False, np.zeros((2, 256)), np.zeros((2, 256))
        for part in parts:
            has_alpha = part.array.shape[2] in (2, 4)
            transparent = transparent or (has_alpha and not part.array[..., -1].all())
            for by_alpha in range(1 + has_alpha) if part.array.dtype == np.uint8 else ():
                levels = _levels(part, bool(by_alpha))
                inner = levels[:-1, :-1]
                everywhere[by_alpha] += label_counts(levels, Workers(1))
                sloping = (inner != levels[1:, :-1]) | (inner != levels[:-1, 1:])
                on_ramps[by_alpha] += np.bincount(inner[sloping], minlength=256)
        found = np.flatnonzero(everywhere[int(transparent)])
        if len(found) <= _LEVELS_OF_A_HARD_MASK or found[-1] < 128:
            return cls(transparent, 0)
        faint = int(transparent), slice(_RINGING + 1, found[-1] // 2 + 1)
        is_soft = on_ramps[faint].sum() >= _SHARE_ON_RAMPS * everywhere[faint].sum()
        return cls(transparent, int(found[-1]) // 2 if is_soft else 0)

    def apply(self, part: Picture) -> NDArray[np.bool_]:
        inside = np.asarray(_levels(part, self.by_alpha) > self.threshold)
        return inside if part.counted is None else inside & part.counted


def _levels(part: Picture, by_alpha: bool) -> NDArray[Any]:
    image = part.array
    if by_alpha or image.shape[2] < 3:
        return np.ascontiguousarray(image[..., -1 if by_alpha else 0])
    return np.ascontiguousarray(np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2]))


def check_mask_shape(mask_shape: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if mask_shape != shape:
        raise InvalidValue(f"the mask has shape {mask_shape}, but the image has {shape} (height, width)")


def read_mask(mask: Any, shape: tuple[int, ...], max_pixels: int) -> NDArray[Any]:
    """An (H, W) bool or uint8 array that is not 0 where pixels count."""
    if isinstance(mask, str | os.PathLike | Image.Image):
        picture = read_picture(mask, max_pixels=max_pixels)
        mask = MaskRule.of([picture]).apply(picture)
    flags = as_array(mask)
    flags = flags[..., 0] if flags.ndim == 3 and flags.shape[2] == 1 else flags
    if flags.dtype.kind not in "buif":
        raise InvalidValue(
            f"a mask is an image file or an array of booleans or numbers, not of {flags.dtype}"
        )
    check_mask_shape(flags.shape, shape)
    if flags.dtype.kind == "f" and ((flags > 0) & (flags < 1)).any():
        raise InvalidValue("the mask has values between 0 and 1; say where to cut it, as in mask > 0.5")
    return flags if flags.dtype in (np.bool_, np.uint8) else np.greater(np.abs(flags), 0)
