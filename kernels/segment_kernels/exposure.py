"""Colours under other light, and how well a mixture explains them."""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out1, Out2, helper
from segment_kernels.elementary import exp2, log2
from segment_kernels.gaussians import LN2
from segment_kernels.keys import UNCOUNTED_KEY, decode
from segment_kernels.lanes import WIDTH, Lanes, load, splat, stack_floats, stack_lanes, store, total, where
from segment_kernels.planes import linear

CLIPPED = 254.5
_MOST_BITS = 40.0  # keeps sums of likelihoods within float32

_decode = helper(decode)


@helper
def _encoded(value: Lanes) -> Lanes:
    """The reverse of ``linear``. NaN stays NaN."""
    return where(
        value > 0.0031308, exp2(log2(value) * (1 / 2.4)) * (1.055 * 255) - 0.055 * 255, value * (12.92 * 255)
    )


@kernel
def expose(
    planes: In2[np.float32], stops: In2[np.float64], clipped_stops: In2[np.float64], exposed: Out2[np.float32]
) -> None:
    """Write sRGB planes (3, N) to ``exposed`` (3, G * N), brightened by each row of ``stops`` (G, 3) in turn.

    Values above CLIPPED take ``clipped_stops`` instead. The results may exceed 255.
    """
    size = planes.shape[1]
    for channel in range(3):
        for trial in range(len(stops)):
            gain, clipped_gain = (
                exp2(splat(stops[trial, channel])),
                exp2(splat(clipped_stops[trial, channel])),
            )
            for i in range(0, size, WIDTH):
                value = load(planes, (channel, i))
                brightened = linear(value) * where(value > CLIPPED, clipped_gain, gain)
                store(exposed, (channel, trial * size + i), _encoded(brightened))


@kernel
def look_up_channels(keys: In1[np.uint32], tables: In2[np.uint32], changed: Out1[np.uint32]) -> None:
    """Replace the colours of (N,) keys. ``tables`` (3, 256) has each channel's part of the new key, by its value."""
    for i in range(len(keys)):
        red, green, blue = _decode(keys[i])
        found = tables[0, np.uint8(red)] | tables[1, np.uint8(green)] | tables[2, np.uint8(blue)]
        changed[i] = found if keys[i] != UNCOUNTED_KEY else UNCOUNTED_KEY


@kernel
def log_stretch(planes: In2[np.float32], curves: In2[np.float64], stretch: Out1[np.float32]) -> None:
    """The log2 of the volume that a unit of linear RGB takes at each point of planes (3, N), less a constant.

    Each row of ``curves`` (3, 6) is a factor: three coefficients and an offset, their least sum, and its power.
    """
    for i in range(0, len(stretch), WIDTH):
        bits = splat(0.0)
        for row in range(3):
            value = splat(curves[row, 3])
            for channel in range(3):
                value += load(planes, (channel, i)) * curves[row, channel]
            bits += log2(where(value > curves[row, 4], value, curves[row, 4])) * curves[row, 5]
        store(stretch, i, bits)


@kernel
def refit_shares(
    soft: In2[np.float32],
    bits: In1[np.float32],
    priors: In1[np.float64],
    rounds: int,
    shares: Out2[np.float64],
    scores: Out2[np.float32],
) -> None:
    """Score G trials of N points, each with the classes' weights fitted to it by so many rounds of EM.

    ``soft`` (classes + 1, G * N) is from ``classify``, under class weights ``priors``. Each likelihood is
    multiplied by 2 ** ``bits`` (G * N,), and has 1 added for strays; ``scores`` (G, N) gets the logarithms.
    ``shares`` (G, classes) gets the weights.
    """
    classes, size = len(priors), scores.shape[1]
    factors, masses = stack_floats(classes), stack_lanes(classes)
    for trial in range(len(scores)):
        first = trial * size
        for i in range(0, size, WIDTH):
            exponent = load(soft, (classes, first + i)) * (1 / LN2) + load(bits, first + i)
            store(scores, (trial, i), exp2(where(exponent < _MOST_BITS, exponent, _MOST_BITS)))
        for label in range(classes):
            factors[label] = 1.0
        for turn in range(rounds + 1):
            for label in range(classes):
                masses[label] = splat(1e-3)  # no class dies out
            for i in range(0, size, WIDTH):
                reweighted = splat(0.0)
                for label in range(classes):
                    reweighted += load(soft, (label, first + i)) * factors[label]
                likelihood = load(scores, (trial, i))
                whole = likelihood * reweighted + 1.0
                if turn == rounds:
                    store(scores, (trial, i), log2(whole) * LN2)
                part = likelihood / whole
                for label in range(classes):
                    masses[label] += load(soft, (label, first + i)) * (part * factors[label])
            mass = 0.0
            for label in range(classes):
                shares[trial, label] = total(masses[label])
                mass += shares[trial, label]
            for label in range(classes):
                shares[trial, label] /= mass
                factors[label] = shares[trial, label] / priors[label]
