"""Labels and probabilities of points under a mixture whose components are grouped into classes."""

import numpy as np

from segment_kernels.compiler import Axes, In1, In2, In3, Out1, Out2, kernel
from segment_kernels.elementary import LEAST_EXPONENT, exp2, log2
from segment_kernels.gaussians import (
    DISTANCE_UNIT,
    LN2,
    are_round,
    distance,
    round_distance,
    row_size,
    tabulate,
)
from segment_kernels.lanes import (
    WIDTH,
    any_of,
    load,
    splat,
    stack_doubles,
    stack_floats,
    stack_lanes,
    store,
    where,
)

UNSURE = 254
UNCOUNTED = 255
_FEW_COMPONENTS = 32


@kernel
def classify(
    axes: Axes,
    planes: In2[np.float32],
    mixing: In1[np.float64],
    means: In2[np.float64],
    covariances: In3[np.float64],
    owners: In1[np.int64],
    classes: int,
    least_confidence: float,
    familiar_distance: float,
    labels: Out1[np.uint8],
    unfamiliar: Out1[np.uint8],
    soft: Out2[np.float32],
) -> None:
    """Label the first N points of planes (D, at least N), N being the length of ``labels``, a multiple of WIDTH.

    ``owners`` (K,) gives each component's class. ``unfamiliar`` (N,) gets 1 where the squared Mahalanobis
    distance from every component exceeds ``familiar_distance``. Unless it has no columns, ``soft``
    (classes + 1, at least N) gets the probabilities, 0 where uncounted, and lastly the log-likelihood.
    """
    components = len(mixing)
    table, scratch = stack_floats(components * row_size(axes)), stack_doubles(2 * len(axes) * len(axes))
    scores, masses = stack_lanes(components), stack_lanes(classes)
    tabulate(axes, mixing, means, covariances, table, scratch)
    spheres = are_round(covariances)
    needs_probabilities = soft.shape[1] > 0 or least_confidence > 0 or components != classes
    for i in range(0, len(labels), WIDTH):
        best, nearest, label = splat(-np.inf), splat(np.inf), splat(0)
        for k in range(components):
            row = k * row_size(axes)
            far = (
                round_distance(axes, planes, i, table, row)
                if spheres
                else distance(axes, planes, i, table, row)
            )
            nearest = where(far < nearest, far, nearest)
            scores[k] = table[row] - far
            label = where(scores[k] > best, owners[k], label)
            best = where(scores[k] > best, scores[k], best)
        counted = load(planes, (0, i)) == load(planes, (0, i))
        if needs_probabilities:
            for owner in range(classes):
                masses[owner] = splat(0.0)
            for k in range(components):
                # Of hundreds of components, few are near any of sixteen similar colours.
                if components <= _FEW_COMPONENTS or any_of(scores[k] - best > LEAST_EXPONENT):
                    masses[np.uint64(owners[k])] += exp2(scores[k] - best)
            mass = largest = splat(0.0)
            for owner in range(classes):
                mass += masses[owner]
                if components != classes:
                    label = where(masses[owner] > largest, owner, label)
                largest = where(masses[owner] > largest, masses[owner], largest)
            label = where(largest / mass < least_confidence, UNSURE, label)
            if soft.shape[1] > 0:
                for owner in range(classes):
                    store(soft, (owner, i), where(counted, masses[owner] / mass, 0.0))
                store(soft, (classes, i), (best + log2(mass)) * LN2)
        store(labels, i, where(counted, label, UNCOUNTED))
        store(unfamiliar, i, where(counted & (nearest > familiar_distance * DISTANCE_UNIT), splat(1), 0))


@kernel
def count_labels(labels: In1[np.uint8], counts: Out2[np.int64]) -> None:
    """Add the (N,) labels to ``counts`` (8, 256), whose rows take turns so that runs do not stall."""
    whole = len(labels) // 8 * 8
    for i in range(0, whole, 8):
        for turn in range(8):
            counts[turn, labels[np.uint64(i + turn)]] += 1
    for i in range(whole, len(labels)):
        counts[0, labels[i]] += 1


@kernel
def interleave(planes: In2[np.float32], rows: Out2[np.float32]) -> None:
    """``rows[i, c] = planes[c, i]`` for all of ``rows``."""
    for block in range(0, len(rows), 128):
        for column in range(rows.shape[1]):
            for i in range(np.uint64(block), np.uint64(min(block + 128, len(rows)))):
                rows[i, column] = planes[column, i]
