"""Agglomerative merging on a region adjacency graph, cheapest border first.

The cost is a logistic regression on features of the two regions and their border, which
``scripts/fit_region_weights.py`` fits.
"""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out1, Out2, helper
from segment_kernels.descriptors import (
    AB_SQUARED,
    AREA,
    BORDER_RELIEF,
    BORDER_SUMS,
    CONTRASTS,
    DESCRIPTOR,
    ENERGIES,
    FRAME,
    L_SQUARED,
    LENGTH,
    OUTLINE,
    OUTLINE_CONTRAST,
    OUTLINE_RELIEF,
    REGION_SUMS,
    RELIEF,
    TEXTONS,
    A,
    B,
    L,
    X,
    Y,
)
from segment_kernels.elementary import log2
from segment_kernels.lanes import WIDTH, load, sqrt, store, total, where

FEATURES = 4 * WIDTH
# The rows of the weights: one for each feature's products with the others, then these.
LINEAR, FLOORS, CENTRES, SCALES = range(FEATURES, FEATURES + 4)
MOST_DEVIATIONS = 3.0  # Standardised features are clipped here, so that unusual images give no huge products.
_OWN = 12  # This many features describe one region alone.
SMALL_AREA, LARGE_AREA = LENGTH + 3, LENGTH + 3 + _OWN  # These index the two areas among a pair's features.
# A row of region features holds the square roots of the mean descriptor, then the region's own features.
_SUMMARY = DESCRIPTOR
_SPREAD_L, _SPREAD_AB = _SUMMARY, _SUMMARY + 1
PORTRAIT = DESCRIPTOR + WIDTH
# A region that has grown by less than this factor keeps the costs of its untouched borders. More is faster,
# but leaves those costs further out of date.
_GROWTH = 1.2
_DISTINCT = 6.0  # Colours this many standard deviations apart are distinct, whatever the regression predicts.
_DISTINCT_WEIGHT = 0.1  # Among distinct pairs, the faint and small ones still merge first.
_LEAST_SPREAD = 0.25  # This floor, in Lab units, keeps the steps of a smooth ramp from being distinct.


@helper
def _describe_region(sums: In1[np.float32], own_features: Out1[np.float32]) -> None:
    area = sums[AREA]
    for at in range(0, DESCRIPTOR, WIDTH):
        store(own_features, at, sqrt(load(sums, at) / area))
    light, chroma, outline = sums[L] / area, (sums[A] ** 2 + sums[B] ** 2) / area**2, abs(sums[OUTLINE]) + 1
    own_features[_SPREAD_L] = np.sqrt(max(sums[L_SQUARED] / area - light * light, 0))
    own_features[_SPREAD_AB] = np.sqrt(max(sums[AB_SQUARED] / area - chroma, 0))
    own_features[_SUMMARY + 2] = area
    own_features[_SUMMARY + 3] = max(light, 0)
    own_features[_SUMMARY + 4] = np.sqrt(chroma)
    # The sum of the probabilities' roots grows with the variety of colour.
    own_features[_SUMMARY + 5] = total(load(own_features, 0) + load(own_features, WIDTH))
    own_features[_SUMMARY + 6] = sums[RELIEF] / area
    own_features[_SUMMARY + 7] = (outline + sums[FRAME]) / np.sqrt(area)
    own_features[_SUMMARY + 8] = sums[FRAME] / (outline + sums[FRAME])
    own_features[_SUMMARY + 9] = abs(sums[OUTLINE_RELIEF]) / outline
    own_features[_SUMMARY + 10] = abs(sums[OUTLINE_CONTRAST]) / outline
    own_features[_SUMMARY + 11] = sums[Y] / area


@helper
def _describe_pair(
    small: int,
    large: int,
    border: In1[np.float32],
    regions: In2[np.float32],
    region_features: In2[np.float32],
    features: Out1[np.float32],
) -> float:
    """Write the pair's features, none negative; returns the distance between their mean colours."""
    for at in range(0, BORDER_SUMS, WIDTH):
        store(features, at, load(border, at) / border[LENGTH])
    features[LENGTH] = border[LENGTH]
    for own in range(_OWN):
        features[LENGTH + 1 + own] = region_features[small, _SUMMARY + own]
        features[LENGTH + 1 + _OWN + own] = region_features[large, _SUMMARY + own]
    shared = features[LENGTH + 1 + 2 * _OWN :]
    # On square roots, distances are Hellinger's and the dot product is the Bhattacharyya coefficient.
    first, second = load(region_features, (small, 0)), load(region_features, (large, 0))
    third, fourth = load(region_features, (small, WIDTH)), load(region_features, (large, WIDTH))
    shared[0] = total((first - second) * (first - second) + (third - fourth) * (third - fourth))
    shared[1] = total(first * second + third * fourth)
    for place, at in ((2, TEXTONS), (3, ENERGIES)):
        gap = load(region_features, (small, at)) - load(region_features, (large, at))
        shared[place] = total(gap * gap)
    gaps = (
        load(regions, (small, AREA)) / regions[small, AREA]
        - load(regions, (large, AREA)) / regions[large, AREA]
    )
    store(features, FEATURES, gaps * gaps)
    squares = features[FEATURES:]
    shared[4], shared[5] = np.sqrt(squares[L - AREA]), np.sqrt(squares[A - AREA] + squares[B - AREA])
    shared[6], shared[7] = np.sqrt(squares[X - AREA]), np.sqrt(squares[Y - AREA])
    shared[8] = border[LENGTH] / (abs(regions[small, OUTLINE]) + 1)
    shared[9] = border[LENGTH] / (abs(regions[large, OUTLINE]) + 1)
    return float(np.sqrt(shared[4] ** 2 + shared[5] ** 2))


@helper
def _log_odds(features: Out1[np.float32], weights: In2[np.float32]) -> float:
    """The regression on the standardised logarithms, which overwrite the features, and their products."""
    for at in range(0, FEATURES, WIDTH):
        value = log2(load(features, at) + load(weights, (FLOORS, at))) - load(weights, (CENTRES, at))
        value *= load(weights, (SCALES, at))
        value = where(value > -MOST_DEVIATIONS, value, -MOST_DEVIATIONS)
        store(features, at, where(value < MOST_DEVIATIONS, value, MOST_DEVIATIONS))
    first, second = load(weights, (LINEAR, 0)), load(weights, (LINEAR, WIDTH))
    third, fourth = load(weights, (LINEAR, 2 * WIDTH)), load(weights, (LINEAR, 3 * WIDTH))
    for row in range(FEATURES):
        first += load(weights, (row, 0)) * features[row]
        second += load(weights, (row, WIDTH)) * features[row]
        third += load(weights, (row, 2 * WIDTH)) * features[row]
        fourth += load(weights, (row, 3 * WIDTH)) * features[row]
    front = first * load(features, 0) + second * load(features, WIDTH)
    return float(total(front + third * load(features, 2 * WIDTH) + fourth * load(features, 3 * WIDTH)))


@helper
def _set_cost(tree: Out1[np.float32], border: int, cost: float) -> None:
    """The costs are the leaves of a tournament tree, in its second half. Each node holds the least below it."""
    node = np.uint64(len(tree) // 2 + border)
    least = np.float32(cost)
    while node and tree[node] != least:
        tree[node] = least
        least = min(least, tree[node ^ np.uint64(1)])
        node >>= np.uint64(1)


@helper
def _cheapest(tree: In1[np.float32]) -> int:
    node = 1
    while node < len(tree) // 2:
        node = 2 * node + (tree[np.uint64(2 * node + 1)] < tree[np.uint64(2 * node)])
    return node - len(tree) // 2


@helper
def _add_outline(regions: Out2[np.float32], region: int, border: In1[np.float32], times: int) -> None:
    regions[region, OUTLINE] += times * border[LENGTH]
    regions[region, OUTLINE_RELIEF] += times * border[BORDER_RELIEF]
    regions[region, OUTLINE_CONTRAST] += times * border[CONTRASTS]


@kernel
def merge(
    regions: Out2[np.float32],
    borders: Out2[np.float32],
    ends: Out1[np.int32],
    weights: In2[np.float32],
    bias: float,
    size_weight: float,
    least_distinct_area: float,
    scratch: Out2[np.int32],
    region_features: Out2[np.float32],
    tree: Out1[np.float32],
    merges: Out2[np.int32],
    costs: Out1[np.float32],
    journal: Out2[np.float32],
) -> int:
    """Merge until no border is left; returns how many ``merges`` (kept, absorbed) and ``costs`` it wrote.

    ``regions`` (R, REGION_SUMS), ``borders`` (B, BORDER_SUMS) and ``ends`` (2 * B,) are overwritten. Border i lies
    between ``ends[2 * i]`` and ``ends[2 * i + 1]``. ``merges`` is (R, 2), and ``costs`` (R,).

    ``scratch`` (4, at least R and 2 * B) must hold -1, and ``tree`` (a power of two, at least 2 * B) infinity.
    ``region_features`` (R + 1, PORTRAIT) is scratch space too. While it has room, ``journal`` (N, FEATURES + 3)
    gets the features of each pair whose cost is computed, the two regions, and the number of merges so far.
    """
    heads, following, marks, queue = scratch[0], scratch[1], scratch[2], scratch[3]
    features, area_at_costing = region_features[len(regions)], PORTRAIT - 1
    for end in range(len(ends)):
        following[end], heads[ends[end]], queue[end] = heads[ends[end]], end, end
        _add_outline(regions, ends[end], borders[end >> 1], 1)
    for region in range(len(regions)):
        _describe_region(regions[region], region_features[region])
        region_features[region, area_at_costing] = regions[region, AREA]
    done, logged, waiting = 0, 0, len(borders)
    while True:
        for border in queue[:waiting]:
            small, large = ends[2 * border], ends[2 * border + 1]
            if regions[small, AREA] > regions[large, AREA]:
                small, large = large, small
            distance = _describe_pair(small, large, borders[border], regions, region_features, features)
            if logged < len(journal):
                for at in range(0, FEATURES, WIDTH):
                    store(journal, (logged, at), load(features, at))
                journal[logged, -3], journal[logged, -2], journal[logged, -1] = small, large, done
                logged += 1
            size = 1 / (1 / regions[small, AREA] + 1 / regions[large, AREA])
            cost = _log_odds(features, weights) + bias + size_weight * np.log(size)
            variance = _LEAST_SPREAD**2
            for region in (small, large):
                variance += region_features[region, _SPREAD_L] ** 2 + region_features[region, _SPREAD_AB] ** 2
            if distance**2 > _DISTINCT**2 * variance and regions[small, AREA] >= least_distinct_area:
                cost = max(cost, 0.0) + _DISTINCT_WEIGHT * np.log1p(distance * size)
            _set_cost(tree, border, cost)
        if tree[1] == np.inf:
            return done
        border = _cheapest(tree)
        kept, absorbed = ends[2 * border], ends[2 * border + 1]
        if regions[kept, AREA] < regions[absorbed, AREA]:
            kept, absorbed = absorbed, kept
        merges[done, 0], merges[done, 1], costs[done] = kept, absorbed, tree[1]
        done += 1
        _set_cost(tree, border, np.inf)
        ends[2 * border] = ends[2 * border + 1] = -1
        for at in range(0, REGION_SUMS, WIDTH):
            store(regions, (kept, at), load(regions, (kept, at)) + load(regions, (absorbed, at)))
        _add_outline(regions, kept, borders[border], -2)
        _describe_region(regions[kept], region_features[kept])
        has_grown = regions[kept, AREA] > _GROWTH * region_features[kept, area_at_costing]
        if has_grown:
            region_features[kept, area_at_costing] = regions[kept, AREA]
        # Join the two linked lists of ends. Removed borders drop out, and those to a common neighbour add up.
        waiting, head = 0, -1
        for region in (kept, absorbed):
            after = heads[region]
            while after >= 0:
                end, after = after, following[after]
                if ends[end] < 0:
                    continue
                border, twin = end >> 1, marks[ends[end ^ 1]]
                is_repeat = twin >= 0 and ends[twin] == kept and ends[twin ^ 1] == ends[end ^ 1]
                if region == absorbed and is_repeat:
                    for at in range(0, BORDER_SUMS, WIDTH):
                        store(
                            borders,
                            (twin >> 1, at),
                            load(borders, (twin >> 1, at)) + load(borders, (border, at)),
                        )
                    _set_cost(tree, border, np.inf)
                    ends[end] = ends[end ^ 1] = -1
                    queue[waiting] = twin >> 1
                    waiting += not has_grown
                else:
                    ends[end], marks[ends[end ^ 1]], following[end], head = kept, end, head, end
                    queue[waiting] = border
                    waiting += has_grown or region == absorbed
        heads[kept] = head
