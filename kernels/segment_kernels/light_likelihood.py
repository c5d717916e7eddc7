"""How well a mixture explains a sample of colours under other light, and the climb to the best light.

A light is three stops: those by which red, green and blue are brightened.
"""

from typing import Any

import numpy as np

from segment_kernels.classify import classify
from segment_kernels.compiler import kernel
from segment_kernels.conversions import linear_to_lab
from segment_kernels.declarations import In1, In2, In3, Out1, Out2, helper
from segment_kernels.elementary import exp2, log2
from segment_kernels.exposure import CLIPPED, encoded, linear_under
from segment_kernels.gaussians import LN2
from segment_kernels.lanes import (
    WIDTH,
    load,
    splat,
    stack_doubles,
    stack_floats,
    stack_lanes,
    store,
    total,
    where,
)

WORK_ROWS = 10  # besides one for each class
_MOST_BITS = 40.0  # keeps sums of likelihoods within float32
_SHARE_ROUNDS = 3
_NUDGE = 0.002
_STRIDE, _MOST_STRIDE = 2.5, 6.5  # Newton's step is made so many times longer or shorter, while that helps


@kernel
def place(
    sample: In2[np.float32],
    red: float,
    green: float,
    blue: float,
    is_lab: bool,
    curves: In2[np.float64],
    planes: Out2[np.float32],
    bits: Out1[np.float32],
) -> None:
    """Write sRGB planes (3, N) under a light to ``planes``, in Lab or in sRGB that may exceed 255.

    ``bits`` (N,) gets the log2 of the volume that a unit of the sample's linear RGB takes there, less a constant.
    Each row of ``curves`` (3, 6) is a factor of it: three coefficients and an offset, their least sum, and its power.
    """
    white = linear_under(splat(255.0), max(red, green, blue))  # as in ``relighting.brightened``
    for channel, stops in enumerate((red, green, blue)):
        for i in range(0, len(bits), WIDTH):
            value = load(sample, (channel, i))
            brightened = where(value > CLIPPED, white, linear_under(value, stops))
            store(planes, (channel, i), brightened if is_lab else encoded(brightened))
            stretch = where(value > CLIPPED, 0.0, splat(stops))
            store(bits, i, stretch + load(bits, i) if channel else stretch)
    if is_lab:
        linear_to_lab(planes, 0, len(bits))
    for row in range(3):
        for i in range(0, len(bits), WIDTH):
            value = splat(curves[row, 3])
            for channel in range(3):
                value += load(planes, (channel, i)) * curves[row, channel]
            stretch = log2(where(value > curves[row, 4], value, curves[row, 4])) * curves[row, 5]
            store(bits, i, load(bits, i) + stretch)


@kernel
def refit_shares(
    soft: In2[np.float32],
    bits: In1[np.float32],
    priors: In1[np.float64],
    rounds: int,
    shares: Out1[np.float64],
    scores: Out1[np.float32],
) -> float:
    """Score N points, with the classes' weights fitted to them by so many rounds of EM. Returns the mean.

    ``soft`` (classes + 1, N) is from ``classify``, under class weights ``priors``. Each likelihood is
    multiplied by 2 ** ``bits`` (N,), and has 1 added for strays; ``scores`` (N,) gets the logarithms.
    ``shares`` (classes,) gets the weights.
    """
    classes, size, added = len(priors), len(scores), splat(0.0)
    factors, masses = stack_floats(classes), stack_lanes(classes)
    for i in range(0, size, WIDTH):
        exponent = load(soft, (classes, i)) * (1 / LN2) + load(bits, i)
        store(scores, i, exp2(where(exponent < _MOST_BITS, exponent, _MOST_BITS)))
    for label in range(classes):
        factors[label] = 1.0
    for turn in range(rounds + 1):
        for label in range(classes):
            masses[label] = splat(1e-3)  # no class dies out
        for i in range(0, size, WIDTH):
            reweighted = splat(0.0)
            for label in range(classes):
                reweighted += load(soft, (label, i)) * factors[label]
            likelihood = load(scores, i)
            whole = likelihood * reweighted + 1.0
            if turn == rounds:
                store(scores, i, log2(whole) * LN2)
                added += load(scores, i)
            part = likelihood / whole
            for label in range(classes):
                masses[label] += load(soft, (label, i)) * (part * factors[label])
        mass = 0.0
        for label in range(classes):
            shares[label] = total(masses[label])
            mass += shares[label]
        for label in range(classes):
            shares[label] /= mass
            factors[label] = shares[label] / priors[label]
    return float(total(added) / size)


@helper
def _score(
    light: Any, scores: Any, seen: Any, mixture: tuple[tuple[Any, Any, Any, Any], int, Any], scratch: Any
) -> float:
    """Write each point's log-likelihood over that of a stray; return their mean, with the prior."""
    sample, is_lab, curves, offsets, stretching, prior = seen
    gaussians, components, weights = mixture
    planes, bits, soft, labels, room, shares = scratch
    place(sample, light[0], light[1], light[2], is_lab, curves, planes, bits)
    for i in range(0, len(bits), WIDTH):
        store(bits, i, load(bits, i) * stretching + load(offsets, i))
    classify((0, 1, 2), planes, *gaussians, len(weights), components, 0.0, 0.0, labels, labels, soft, room)
    value = refit_shares(soft, bits, weights, _SHARE_ROUNDS, shares, scores)
    for a in range(3):
        for b in range(3):
            value -= light[a] * prior[a, b] * light[b] / 2
    return value


@helper
def _newton_step(scores: Any, light: Any, prior: Any, step: Any) -> float:
    """From the scores (4, N) at a light and at a nudge along each axis. Returns the gain that it promises.

    The curvature is that which the points' slopes imply (Berndt, Hall, Hall and Hausman).
    """
    size, slopes, curvature, gain = scores.shape[1], stack_doubles(3), stack_doubles(9), 0.0
    for a in range(3):
        slopes[a] = 0.0
        for b in range(3):
            rises = products = splat(0.0)
            for i in range(0, size, WIDTH):
                rise = load(scores, (a + 1, i)) - load(scores, (0, i))
                rises += rise
                products += rise * (load(scores, (b + 1, i)) - load(scores, (0, i)))
            curvature[3 * a + b] = total(products) / (size * _NUDGE * _NUDGE) + prior[a, b]
            slopes[a] -= prior[a, b] * light[b]
        step[a] = slopes[a] = slopes[a] + total(rises) / (size * _NUDGE)
    for pivot in range(3):  # Gauss and Jordan
        for a in range(3):
            factor = curvature[3 * a + pivot] / curvature[4 * pivot] if a != pivot else 0.0
            step[a] -= factor * step[pivot]
            for b in range(3):
                curvature[3 * a + b] -= factor * curvature[3 * pivot + b]
    for a in range(3):
        step[a] /= curvature[4 * a]
        gain += slopes[a] * step[a] / 2
    return gain


@kernel
def climb(
    sample: In2[np.float32],
    is_lab: bool,
    curves: In2[np.float64],
    offsets: In1[np.float32],
    stretching: float,
    prior: In2[np.float64],
    mixing: In1[np.float64],
    means: In2[np.float64],
    covariances: In3[np.float64],
    owners: In1[np.int64],
    components: int,
    weights: In1[np.float64],
    starts: In2[np.float64],
    steps: int,
    tolerance: float,
    light: Out1[np.float64],
    shares: Out1[np.float64],
    work: Out2[np.float32],
    labels: Out1[np.uint8],
    room: Out2[np.float32],
) -> float:
    """From the best of the ``starts`` (G, 3), take steps until they promise less than ``tolerance``.

    Writes the ``light`` (3,), and returns its mean log-likelihood less half its square under ``prior`` (3, 3).
    Each likelihood is multiplied by 2 ** (``stretching`` times the bits of ``place``, plus ``offsets``).
    The mixture is as for ``classify``, with the classes' ``weights``; ``shares`` gets them as fitted to the last
    light tried. ``work`` (WORK_ROWS + classes, N), ``labels`` (N,) and ``room`` are scratch space.
    """
    seen = sample, is_lab, curves, offsets, stretching, prior
    mixture = (mixing, means, covariances, owners), components, weights
    scratch = work[5:8], work[8], work[9:], labels, room, shares
    trial, origin, step, best = stack_doubles(3), stack_doubles(3), stack_doubles(3), -np.inf
    for start in range(len(starts)):
        for a in range(3):
            trial[a] = starts[start, a]
        value = _score(trial, work[4], seen, mixture, scratch)
        if value > best or start == 0:
            best = value
            _accept(trial, light, work)
    for _ in range(steps):
        for axis in range(3):
            for a in range(3):
                origin[a], trial[a] = light[a], light[a] + (_NUDGE if a == axis else 0.0)
            _score(trial, work[1 + axis], seen, mixture, scratch)
        if _newton_step(work, light, prior, step) < tolerance:
            break
        stride, chosen = 1.0, 0.0
        while stride:
            for a in range(3):
                trial[a] = origin[a] + stride * step[a]
            value = _score(trial, work[4], seen, mixture, scratch)
            if value > best:
                best, chosen = value, stride
                _accept(trial, light, work)
            if chosen == stride and 1 <= stride < _MOST_STRIDE / _STRIDE:
                stride *= _STRIDE
            else:
                stride = 1 / _STRIDE if stride >= 1 and chosen <= 1 else 0.0
        if not chosen:
            break
    return best


@helper
def _accept(trial: Any, light: Any, work: Any) -> None:
    for a in range(3):
        light[a] = trial[a]
    for i in range(0, work.shape[1], WIDTH):
        store(work, (0, i), load(work, (4, i)))
