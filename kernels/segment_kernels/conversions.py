"""Planes, the form that the model kernels take: one float32 row for each channel, NaN where uncounted."""

from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import Axes, In1, Out1, Out2, helper
from segment_kernels.elementary import cbrt, exp2, log2
from segment_kernels.lanes import WIDTH, Lanes, load, sqrt, store, where

_BLOCK = 64 * WIDTH  # Three planes of this many pixels fit in the fastest cache.
# The sRGB curve (IEC 61966-2-1) is a line up to its knee, and a power beyond.
_SLOPE, _SCALE, _OFFSET, _GAMMA = 12.92, 1.055, 0.055, 2.4
_LINEAR_KNEE, _ENCODED_KNEE = 0.0031308, 0.04045


@kernel
def deinterleave(axes: Axes, values: In1[Any], scale: float, planes: Out2[np.float32]) -> None:
    """Write N pixels of D channels, flat in ``values`` (N * D,), times ``scale`` to planes (D, at least N)."""
    channels = len(axes)
    for i in range(np.uint64(len(values) // channels)):
        for channel in range(channels):
            value = values[i * np.uint64(channels) + np.uint64(channel)]
            planes[channel, i] = np.float32(value) * np.float32(scale)


@kernel
def narrow(values: In1[Any], scale: float, narrowed: Out1[np.uint8]) -> bool:
    """Round (N,) values times ``scale`` into ``narrowed`` (N,); returns whether all were bytes, to float32 error."""
    misses = np.int32(0)
    for i in range(len(values)):
        value = np.float32(values[i]) * np.float32(scale)
        whole = np.rint(value) if np.float32(0) < value < np.float32(255.5) else np.float32(0)
        narrowed[i] = np.int32(whole)
        misses = np.int32(misses | np.int32(not abs(value - whole) <= whole * np.float32(3e-7)))
    return bool(misses == 0)


@helper
def linear(value: Lanes) -> Lanes:
    """Undo sRGB's transfer curve: 0 to 255 in, 0 to 1 out."""
    base = value * (1 / 255 / _SCALE) + _OFFSET / _SCALE
    root = sqrt(base)
    high = ((root * -0.107626133 + 0.512105174) * root - 1.04928722) * root + 1.23662309
    power = ((high * root - 1.00388545) * root + 1.38013668) * root + 0.0319327599  # base ** (_GAMMA - 2)
    return where(value > _ENCODED_KNEE * 255, base * base * power, value * (1 / 255 / _SLOPE))


@helper
def encoded(value: Lanes) -> Lanes:
    """The inverse of ``linear``. NaN stays NaN."""
    curved = exp2(log2(value) * (1 / _GAMMA)) * (_SCALE * 255) - _OFFSET * 255
    return where(value > _LINEAR_KNEE, curved, value * (_SLOPE * 255))


@helper
def _lab_curve(value: Lanes) -> Lanes:
    return where(value > 216 / 24389, cbrt(value), value * (841 / 108) + 4 / 29)


@helper
def linear_to_lab(planes: Any, start: int, stop: int) -> None:
    """Turn a span of whole vectors of linear RGB planes (3, N) into CIELAB (D65), in place."""
    for i in range(start, stop, WIDTH):
        # XYZ over the white point is computed from differences, so that a grey has exactly a* = b* = 0.
        green = load(planes, (1, i))
        red, blue = load(planes, (0, i)) - green, load(planes, (2, i)) - green
        store(planes, (0, i), green + red * 0.4339499 + blue * 0.1898403)
        store(planes, (1, i), green + red * 0.2126729 + blue * 0.0721750)
        store(planes, (2, i), green + red * 0.0177566 + blue * 0.8727755)
    for channel in range(3):
        for i in range(start, stop, WIDTH):
            store(planes, (channel, i), _lab_curve(load(planes, (channel, i))))
    for i in range(start, stop, WIDTH):
        x, y, z = load(planes, (0, i)), load(planes, (1, i)), load(planes, (2, i))
        store(planes, (0, i), (y - 4 / 29) * 116.0)
        store(planes, (1, i), (x - y) * 500.0)
        store(planes, (2, i), (y - z) * 200.0)


@kernel
def to_lab(planes: Out2[np.float32], start: int, stop: int) -> None:
    """Turn a span of whole vectors of sRGB planes (3, N) into CIELAB (D65), in place."""
    # The loops are short because one long chain of dependent steps would leave the processor idle.
    for block in range(start, stop, _BLOCK):
        end = min(block + _BLOCK, stop)
        for channel in range(3):
            for i in range(block, end, WIDTH):
                store(planes, (channel, i), linear(load(planes, (channel, i))))
        linear_to_lab(planes, block, end)
