"""Watershed basins of a relief by steepest descent, and their boundaries moved onto the edges of the full image."""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out1, Out2, helper
from segment_kernels.lanes import WIDTH, Lanes, load, splat, stack_floats, stack_lanes, store, where


@kernel
def descend(relief: In2[np.float32], drains: Out1[np.int32], basins: Out2[np.int32]) -> int:
    """Number in ``basins`` (h, w) the minimum that each pixel drains to, and return how many there are.

    ``relief`` (h + 2, at least w + WIDTH + 1) has a frame of infinity; ``drains`` (h * w + WIDTH,) is scratch.
    """
    height, width = basins.shape
    for y in range(height):
        for x in range(0, width, WIDTH):
            lowest, step = splat(np.inf), splat(0)
            for down in range(3):  # The first of equal levels wins, so a plateau has no cycles.
                for right in range(3):
                    level = load(relief, (y + down, x + right))
                    step = where(level < lowest, (down - 1) * width + right - 1, step)
                    lowest = where(level < lowest, level, lowest)
            store(drains, y * width + x, step)
    count = 0
    for y in range(height):
        for x in range(width):
            pixel = end = y * width + x
            while drains[np.uint64(end)]:
                end += drains[np.uint64(end)]
            drains[pixel] = end - pixel
            if end == pixel:
                basins[y, x] = count
                count += 1
    for y in range(height):
        for x in range(width):
            end = y * width + x + drains[y * width + x]
            basins[y, x] = basins.flat[np.uint64(end)]
    return count


@helper
def _spline(offset: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The quadratic B-spline's weights of three cells, at an offset from the middle one's centre."""
    before, after = offset - 0.5, offset + 0.5
    return before * before * 0.5, 0.75 - offset * offset, after * after * 0.5


@kernel
def snap(
    planes: In2[np.float32],
    basins: In2[np.int32],
    colors: In2[np.float32],
    tolerance: float,
    tops: In1[np.int64],
    lefts: In1[np.int64],
    row_offsets: In1[np.float32],
    column_offsets: In1[np.float32],
    labels: Out2[np.int32],
) -> None:
    """Write to ``labels`` the best of the nearby basins for each pixel of a band.

    A basin scores the B-spline interpolation of its cells, over ``tolerance`` plus its squared colour distance.

    ``basins`` (rows + 2, w + 2) has a frame, and ``colors`` (basins, 3) holds their means. Its cell (i, j)
    covers the pixels from ``tops[i]`` and ``lefts[j]`` on; the offsets place pixels in their cells.
    ``planes``, ``column_offsets`` and the rows of ``labels`` have WIDTH to spare. Uncounted pixels get -1.
    """
    width = lefts[-1]
    candidates, members, coverage = stack_floats(9), stack_floats(81), stack_lanes(27)
    for i in range(len(tops) - 1):
        for j in range(len(lefts) - 1):
            own, count = basins[i + 1, j + 1], 0
            is_mixed = False
            for down in range(3):
                for right in range(3):
                    is_mixed |= basins[i + down, j + right] != own
            for place in range(9 if is_mixed else 0):
                basin, index = np.float32(basins[i + place // 3, j + place % 3]), 0
                while index < count and candidates[index] != basin:
                    index += 1
                if index == count:
                    candidates[index] = basin
                    count += 1
                    for other in range(9):
                        members[index * 9 + other] = 0
                members[index * 9 + place] = 1
            for x in range(lefts[j], lefts[j + 1], WIDTH):
                west, middle, east = _spline(load(column_offsets, x))
                for row in range(3 * count):
                    at = 3 * row
                    coverage[row] = west * members[at] + middle * members[at + 1] + east * members[at + 2]
                for y in range(tops[i], tops[i + 1]):
                    north, level, south = _spline(splat(row_offsets[y]))
                    at = (y - tops[0]) * width + x
                    red, green, blue = load(planes, (0, at)), load(planes, (1, at)), load(planes, (2, at))
                    best, label = splat(0.0), splat(own)
                    for index in range(count):
                        candidate, at = np.uint32(candidates[index]), 3 * index
                        r, g, b = (
                            red - colors[candidate, 0],
                            green - colors[candidate, 1],
                            blue - colors[candidate, 2],
                        )
                        near = north * coverage[at] + level * coverage[at + 1] + south * coverage[at + 2]
                        score = near / (r * r + g * g + b * b + tolerance)
                        label, best = where(score > best, candidate, label), where(score > best, score, best)
                    store(labels, (y - tops[0], x), where(red == red, label, -1))
