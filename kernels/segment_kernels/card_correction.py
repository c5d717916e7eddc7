"""Undoing a camera's rendering of colour, as a colour card has measured it."""

from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.conversions import encoded, linear
from segment_kernels.declarations import In1, In2, Out2, helper
from segment_kernels.elementary import exp2, log2
from segment_kernels.lanes import WIDTH, Lanes, load, splat, store, where

_NEARLY_BURNT = 245.0  # From here to white, in all three channels, a pixel's hue is less and less known.


@helper
def _least(one: Lanes, other: Lanes) -> Lanes:
    return where(one < other, one, other)


@helper
def _most(one: Lanes, other: Lanes) -> Lanes:
    return where(one > other, one, other)


@helper
def _within(value: Lanes, slack: float) -> Lanes:
    return _least(_most(value, splat(-slack)), splat(255 + slack))


@helper
def _mixed(row: Any, red: Lanes, green: Lanes, blue: Lanes) -> Lanes:
    return red * row[0] + green * row[1] + blue * row[2]


@helper
def _light(value: Lanes, curve: Any) -> Lanes:
    light, squared = linear(value), value * value * (1 / 255**2)
    stops = log2(where(light > 1e-7, light, 1e-7)) * curve[0] + squared * squared * curve[1]
    return exp2(stops)


@kernel
def correct(
    saturation: In2[np.float32],
    curve: In1[np.float32],
    matrix: In2[np.float32],
    slack: float,
    planes: Out2[np.float32],
) -> None:
    """Overwrite sRGB planes (3, N) with their corrected values, at most ``slack`` outside 0 to 255.

    ``saturation`` (3, 3) mixes the stored values, ``curve`` (a power, and a shoulder in stops) makes
    them linear, and ``matrix`` (3, 4) mixes those and adds an offset.
    Burnt-out white stays neutral. NaN gives any value.
    """
    for i in range(0, planes.shape[1], WIDTH):
        red, green, blue = load(planes, (0, i)), load(planes, (1, i)), load(planes, (2, i))
        least = _least(_least(red, green), blue)
        burnt = where(least > _NEARLY_BURNT, (least - _NEARLY_BURNT) * (1 / (255 - _NEARLY_BURNT)), 0.0)
        red, green, blue = (
            _light(_mixed(saturation[0], red, green, blue), curve),
            _light(_mixed(saturation[1], red, green, blue), curve),
            _light(_mixed(saturation[2], red, green, blue), curve),
        )
        red, green, blue = (
            _mixed(matrix[0], red, green, blue) + matrix[0, 3],
            _mixed(matrix[1], red, green, blue) + matrix[1, 3],
            _mixed(matrix[2], red, green, blue) + matrix[2, 3],
        )
        top = _most(_most(red, green), blue)
        store(planes, (0, i), _within(encoded(red + (top - red) * burnt), slack))
        store(planes, (1, i), _within(encoded(green + (top - green) * burnt), slack))
        store(planes, (2, i), _within(encoded(blue + (top - blue) * burnt), slack))
