"""Which pixels an alpha channel leaves visible."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FAINT = 0.01  # of the greatest opacity: background removers leave 1 or 2 of 255
_SAMPLE_STEP = 61  # A sparse sample usually finds an opaque pixel, and spares a full pass.


def faintness(alphas: Iterable[NDArray[Any]]) -> float:
    """The alpha up to which pixels are invisible, for an image that comes in (H, W) parts.

    It follows the most opaque pixel, so an image that is evenly faint loses none.
    """
    peak = 0.0
    for alpha in alphas:
        for looked_at in (alpha[::_SAMPLE_STEP, ::_SAMPLE_STEP], alpha):
            if (peak := max(peak, float(np.fmax.reduce(looked_at, axis=None)))) == full_scale(alpha):
                return _FAINT * peak
    return _FAINT * peak


def is_faint(alpha: NDArray[Any]) -> bool:
    """Whether some pixels have alpha, but none is opaque."""
    return 0 < faintness([alpha]) < _FAINT * full_scale(alpha)


def full_scale(values: NDArray[Any]) -> int:
    """The value of their type that means opaque, or white."""
    return 1 if values.dtype.kind == "f" else int(np.iinfo(values.dtype).max)
