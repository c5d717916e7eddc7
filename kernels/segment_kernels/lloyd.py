"""Weighted K-means by Lloyd's algorithm. Points are planes (D, N) with weights (N,); N is a multiple of WIDTH."""

from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import Axes, In1, In2, Out1, Out2, helper
from segment_kernels.lanes import WIDTH, Lanes, load, registers, splat, stack_lanes, store, total, where

_BLOCK = 64 * WIDTH  # This many points are summed in float32 before the sum moves to float64.


@helper
def _square_distance(axes: Axes, planes: Any, i: int, centres: Any, k: int) -> Lanes:
    distance = splat(0.0)
    for axis in range(len(axes)):
        offset = load(planes, (axis, i)) - centres[k, axis]
        distance += offset * offset
    return distance


@helper
def _nearest(axes: Axes, planes: Any, i: int, centres: Any) -> tuple[Lanes, Lanes]:
    least, label = splat(np.inf), splat(0.0)
    for k in range(len(centres)):
        distance = _square_distance(axes, planes, i, centres, k)
        label = where(distance < least, k, label)
        least = where(distance < least, distance, least)
    return least, label


@kernel
def choose_starts(
    axes: Axes,
    planes: In2[np.float32],
    weights: In1[np.float32],
    draws: In2[np.float64],
    spread_out: bool,
    closest: Out2[np.float32],
    centres: Out2[np.float32],
) -> int:
    """Pick distinct points as centres (K, D), and return how many there were to pick.

    Centre k is the best of the candidates that the uniform numbers ``draws[k]`` pick, by weight times
    squared distance if ``spread_out`` (greedy k-means++: Arthur and Vassilvitskii, 2007), else by weight.
    ``draws`` is (K, trials), and ``closest`` (2, N) is scratch space.
    """
    size, trials = len(weights), draws.shape[1]
    for i in range(0, size, WIDTH):
        store(closest, (0, i), splat(np.inf))
    for k in range(len(centres)):
        mass = 0.0
        for i in range(0, size, WIDTH):
            distance = load(closest, (0, i))
            chance = distance if spread_out and k else where(distance > 0.0, splat(1.0), 0.0)
            store(closest, (1, i), chance * load(weights, i))
            mass += total(load(closest, (1, i)))
        if mass == 0:
            return k
        least, best = np.inf, 0
        # The last round takes the best candidate again, to record its distances.
        for trial in range(trials + 1):
            point = best if trial == trials else _pick(closest, draws[k, trial] * mass)
            for axis in range(len(axes)):
                centres[k, axis] = planes[axis, point]
            error = splat(0.0)
            for i in range(0, size, WIDTH):
                distance, before = _square_distance(axes, planes, i, centres, k), load(closest, (0, i))
                distance = where(distance < before, distance, before)
                error += distance * load(weights, i)
                if trial == trials:
                    store(closest, (0, i), distance)
            if trial == 0 or (k > 0 and total(error) < least):
                least, best = total(error), point
    return len(centres)


@helper
def _pick(chances: Any, remaining: float) -> int:
    """The point at which the running sum of ``chances[1]`` passes ``remaining``."""
    start = point = 0
    for i in range(0, chances.shape[1], WIDTH):
        mass = total(load(chances, (1, i)))
        if mass > 0:
            start = i
            if remaining < mass:
                break
            remaining -= mass
    for i in range(start, start + WIDTH):
        if chances[1, i] > 0 and remaining >= 0:
            point = i
            remaining -= chances[1, i]
    return point


@helper
def _reseed(axes: Axes, planes: Any, weights: Any, centres: Any, k: int) -> None:
    """Move an empty cluster's centre to the point that adds most to the error."""
    worst, point = 0.0, -1
    for i in range(len(weights)):
        least = np.inf
        for other in range(len(centres)):
            distance = 0.0
            for axis in range(len(axes)):
                offset = np.float64(planes[axis, i]) - centres[other, axis]
                distance += offset * offset
            least = distance if distance < least else least
        if least * weights[i] > worst:
            worst, point = least * weights[i], i
    for axis in range(len(axes) if point >= 0 else 0):
        centres[k, axis] = planes[axis, point]


@kernel
def lloyd(
    axes: Axes,
    planes: In2[np.float32],
    weights: In1[np.float32],
    start: int,
    stop: int,
    tolerance: float,
    sums: Out2[np.float64],
    centres: Out2[np.float32],
    errors: Out1[np.float64],
) -> int:
    """Lloyd's iterations on the points from ``start`` to ``stop``; returns how many were made.

    Each moves ``centres`` (K, D) to the means in ``sums`` (K, 1 + D: weight, weighted sums), re-seeding
    those of weight 0, then refills ``sums`` and writes the weighted squared error to ``errors``. They end
    when ``errors`` is full, or no cluster is empty and the error has fallen by under ``tolerance`` of itself.
    """
    labels, offsets = stack_lanes(_BLOCK // WIDTH), registers()
    for iteration in range(len(errors)):
        for k in range(len(centres)):
            for axis in range(len(axes) if sums[k, 0] > 0 else 0):
                centres[k, axis] = sums[k, 1 + axis] / sums[k, 0]
        for k in range(len(centres)):
            if sums[k, 0] == 0:
                _reseed(axes, planes, weights, centres, k)
            for column in range(1 + len(axes)):
                sums[k, column] = 0
        error = 0.0
        for block in range(start, stop, _BLOCK):
            vectors = min(_BLOCK, stop - block) // WIDTH
            block_error = splat(0.0)
            for v in range(vectors):
                distance, labels[v] = _nearest(axes, planes, block + v * WIDTH, centres)
                block_error += distance * load(weights, block + v * WIDTH)
            error += total(block_error)
            for k in range(len(centres)):
                mass = splat(0.0)
                for axis in range(len(axes)):
                    offsets[axis] = splat(0.0)
                for v in range(vectors):
                    weight = where(labels[v] == k, load(weights, block + v * WIDTH), 0.0)
                    mass += weight
                    for axis in range(len(axes)):
                        offsets[axis] += weight * (load(planes, (axis, block + v * WIDTH)) - centres[k, axis])
                sums[k, 0] += total(mass)
                for axis in range(len(axes)):
                    sums[k, 1 + axis] += total(offsets[axis]) + total(mass) * centres[k, axis]
        errors[iteration] = error
        settled = iteration > 0 and errors[iteration - 1] - error <= tolerance * error
        for k in range(len(centres)):
            settled = settled and (sums[k, 0] > 0 or error == 0)
        if settled:
            return iteration + 1
    return len(errors)
