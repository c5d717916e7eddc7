"""Label maps as runs, so that connectivity costs time by the boundary and not by the pixel.

Run i covers the pixels ``starts[i]`` to ``starts[i + 1]`` in row order, within one row. A negative value
means not counted. Disjoint sets (union-find) are trees in ``parents`` whose root is their lowest member.
"""

from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out1, Out2, helper

_GOLDEN = 0x61C8864680B583EB  # Fibonacci hashing spreads consecutive keys over the high bits.


@helper
def root_of(parents: Any, start: Any) -> Any:
    """The root of a member's set. Path halving shortens the way to it in ``parents``."""
    member = np.int64(start)
    while parents[np.uint64(member)] != member:
        parents[np.uint64(member)] = parents[np.uint64(parents[np.uint64(member)])]
        member = parents[np.uint64(member)]
    return member


@helper
def _number_sets(parents: Out1[np.int32]) -> int:
    """Replace each parent by the number of its set, leaving negative ones; returns how many sets there are."""
    count = 0
    for i in range(len(parents)):
        if parents[i] == i:
            parents[i] = count
            count += 1
        elif parents[i] >= 0:
            parents[i] = parents[parents[i]]
    return count


@helper
def slot_of(table: In1[np.int32], pairs: In2[np.int32], first: int, second: int) -> int:
    """A pair's slot in the hash table. The slot holds the pair's row, or -1 if it is not listed."""
    low, high = min(first, second), max(first, second)
    slot = ((((np.int64(low) << 24) + high) * _GOLDEN) >> 32) & (len(table) - 1)
    while table[slot] >= 0 and (pairs[table[slot], 0] != low or pairs[table[slot], 1] != high):
        slot = (slot + 1) & (len(table) - 1)
    return int(slot)


@kernel
def touching_runs(starts: In1[np.int64], values: In1[np.int32], width: int, links: Out2[np.int32]) -> int:
    """List the pairs of counted runs that lie one above the other in ``links`` (2 * runs + 1, 2); count them.

    Neighbours in a row need no list: the kernels below number the link from run i to run i + 1 as -(i + 1).
    """
    count, upper, lower = 0, 0, 0
    while lower < len(values) and starts[lower] < width:
        lower += 1
    while lower < len(values):
        links[count, 0], links[count, 1] = upper, lower
        count += (values[np.uint64(upper)] | values[np.uint64(lower)]) >= 0
        lead = starts[np.uint64(upper + 1)] + width - starts[np.uint64(lower + 1)]
        upper += lead <= 0
        lower += lead >= 0
    return count


@kernel
def connect_runs(
    starts: In1[np.int64],
    values: In1[np.int32],
    links: In2[np.int32],
    width: int,
    least_area: int,
    areas: Out1[np.int64],
    pieces: Out1[np.int32],
) -> int:
    """Number the connected pieces of equal value in ``pieces`` (runs,), and return how many there are.

    A piece under ``least_area`` joins a neighbour. ``areas`` (runs,) is scratch space.
    """
    for i in range(len(values)):
        pieces[i], areas[i] = i if values[i] >= 0 else -1, starts[i + 1] - starts[i]
    for absorbing in range(2 if least_area > 1 else 1):
        for link in range(-len(values) + 1 if absorbing else 0, len(links)):
            if link >= 0:
                first, second = int(links[link, 0]), int(links[link, 1])
                if (values[first] == values[second]) == absorbing:
                    continue
            else:
                first, second = -link - 1, -link
                if starts[second] - starts[first] >= least_area <= starts[second + 1] - starts[second]:
                    continue
                if (values[first] | values[second]) < 0 or starts[second] % width == 0:
                    continue
            first, second = root_of(pieces, first), root_of(pieces, second)
            if first != second and (not absorbing or min(areas[first], areas[second]) < least_area):
                pieces[max(first, second)] = min(first, second)
                areas[min(first, second)] = areas[first] + areas[second]
    return _number_sets(pieces)


@kernel
def list_neighbours(
    starts: In1[np.int64],
    values: In1[np.int32],
    links: In2[np.int32],
    width: int,
    table: Out1[np.int32],
    pairs: Out2[np.int32],
    places: Out1[np.int64],
) -> int:
    """List in ``pairs`` (P, 2) the values that touch, once each and lower first; returns how many.

    ``places`` (P,) gets a pixel where they touch. ``table`` must hold -1, and becomes the pairs' hash table:
    its length is a power of two, more than there are pairs.
    """
    count = 0
    for link in range(-len(values) + 1, len(links)):
        first, second = (int(links[link, 0]), int(links[link, 1])) if link >= 0 else (-link - 1, -link)
        low, high = min(values[first], values[second]), max(values[first], values[second])
        if low < 0 or low == high or (link < 0 and starts[second] % width == 0):
            continue
        slot = slot_of(table, pairs, low, high)
        if table[slot] < 0:
            table[slot], pairs[count, 0], pairs[count, 1] = count, low, high
            places[count] = max(starts[second], starts[first] + width) if link >= 0 else starts[second]
            count += 1
    return count


@kernel
def unite(pairs: In2[np.int32], wanted: int, groups: Out1[np.int32]) -> int:
    """Join (P, 2) pairs in order until ``wanted`` groups are left; number them in ``groups`` and count them."""
    for i in range(len(groups)):
        groups[i] = i
    left = len(groups)
    for i in range(len(pairs)):
        first, second = root_of(groups, pairs[i, 0]), root_of(groups, pairs[i, 1])
        if first != second and left > wanted:
            groups[max(first, second)] = min(first, second)
            left -= 1
    return _number_sets(groups)


@kernel
def overlay_runs(
    starts: In1[np.int64],
    values: In1[np.int32],
    other_starts: In1[np.int64],
    other_values: In1[np.int32],
    joint_starts: Out1[np.int64],
    joint_values: Out2[np.int32],
) -> int:
    """Count the runs in which neither map changes, and write their ``joint_starts`` (N,) and values (2, N)."""
    count, first, second = 0, 0, 0
    while first < len(values):
        joint_starts[count] = max(starts[first], other_starts[second])
        joint_values[0, count], joint_values[1, count] = values[first], other_values[second]
        lead = starts[first + 1] - other_starts[second + 1]
        count, first, second = count + 1, first + (lead <= 0), second + (lead >= 0)
    return count


@kernel
def paint_runs(starts: In1[np.int64], values: In1[np.int32], labels: Out1[np.int32]) -> None:
    """Write each run's value to its pixels in the flat ``labels``."""
    for i in range(len(values)):
        value = values[i]
        for pixel in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            labels[pixel] = value


@kernel
def sample_runs(
    starts: In1[np.int64],
    values: In1[np.int32],
    row_starts: In1[np.int64],
    columns: In1[np.int64],
    samples: Out2[np.int32],
) -> None:
    """``samples[i, j]`` gets the value of pixel ``row_starts[i] + columns[j]``; neither list may fall."""
    first = 0
    for i in range(len(row_starts)):
        while starts[first] < row_starts[i]:
            first += 1
        run = first
        for j in range(len(columns)):
            while starts[np.uint64(run + 1)] <= row_starts[i] + columns[j]:
                run += 1
            samples[i, j] = values[np.uint64(run)]


@kernel
def pack_runs(starts: In1[np.int64], lengths: In1[np.int64], planes: Out2[np.float32]) -> int:
    """Move the pixels of some runs, which are in order, to the front of ``planes``; returns how many there are."""
    count = 0
    for channel in range(len(planes)):
        plane, count = planes[channel], 0
        for run in range(len(starts)):
            for i in range(np.uint64(lengths[run])):
                plane[np.uint64(count) + i] = plane[np.uint64(starts[run]) + i]
            count += lengths[run]
    return count


@kernel
def sum_runs(planes: In2[np.float32], lengths: In1[np.int64], sums: Out2[np.float64]) -> None:
    """Write to ``sums`` (channels, runs) the sums of runs that follow one another in ``planes``."""
    for channel in range(len(planes)):
        plane, start = planes[channel], 0
        for run in range(len(lengths)):
            total = 0.0
            for i in range(np.uint64(start), np.uint64(start + lengths[run])):
                total += plane[i]
            sums[channel, run], start = total, start + lengths[run]
