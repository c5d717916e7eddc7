"""Gaussian pyramids (Burt and Adelson 1983): halving and enlarging.

A value never depends on where in the array it lies.
"""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, In3, Out1, Out2, Out3, helper
from segment_kernels.lanes import WIDTH, Lanes, load, splat, stack_lanes, store, where

_LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)
_ONE, _TWO, _THREE = np.uint64(1), np.uint64(2), np.uint64(3)
_ZERO, _HALF = np.float32(0), np.float32(0.5)


@helper
def _mean_of_four(a: np.float32, b: np.float32, c: np.float32, d: np.float32) -> np.float32:
    """With weights 1, 3, 3 and 1, leaving out NaN; NaN if all are."""
    outer = (a if a == a else _ZERO) + (d if d == d else _ZERO)
    inner = (b if b == b else _ZERO) + (c if c == c else _ZERO)
    weight = (
        np.float32(a == a) + np.float32(d == d) + (np.float32(b == b) + np.float32(c == c)) * np.float32(3)
    )
    return (outer + inner * np.float32(3)) / weight


@kernel
def halve(
    planes: In2[np.float32],
    starts: In1[np.int64],
    first: int,
    line: Out1[np.float32],
    halved: Out3[np.float32],
) -> None:
    """Blur and halve 2 n + 2 rows of W values, which begin at ``starts`` in planes (D, N) and one row early.

    They become n rows of ``halved`` (at least D, h, W / 2 rounded up), from row ``first`` on.
    ``line`` (W + 3,) is scratch space.
    """
    width = len(line) - 3
    for channel in range(len(planes)):
        for row in range(len(starts) // 2 - 1):
            plane, at, out = planes[channel], starts[2 * row :], halved[channel, first + row]
            a, b, c, d = plane[at[0] :], plane[at[1] :], plane[at[2] :], plane[at[3] :]
            for x in range(np.uint64(width)):
                line[x + _ONE] = _mean_of_four(a[x], b[x], c[x], d[x])
            line[0], line[width + 1], line[width + 2] = line[1], line[width], line[width]
            for x in range(np.uint64(len(out))):
                i = _TWO * x
                out[x] = _mean_of_four(line[i], line[i + _ONE], line[i + _TWO], line[i + _THREE])


@helper
def _rise(value: np.float32, centre: np.float32) -> np.float32:
    return value - centre if value == value else centre - centre


@kernel
def edge_strengths(framed: In2[np.float32], strengths: Out3[np.float32]) -> None:
    """Describe each value inside the one-pixel frame of (n + 2, W + 2) in ``strengths`` (1 or 4, n, W).

    First comes its distance from the mean around it. The others are the gradient's length, and that times
    the cosine and the sine of twice its angle, so that the two sides of a line do not cancel.
    """
    for row in range(strengths.shape[1]):
        above, here, below = framed[row], framed[row + 1], framed[row + 2]
        contrast = strengths[0, row]
        for x in range(np.uint64(len(contrast))):
            centre = here[x + _ONE]
            sides = _rise(here[x], centre) + _rise(here[x + _TWO], centre)
            sides += _rise(above[x + _ONE], centre) + _rise(below[x + _ONE], centre)
            corners = _rise(above[x], centre) + _rise(above[x + _TWO], centre)
            corners += _rise(below[x], centre) + _rise(below[x + _TWO], centre)
            contrast[x] = abs(sides + sides + corners) * np.float32(1 / 16)
        if len(strengths) == 1:
            continue
        lengths, cosines, sines = strengths[1, row], strengths[2, row], strengths[3, row]
        for x in range(np.uint64(len(contrast))):
            centre = here[x + _ONE]
            across = (_rise(here[x + _TWO], centre) - _rise(here[x], centre)) * _HALF
            down = (_rise(below[x + _ONE], centre) - _rise(above[x + _ONE], centre)) * _HALF
            length = np.sqrt(across * across + down * down)
            inverse = np.float32(1) / (length + np.float32(1e-20))
            lengths[x] = length
            cosines[x] = (across * across - down * down) * inverse
            sines[x] = (across + across) * down * inverse


@helper
def blend_rows(small: In3[np.float32], place: float, lines: Out2[np.float32]) -> None:
    """Interpolate between rows, at ``place`` - 1, into ``lines`` with their ends repeated. NaN counts as 0."""
    rows, columns, lower = small.shape[1], small.shape[2], np.float32(place - int(place))
    for channel in range(len(small)):
        above, below = small[channel, max(int(place) - 1, 0)], small[channel, min(int(place), rows - 1)]
        line = lines[channel]
        for x in range(np.uint64(columns)):
            value = above[x] + (below[x] - above[x]) * lower
            line[x + _ONE] = value if value == value else _ZERO
        line[0], line[columns + 1] = line[1], line[columns]


@helper
def first_tap(left: int, step: float) -> int:
    """The first value of a line that bears on the vector of pixels at ``left``."""
    return int((left + 0.5) * step + 0.5)


@helper
def weigh_taps(left: int, step: float, taps: int, weights: Lanes) -> None:
    """The weights of so many values from ``first_tap`` on. If a vector spans whole values, the next has the same."""
    along = load(_LANE_NUMBERS, 0) * step + ((left + 0.5) * step + 0.5 - first_tap(left, step))
    for tap in range(taps):
        near = where(along > tap, (tap + 1) - along, along - (tap - 1))
        weights[tap] = where(near > 0.0, near, 0.0)


@kernel
def enlarge_span(
    small: In3[np.float32],
    factor: int,
    width: int,
    start: int,
    stop: int,
    lines: Out2[np.float32],
    planes: Out2[np.float32],
) -> None:
    """Interpolate ``small`` (D, h, w) at pixels ``start`` to ``stop`` of a grid ``factor`` times as fine.

    ``factor`` is a power of two, and that grid has rows of ``width``. ``planes`` (D, N) needs WIDTH columns to
    spare. ``lines`` (D, w + WIDTH + 3) is scratch space. NaN counts as 0.
    """
    taps = (WIDTH - 2) // factor + 3
    weights, step = stack_lanes(taps), 1 / factor
    lines[:] = 0
    for y in range(start // width, (stop - 1) // width + 1):
        blend_rows(small, (y + 0.5) * step + 0.5, lines)
        offset = y * width - start
        # A vector may run past the row's end; the next row overwrites that part.
        for left in range(max(0, -offset), min(width, stop - y * width), WIDTH):
            if factor > WIDTH or left == max(0, -offset):
                weigh_taps(left, step, taps, weights)
            first = first_tap(left, step)
            for channel in range(len(small)):
                mixed = splat(0.0)
                for tap in range(taps):
                    mixed += weights[tap] * lines[np.uint64(channel), np.uint64(first + tap)]
                store(planes, (channel, offset + left), mixed)


@kernel
def enlarge_at(
    small: In3[np.float32], factor: int, ys: In1[np.int64], xs: In1[np.int64], planes: Out2[np.float32]
) -> None:
    """Like ``enlarge_span``, at N scattered pixels."""
    for i in range(len(ys)):
        y, x = (ys[i] + 0.5) / factor + 0.5, (xs[i] + 0.5) / factor + 0.5
        top, bottom = max(int(y) - 1, 0), min(int(y), small.shape[1] - 1)
        left, right = max(int(x) - 1, 0), min(int(x), small.shape[2] - 1)
        lower, further = y - int(y), x - int(x)
        for channel in range(len(small)):
            plane = small[channel]
            before = plane[top, left] + (plane[bottom, left] - plane[top, left]) * lower
            after = plane[top, right] + (plane[bottom, right] - plane[top, right]) * lower
            planes[channel, i] = before + (after - before) * further
