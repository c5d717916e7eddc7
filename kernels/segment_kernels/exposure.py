"""Changes of exposure and white balance: a gain for each channel of linear RGB, in stops."""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.conversions import encoded as encoded
from segment_kernels.conversions import linear
from segment_kernels.declarations import In1, In2, Out1, Out2, helper
from segment_kernels.elementary import exp2, log2
from segment_kernels.keys import UNCOUNTED_KEY, channels_of
from segment_kernels.lanes import WIDTH, Lanes, load, splat, store, where

CLIPPED = 254.5  # An sRGB value above this may have been cut off at white.
# A clipped value was at least white, so darkening takes it only this share of the way.
_CLIPPED_DARKENING = 1 / 3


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
    """Write (N,) keys to ``changed`` (N,) with each channel mapped through its row of ``tables`` (3, 256).

    An entry holds that channel's bits of the new key.
    """
    for i in range(len(keys)):
        red, green, blue = channels_of(keys[i])
        found = tables[0, np.uint8(red)] | tables[1, np.uint8(green)] | tables[2, np.uint8(blue)]
        changed[i] = found if keys[i] != UNCOUNTED_KEY else UNCOUNTED_KEY
