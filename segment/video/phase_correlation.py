"""How far the camera has turned between two frames, by phase correlation of thumbnails (Kuglin and Hines 1975)."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.color.pixels import Pixels, centres

_SIDE = 128  # Smaller is faster, but at 64 the shift is too coarse to align fine texture.
_WINDOW = np.outer(np.hanning(_SIDE), np.hanning(_SIDE)).astype(np.float32)
_TINY = 1e-6  # A flat frame must not divide by zero.


class Thumbnail:
    """A frame, reduced only when it is first compared, so that a still camera pays nothing."""

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels

    def shift_to(self, other: "Thumbnail") -> tuple[int, int]:
        """The rows and columns to add to a place in this frame to find it in another of the same shape."""
        product = other._spectrum * self._spectrum.conj()
        correlation = np.fft.irfft2(product / (np.sqrt(abs(product)) + _TINY))
        (row, column), (height, width) = divmod(int(correlation.argmax()), _SIDE), self.pixels.shape
        down, across = _peak(correlation[:, column], row), _peak(correlation[row], column)
        return round(down * height), round(across * width)

    @cached_property
    def _spectrum(self) -> NDArray[Any]:
        rows, columns = (centres(side, _SIDE) for side in self.pixels.shape)
        planes = self.pixels.take(rows[:, None], columns).planes(slice(0, _SIDE**2))
        levels = np.nan_to_num(planes[len(planes) // 2]).reshape(_SIDE, _SIDE)
        return np.fft.rfft2((levels - levels.mean()) * _WINDOW)


def _peak(line: NDArray[Any], place: int) -> float:
    """The top of a parabola through the highest value and its neighbours, from -0.5 to 0.5 of the line."""
    before, top, after = line.take([place - 1, place, place + 1], mode="wrap").tolist()
    fraction = (after - before) / (2 * (2 * top - before - after) + _TINY)
    return float(((place + fraction) / _SIDE + 0.5) % 1 - 0.5)
