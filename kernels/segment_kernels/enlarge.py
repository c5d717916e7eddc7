"""From probabilities on a grid of cells to probabilities and labels at full resolution."""

import numpy as np

from segment_kernels.classify import UNCOUNTED, UNSURE
from segment_kernels.compiler import kernel
from segment_kernels.declarations import Axes, In1, In2, In3, Out1, Out2
from segment_kernels.elementary import exp2, log2
from segment_kernels.lanes import WIDTH, load, splat, stack_lanes, store, where

_LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)
_LEAST_SIMILARITY = 1e-5  # Its fourth power, times a probability, stays clear of slow denormals.
MIXED = -1  # The cells around this one do not all have the same class.


@kernel
def gather_votes(
    axes: Axes,
    planes: In2[np.float32],
    start: int,
    stop: int,
    height: int,
    width: int,
    scales: In1[np.float32],
    cells: In3[np.float32],
    settled: In2[np.int16],
    taps: Axes,
    scores: Out2[np.float32],
) -> None:
    """Joint bilateral upsampling (Kopf et al., 2007) for pixels ``start`` to ``stop`` of a (height, width) image.

    ``planes`` (D, N) holds their colours, and ``scores`` (classes, N) gets their sums; N is WIDTH more than
    they need. ``cells`` (h, w, D + classes) holds colours times ``scales`` (D,), then probabilities, inside
    a margin of len(taps) / 2 cells. The len(taps) squared nearest cells are summed, each weighted by a tent of
    its distance and by (1 + squared colour difference) ** -4. Where ``settled``, at the first of those
    cells, is not MIXED, that class gets 1 and the rest 0.
    """
    channels, side, classes = len(axes), len(taps), len(scores)
    rows, columns = cells.shape[0] - side, cells.shape[1] - side
    weights, colors = stack_lanes(side * side), stack_lanes(channels)
    for y in range(start // width, (stop - 1) // width + 1):
        # Interval i runs from the centre of cell i - 1 to that of cell i.
        place = (y + 0.5) * rows / height + 0.5
        top, offset = int(place), y * width - start
        left, end = max(0, -offset), min(width, stop - y * width)
        first = int((left + 0.5) * columns / width + 0.5)
        while left < end:
            right = min(end, int(np.ceil((first + 0.5) * (width / columns) - 0.5)))
            winner = settled[top, first]
            while winner != MIXED and right < end and settled[top, first + 1] == winner:
                first += 1
                right = min(end, int(np.ceil((first + 0.5) * (width / columns) - 0.5)))
            # A vector may run past the interval's end; the next interval overwrites that part.
            for x in range(left, right, WIDTH):
                if winner != MIXED:
                    for label in range(classes):
                        store(scores, (label, offset + x), splat(1.0 if label == winner else 0.0))
                    continue
                along = (load(_LANE_NUMBERS, 0) + (x + 0.5)) * (columns / width) + (side / 2 - 0.5 - first)
                for channel in range(channels):
                    colors[channel] = load(planes, (channel, offset + x)) * scales[channel]
                for i in range(side):
                    tent = 1 - abs(place - top + side / 2 - 1 - i) * (2 / side)
                    for j in range(side):
                        denominator = splat(1.0)
                        for channel in range(channels):
                            gap = colors[channel] - cells[np.uint64(top + i), np.uint64(first + j), channel]
                            denominator += gap * gap
                        like = 1.0 / where(
                            denominator < 1 / _LEAST_SIMILARITY, denominator, 1 / _LEAST_SIMILARITY
                        )
                        aside = along - j if 2 * j < side else j - along
                        near = tent - aside * (tent * 2 / side)
                        weights[i * side + j] = where(near > 0.0, near, 0.0) * ((like * like) * (like * like))
                for label in range(classes):
                    score, entry = splat(0.0), np.uint64(channels + label)
                    for i in range(side):
                        for j in range(side):
                            score += (
                                weights[i * side + j] * cells[np.uint64(top + i), np.uint64(first + j), entry]
                            )
                    store(scores, (label, offset + x), score)
            left, first = max(left, right), first + 1


@kernel
def weigh_votes(own: In2[np.float32], power: float, floor: float, scores: Out2[np.float32]) -> None:
    """``votes = (votes + floor) * own ** power`` for the N columns of ``own`` (classes, N)."""
    for label in range(len(own)):
        for i in range(0, own.shape[1], WIDTH):
            tempered = exp2(log2(load(own, (label, i))) * power)
            store(scores, (label, i), (load(scores, (label, i)) + floor) * tempered)


@kernel
def normalise(colors: In1[np.float32], cut: float, scores: Out2[np.float32]) -> None:
    """Make probabilities of the first N columns of ``scores`` in place, or 0 where ``colors`` (N,) is NaN.

    First every entry loses ``cut`` times the column's largest, so that clear winners get exactly 1.
    """
    for i in range(0, len(colors), WIDTH):
        largest = mass = splat(0.0)
        for label in range(len(scores)):
            score = load(scores, (label, i))
            largest = where(score > largest, score, largest)
        for label in range(len(scores)):
            score = load(scores, (label, i)) - largest * cut
            score = where(score > 0.0, score, 0.0)
            store(scores, (label, i), score)
            mass += score
        counted = load(colors, i) == load(colors, i)
        for label in range(len(scores)):
            store(scores, (label, i), where(counted, load(scores, (label, i)) / mass, 0.0))


@kernel
def most_probable(probabilities: In2[np.float32], least_confidence: float, labels: Out1[np.uint8]) -> None:
    """Fill ``labels`` (N,) from ``probabilities`` (classes, at least N); N is a multiple of WIDTH."""
    for i in range(0, len(labels), WIDTH):
        best, winner = splat(0.0), splat(0)
        for label in range(len(probabilities)):
            probability = load(probabilities, (label, i))
            winner = where(probability > best, label, winner)
            best = where(probability > best, probability, best)
        store(labels, i, where(best > 0.0, where(best < least_confidence, UNSURE, winner), UNCOUNTED))
