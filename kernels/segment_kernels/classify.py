"""Labels and probabilities of points under a mixture whose components are grouped into classes."""

import math

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import Axes, In1, In2, In3, Out1, Out2
from segment_kernels.elementary import LEAST_EXPONENT, exp2, log2
from segment_kernels.gaussians import (
    DISTANCE_UNIT,
    LN2,
    are_spherical,
    distance,
    row_size,
    spherical_distance,
    table_rows,
    tabulate,
)
from segment_kernels.lanes import (
    WIDTH,
    any_of,
    floats_in,
    lanes_in,
    load,
    splat,
    stack_doubles,
    store,
    where,
)

UNSURE = 254  # A pixel gets this label if its best class has too low a probability.
UNCOUNTED = 255  # A pixel gets this label if it is masked, transparent or without data.
_FEW_COMPONENTS = 32  # With more, it pays to test whether a component is too far away to matter.


@kernel
def classify(
    axes: Axes,
    planes: In2[np.float32],
    mixing: In1[np.float64],
    means: In2[np.float64],
    covariances: In3[np.float64],
    owners: In1[np.int64],
    classes: int,
    components: int,
    least_confidence: float,
    familiar_distance: float,
    labels: Out1[np.uint8],
    unfamiliar: Out1[np.uint8],
    posteriors: Out2[np.float32],
    room: Out2[np.float32],
) -> None:
    """Label the first N points of planes (D, at least N), N being the length of ``labels``, a multiple of WIDTH.

    ``owners`` (K,) gives each component's class. ``unfamiliar`` (N,) gets 1 where the squared Mahalanobis
    distance from every component exceeds ``familiar_distance``. Unless it has no columns, ``posteriors``
    (classes + 1, at least N) gets the probabilities, 0 where uncounted, and lastly the log-likelihood.

    The rows from ``components`` on are blends. A class's density is the sum of its components' or that of its
    best blend, whichever is more, so a blend can be passed over wherever its peak is too low to win.
    ``mixing`` is (K,), ``means`` (K, D) and ``covariances`` (K, D, D).
    ``room`` is scratch space for the table, a lane for each component and two for each class.
    """
    table, scratch = floats_in(room, 0), stack_doubles(2 * len(axes) * len(axes))
    free = table_rows(axes, len(mixing))
    masses, blended, scores = (
        lanes_in(room, free),
        lanes_in(room, free + classes),
        lanes_in(room, free + 2 * classes),
    )
    tabulate(axes, mixing, means, covariances, table, scratch)
    is_spherical = are_spherical(covariances)
    needs_probabilities, is_grouped = posteriors.shape[1] > 0 or least_confidence > 0, components != classes
    reach, blend_peak = familiar_distance * DISTANCE_UNIT, -np.inf
    for k in range(components, len(mixing)):
        blend_peak = max(blend_peak, table[k * row_size(axes)])
    # All other components together cannot make up this lead, so the best one's class wins without summing.
    safe_lead = math.log(components) / LN2 + 0.01
    for i in range(0, len(labels), WIDTH):
        best, nearest, label = splat(-np.inf), splat(np.inf), splat(0)
        for k in range(components):
            row = k * row_size(axes)
            squared = (
                spherical_distance(axes, planes, i, table, row)
                if is_spherical
                else distance(axes, planes, i, table, row)
            )
            nearest = where(squared < nearest, squared, nearest)
            scores[k] = table[row] - squared
            label = where(scores[k] > best, owners[k], label)
            best = where(scores[k] > best, scores[k], best)
        counted = load(planes, (0, i)) == load(planes, (0, i))
        needs_sums = needs_probabilities
        if is_grouped and not needs_probabilities:
            runner_up = splat(-np.inf)
            for k in range(components):
                runner_up = where(
                    label == owners[k], runner_up, where(scores[k] > runner_up, scores[k], runner_up)
                )
            needs_sums = any_of(best - runner_up < safe_lead)
        has_blends = len(mixing) > components and (
            needs_probabilities or any_of((best < blend_peak) | (nearest > reach))
        )
        top = best
        if has_blends:
            blend_label = label
            for owner in range(classes if needs_probabilities else 0):
                blended[owner] = splat(-np.inf)
            for k in range(components, len(mixing)):
                row = k * row_size(axes)
                squared = distance(axes, planes, i, table, row)
                nearest, score = where(squared < nearest, squared, nearest), table[row] - squared
                blend_label = where(score > top, owners[k], blend_label)
                top = where(score > top, score, top)
                if needs_probabilities:
                    at = np.uint64(owners[k])
                    blended[at] = where(score > blended[at], score, blended[at])
            if is_grouped:
                needs_sums = needs_sums or any_of((top > best) & (top - best < safe_lead))
            label = blend_label
        if needs_sums:
            for owner in range(classes):
                masses[owner] = splat(0.0)
            for k in range(components):
                lag = scores[k] - top
                if components <= _FEW_COMPONENTS:
                    masses[np.uint64(owners[k])] += exp2(lag)
                # Of hundreds of components, few are near any of sixteen similar colours.
                # A far one adds nothing, whether or not it is near a neighbouring pixel.
                elif any_of(lag > LEAST_EXPONENT):
                    masses[np.uint64(owners[k])] += where(lag > LEAST_EXPONENT, exp2(lag), 0.0)
            mass = largest = splat(0.0)
            summed_label = label
            for owner in range(classes):
                if has_blends and needs_probabilities:
                    share = exp2(blended[owner] - top)
                    masses[owner] = where(share > masses[owner], share, masses[owner])
                mass += masses[owner]
                summed_label = where(masses[owner] > largest, owner, summed_label)
                largest = where(masses[owner] > largest, masses[owner], largest)
            if is_grouped:
                label = where(largest < 1.0, label, summed_label)  # A leading blend has mass 1.
            label = where(largest / mass < least_confidence, UNSURE, label)
            if posteriors.shape[1] > 0:
                for owner in range(classes):
                    store(posteriors, (owner, i), where(counted, masses[owner] / mass, 0.0))
                store(posteriors, (classes, i), (top + log2(mass)) * LN2)
        store(labels, i, where(counted, label, UNCOUNTED))
        store(unfamiliar, i, where(counted & (nearest > reach), splat(1), 0))


@kernel
def count_labels(labels: In1[np.uint8], counts: Out2[np.int64]) -> None:
    """Add the (N,) labels to ``counts`` (8, 256), whose rows take turns so that equal labels need not wait."""
    whole = len(labels) // 8 * 8
    for i in range(0, whole, 8):
        for turn in range(8):
            counts[turn, labels[np.uint64(i + turn)]] += 1
    for i in range(whole, len(labels)):
        counts[0, labels[i]] += 1


@kernel
def interleave(planes: In2[np.float32], rows: Out2[np.float32]) -> None:
    """``rows[i, c] = planes[c, i]`` for all of ``rows`` (N, D), in blocks that stay in the cache."""
    for block in range(0, len(rows), 128):
        for column in range(rows.shape[1]):
            for i in range(np.uint64(block), np.uint64(min(block + 128, len(rows)))):
                rows[i, column] = planes[column, i]
