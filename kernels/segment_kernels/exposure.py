"""Colours under other light."""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.conversions import linear
from segment_kernels.declarations import In1, In2, Out1, Out2, helper
from segment_kernels.elementary import exp2, log2
from segment_kernels.keys import UNCOUNTED_KEY, decode
from segment_kernels.lanes import WIDTH, Lanes, load, splat, store, where

CLIPPED = 254.5
# A clipped value was at least white, so darkening takes it only this share of the way.
_CLIPPED_DARKENING = 1 / 3

_decode = helper(decode)


@helper
def encoded(value: Lanes) -> Lanes:
    """The reverse of ``linear``. NaN stays NaN."""
    return where(
        value > 0.0031308, exp2(log2(value) * (1 / 2.4)) * (1.055 * 255) - 0.055 * 255, value * (12.92 * 255)
    )


@helper
def linear_under(value: Lanes, stops: float) -> Lanes:
    """The linear value of an sRGB one that is brightened by so many stops."""
    gain, clipped_gain = exp2(splat(stops)), exp2(splat(min(stops, 0.0) * _CLIPPED_DARKENING))
    return linear(value) * where(value > CLIPPED, clipped_gain, gain)


@kernel
def expose(planes: In2[np.float32], stops: In1[np.float64], exposed: Out2[np.float32]) -> None:
    """Write sRGB planes (3, N), brightened by ``stops`` (3,), to ``exposed``. The results may exceed 255."""
    for channel in range(3):
        own = stops[channel]
        for i in range(0, planes.shape[1], WIDTH):
            store(exposed, (channel, i), encoded(linear_under(load(planes, (channel, i)), own)))


@kernel
def to_stops(planes: In2[np.float32], stops: Out2[np.float32]) -> None:
    """Write to ``stops`` the log2 of the linear values of sRGB planes (3, N). Black and NaN give any value."""
    for channel in range(3):
        for i in range(0, planes.shape[1], WIDTH):
            store(stops, (channel, i), log2(linear(load(planes, (channel, i)))))


@kernel
def look_up_channels(keys: In1[np.uint32], tables: In2[np.uint32], changed: Out1[np.uint32]) -> None:
    """Replace the colours of (N,) keys. ``tables`` (3, 256) has each channel's part of the new key, by its value."""
    for i in range(len(keys)):
        red, green, blue = _decode(keys[i])
        found = tables[0, np.uint8(red)] | tables[1, np.uint8(green)] | tables[2, np.uint8(blue)]
        changed[i] = found if keys[i] != UNCOUNTED_KEY else UNCOUNTED_KEY
