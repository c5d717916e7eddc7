"""How well a mixture explains a sample of colours under other light, and the search for the likeliest light.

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
_MOST_EXPONENT = 40.0  # keeps sums of likelihoods within float32
_SHARE_ROUNDS = 3
_FINITE_DIFFERENCE = 0.002
_STRIDE, _MOST_STRIDE = 2.5, 6.5  # The line search lengthens or shortens Newton's step by this factor.


@kernel
def transform_sample(
    sample: In2[np.float32],
    red: float,
    green: float,
    blue: float,
    is_lab: bool,
    curves: In2[np.float64],
    planes: Out2[np.float32],
    log_jacobian: Out1[np.float32],
) -> None:
    """Write sRGB planes (3, N) under a light to ``planes``, in Lab or in sRGB that may exceed 255.

    ``log_jacobian`` (N,) gets log2 of the Jacobian determinant from the sample's linear RGB, up to a constant.
    The determinant is a product of three powers of linear functions of ``planes``. Each row of ``curves`` (3, 6)
    describes one: its three coefficients, its offset, its lower bound and its power.
    """
    white = linear_under(splat(255.0), max(red, green, blue))  # as in ``relighting.brightened``
    for channel, stops in enumerate((red, green, blue)):
        for i in range(0, len(log_jacobian), WIDTH):
            value = load(sample, (channel, i))
            brightened = where(value > CLIPPED, white, linear_under(value, stops))
            store(planes, (channel, i), brightened if is_lab else encoded(brightened))
            stretch = where(value > CLIPPED, 0.0, splat(stops))
            store(log_jacobian, i, stretch + load(log_jacobian, i) if channel else stretch)
    if is_lab:
        linear_to_lab(planes, 0, len(log_jacobian))
    for row in range(3):
        for i in range(0, len(log_jacobian), WIDTH):
            value = splat(curves[row, 3])
            for channel in range(3):
                value += load(planes, (channel, i)) * curves[row, channel]
            stretch = log2(where(value > curves[row, 4], value, curves[row, 4])) * curves[row, 5]
            store(log_jacobian, i, load(log_jacobian, i) + stretch)


@kernel
def refit_shares(
    soft: In2[np.float32],
    log_jacobian: In1[np.float32],
    priors: In1[np.float64],
    rounds: int,
    shares: Out1[np.float64],
    scores: Out1[np.float32],
) -> float:
    """Score N points, with the classes' weights fitted to them by so many rounds of EM. Returns the mean.

    ``soft`` (classes + 1, N) is from ``classify``, under class weights ``priors``. Each likelihood is
    multiplied by 2 ** ``log_jacobian`` (N,), and has 1 added for outliers; ``scores`` (N,) gets the logarithms.
    ``shares`` (classes,) gets the weights.
    """
    classes, size, added = len(priors), len(scores), splat(0.0)
    factors, masses = stack_floats(classes), stack_lanes(classes)
    for i in range(0, size, WIDTH):
        exponent = load(soft, (classes, i)) * (1 / LN2) + load(log_jacobian, i)
        store(scores, i, exp2(where(exponent < _MOST_EXPONENT, exponent, _MOST_EXPONENT)))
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
    """Write each point's log-likelihood over that of an outlier; return their mean, with the prior."""
    sample, is_lab, curves, offsets, jacobian_power, prior = seen
    gaussians, components, weights = mixture
    planes, log_jacobian, soft, labels, room, shares = scratch
    transform_sample(sample, light[0], light[1], light[2], is_lab, curves, planes, log_jacobian)
    for i in range(0, len(log_jacobian), WIDTH):
        store(log_jacobian, i, load(log_jacobian, i) * jacobian_power + load(offsets, i))
    classify((0, 1, 2), planes, *gaussians, len(weights), components, 0.0, 0.0, labels, labels, soft, room)
    value = refit_shares(soft, log_jacobian, weights, _SHARE_ROUNDS, shares, scores)
    for a in range(3):
        for b in range(3):
            value -= light[a] * prior[a, b] * light[b] / 2
    return value


@helper
def _newton_step(scores: Any, light: Any, prior: Any, step: Any) -> float:
    """From the scores (4, N) at a light and at a small step along each axis. Returns the gain that it promises.

    The Hessian is estimated by the outer products of the points' gradients (Berndt, Hall, Hall and Hausman, 1974).
    """
    size, gradient, hessian, gain = scores.shape[1], stack_doubles(3), stack_doubles(9), 0.0
    for a in range(3):
        gradient[a] = 0.0
        for b in range(3):
            rises = products = splat(0.0)
            for i in range(0, size, WIDTH):
                rise = load(scores, (a + 1, i)) - load(scores, (0, i))
                rises += rise
                products += rise * (load(scores, (b + 1, i)) - load(scores, (0, i)))
            hessian[3 * a + b] = (
                total(products) / (size * _FINITE_DIFFERENCE * _FINITE_DIFFERENCE) + prior[a, b]
            )
            gradient[a] -= prior[a, b] * light[b]
        step[a] = gradient[a] = gradient[a] + total(rises) / (size * _FINITE_DIFFERENCE)
    for pivot in range(3):  # Gauss-Jordan elimination
        for a in range(3):
            factor = hessian[3 * a + pivot] / hessian[4 * pivot] if a != pivot else 0.0
            step[a] -= factor * step[pivot]
            for b in range(3):
                hessian[3 * a + b] -= factor * hessian[3 * pivot + b]
    for a in range(3):
        step[a] /= hessian[4 * a]
        gain += gradient[a] * step[a] / 2
    return gain


@kernel
def maximize(
    sample: In2[np.float32],
    is_lab: bool,
    curves: In2[np.float64],
    offsets: In1[np.float32],
    jacobian_power: float,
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
    Each likelihood is multiplied by 2 ** (``jacobian_power`` * the log Jacobian + ``offsets``).
    The mixture is as for ``classify``, with the classes' ``weights``; ``shares`` gets them as fitted to the last
    light tried. ``work`` (WORK_ROWS + classes, N), ``labels`` (N,) and ``room`` are scratch space.
    """
    seen = sample, is_lab, curves, offsets, jacobian_power, prior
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
                origin[a], trial[a] = light[a], light[a] + (_FINITE_DIFFERENCE if a == axis else 0.0)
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
