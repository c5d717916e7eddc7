"""The features of the merge cost: colour and texture within regions, and contrast across their borders.

A descriptor has four vectors: two of mixture probabilities, a histogram of textons, and filter energies.
"""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, In3, Out2, Out3, helper
from segment_kernels.lanes import WIDTH, Lanes, load, splat, stack_floats, store, total
from segment_kernels.run_lengths import slot_of

COMPONENTS = TEXTONS = 2 * WIDTH
ENERGIES = 3 * WIDTH
DESCRIPTOR = 4 * WIDTH
# A region's row sums its descriptors, then these. FRAME counts its pixels on the image's edge, RELIEF is the
# edge strength that the watershed ran on, and the last three are sums over its borders.
AREA, L, A, B, L_SQUARED, AB_SQUARED, X, Y, FRAME, RELIEF, OUTLINE, OUTLINE_RELIEF, OUTLINE_CONTRAST = range(
    DESCRIPTOR, DESCRIPTOR + 13
)
REGION_SUMS = 5 * WIDTH
# A border's row sums five contrasts at each level of the pyramid, four colour differences at full resolution
# from FINE on, and then the rest.
LEVELS, CONTRASTS = 4, 5
FINE = LEVELS * CONTRASTS
BORDER_RELIEF, SALIENCE, INVERSE_RELIEF, VERTICALITY, INVERSE_CONTRAST, LENGTH = range(FINE + 4, FINE + 10)
BORDER_SUMS = 2 * WIDTH
FRAME_WIDTH = 2  # The labels have a frame of -1 that is this wide.
# These differences in lightness across two pixels separate smooth, faint, clear and harsh texture.
_TEXTON_STEPS = (1.5, 4.0, 12.0)
_LEAST_RELIEF, _LEAST_CONTRAST = 0.2, 0.1  # Noise alone gives about this much.
_DIAGONAL, _HALF = np.float32(0.5**0.5), np.float32(0.5)


@helper
def _slopes(plane: In2[np.float32], y: int, x: int) -> tuple[float, float, float, float, float]:
    """Absolute differences across a pixel in four directions, and its height above its neighbours."""
    up, down = np.uint64(max(y - 1, 0)), np.uint64(min(y + 1, len(plane) - 1))
    left, right = np.uint64(max(x - 1, 0)), np.uint64(min(x + 1, plane.shape[1] - 1))
    return (
        abs(plane[y, right] - plane[y, left]),
        abs(plane[down, x] - plane[up, x]),
        abs(plane[down, right] - plane[up, left]) * _DIAGONAL,
        abs(plane[down, left] - plane[up, right]) * _DIAGONAL,
        plane[y, x]
        + plane[y, x]
        - (plane[y, right] + plane[y, left] + plane[down, x] + plane[up, x]) * _HALF,
    )


@kernel
def describe(
    lightness: In2[np.float32],
    half_lab: In3[np.float32],
    probabilities: In2[np.float32],
    top: int,
    bottom: int,
    descriptors: Out3[np.float32],
) -> None:
    """Write the descriptor of every second row and column of ``lightness`` (h, w), from ``top`` to ``bottom``.

    ``descriptors`` is (h / 2, w / 2, DESCRIPTOR).
    ``half_lab`` (3, h / 2, w / 2) is blurred; ``probabilities`` (up to COMPONENTS, cells) are in row order.
    """
    width = descriptors.shape[1]
    for y in range(top, bottom):
        for x in range(width):
            row = descriptors[y, x]
            for at in range(0, DESCRIPTOR, WIDTH):
                store(row, at, splat(0.0))
            for component in range(len(probabilities)):
                row[component] = probabilities[component, np.uint64(y * width + x)]
            for at in range(4):
                fine = _slopes(
                    lightness,
                    min(2 * y + at // 2, len(lightness) - 1),
                    min(2 * x + at % 2, lightness.shape[1] - 1),
                )
                steepest = max(fine[0], fine[1], fine[2], fine[3])
                direction = max(
                    1 * (fine[1] == steepest), 2 * (fine[2] == steepest), 3 * (fine[3] == steepest)
                )
                step = (
                    (steepest > _TEXTON_STEPS[0])
                    + (steepest > _TEXTON_STEPS[1])
                    + (steepest > _TEXTON_STEPS[2])
                )
                row[TEXTONS + 4 * step + direction] += 0.25
                for kind in range(4):
                    row[ENERGIES + kind] += fine[kind] / 4
                row[ENERGIES + 4 + (fine[4] < 0)] += abs(fine[4]) / 4
            for channel in range(3):
                coarse = _slopes(half_lab[channel], y, x)
                if channel == 0:
                    for kind in range(4):
                        row[ENERGIES + 6 + kind] = coarse[kind]
                    row[ENERGIES + 10 + (coarse[4] < 0)] = abs(coarse[4])
                else:
                    row[ENERGIES + 10 + 2 * channel] = coarse[0] + coarse[1]
                    row[ENERGIES + 11 + 2 * channel] = abs(coarse[4])


@kernel
def sum_regions(
    labels: In2[np.int32],
    places: In2[np.int64],
    weight: float,
    lab: In3[np.float32],
    relief: In2[np.float32],
    roots: In3[np.float32],
    sums: Out2[np.float32],
) -> None:
    """Add each pixel of the framed ``labels`` to its region's ``sums`` (regions, REGION_SUMS).

    Then add each of ``places`` (N, 3: region, y, x) with a ``weight``. ``roots`` are the square roots of the
    descriptors.
    """
    height, width = relief.shape
    for y in range(height + len(places)):
        for x in range(width if y < height else 1):
            if y < height:
                region, down, across, share = np.int64(labels[y + FRAME_WIDTH, x + FRAME_WIDTH]), y, x, 1.0
            else:
                region, down, across = places[y - height, 0], places[y - height, 1], places[y - height, 2]
                share = weight
            if region < 0:
                continue
            row = sums[region]
            for at in range(0, DESCRIPTOR, WIDTH):
                root = load(roots, (down >> 1, across >> 1, at))
                store(row, at, load(row, at) + root * root * share)
            light, a, b = lab[0, down, across], lab[1, down, across], lab[2, down, across]
            row[AREA] += share
            row[L] += share * light
            row[A] += share * a
            row[B] += share * b
            row[L_SQUARED] += share * light * light
            row[AB_SQUARED] += share * (a * a + b * b)
            row[X] += share * across / width
            row[Y] += share * down / height
            row[FRAME] += share * ((down == 0) | (down == height - 1) | (across == 0) | (across == width - 1))
            row[RELIEF] += share * relief[down, across]


@kernel
def find_probes(
    labels: In2[np.int32], table: In1[np.int32], pairs: In2[np.int32], probes: Out2[np.float32]
) -> int:
    """Place a probe on every second pixel side between listed pairs in the framed ``labels``; count them.

    A row of ``probes`` (N, 6) gets the pair's row, y, x, the unit normal's y and x, and the length that it stands for.
    """
    count = 0
    for y in range(FRAME_WIDTH, len(labels) - FRAME_WIDTH):
        for down in range(y % 2, 2):
            right = 1 - down
            for x in range(FRAME_WIDTH, labels.shape[1] - FRAME_WIDTH, 1 + down):
                near, far = labels[y, x], labels[y + down, x + right]
                if near == far or (near | far) < 0:
                    continue
                pair = table[slot_of(table, pairs, near, far)]
                if pair < 0:
                    continue
                along, across = 0.0, 0.25  # The side itself breaks ties.
                for forward in range(-1, 3):
                    for aside in range(-2, 3):
                        label = labels[y + forward * down + aside * right, x + forward * right + aside * down]
                        side = np.int64(label == far) - np.int64(label == near)
                        along, across = along + side * aside, across + side * (forward - 0.5)
                norm = 1 / np.sqrt(along * along + across * across)
                probes[count, 0], probes[count, 5] = pair, 2
                probes[count, 1], probes[count, 2] = y - FRAME_WIDTH + down / 2, x - FRAME_WIDTH + right / 2
                probes[count, 3 + right], probes[count, 3 + down] = across * norm, along * norm
                count += 1
    return count


@helper
def _nearest(y: float, x: float, height: int, width: int) -> int:
    return min(max(int(y + 0.5), 0), height - 1) * width + min(max(int(x + 0.5), 0), width - 1)


@helper
def _squared_gap(rows: In2[np.float32], first: int, second: int, at: int) -> Lanes:
    gap = load(rows, (first, at)) - load(rows, (second, at))
    return gap * gap


@helper
def _color_gaps(lab: In2[np.float32], first: int, second: int) -> tuple[float, float]:
    a, b = lab[1, first] - lab[1, second], lab[2, first] - lab[2, second]
    return abs(lab[0, first] - lab[0, second]), np.sqrt(a * a + b * b)


@kernel
def sum_borders(
    probes: In2[np.float32],
    lab: In2[np.float32],
    relief: In2[np.float32],
    salience: In2[np.float32],
    levels: In2[np.int64],
    roots: In2[np.float32],
    level_lab: In2[np.float32],
    sums: Out2[np.float32],
) -> None:
    """Add the contrasts between the two sides of each probe to its border's ``sums`` (pairs, BORDER_SUMS).

    A row of ``levels`` gives a level's first cell in ``roots`` (cells, DESCRIPTOR) and ``level_lab``
    (3, cells), its height and width, the pixels from cell to cell, and how far to look on each side.
    """
    height, width = relief.shape
    contrasts = stack_floats(BORDER_SUMS)
    for i in range(len(probes)):
        y, x, down, right = probes[i, 1], probes[i, 2], probes[i, 3], probes[i, 4]
        for level in range(LEVELS):
            start, rows, columns = levels[level, 0], levels[level, 1], levels[level, 2]
            zoom, reach, at = 1 / levels[level, 3], levels[level, 4], level * CONTRASTS
            first = start + _nearest((y - down * reach) * zoom, (x - right * reach) * zoom, rows, columns)
            second = start + _nearest((y + down * reach) * zoom, (x + right * reach) * zoom, rows, columns)
            colors = _squared_gap(roots, first, second, 0) + _squared_gap(roots, first, second, WIDTH)
            contrasts[at] = np.sqrt(np.float32(total(colors)))
            contrasts[at + 1] = np.sqrt(np.float32(total(_squared_gap(roots, first, second, TEXTONS))))
            contrasts[at + 2] = np.sqrt(np.float32(total(_squared_gap(roots, first, second, ENERGIES))))
            contrasts[at + 3], contrasts[at + 4] = _color_gaps(level_lab, first, second)
        for step in range(2):
            far = 0.75 + step
            first = _nearest(y - down * far, x - right * far, height, width)
            second = _nearest(y + down * far, x + right * far, height, width)
            contrasts[FINE + 2 * step], contrasts[FINE + 2 * step + 1] = _color_gaps(lab, first, second)
        top, left, bottom, end = int(y), int(x), int(y + 0.5), int(x + 0.5)
        contrasts[BORDER_RELIEF] = max(relief[top, left], relief[bottom, end])
        contrasts[SALIENCE] = max(salience[top, left], salience[bottom, end])
        # A mean hides the gaps in a contour, but they dominate a mean of reciprocals.
        contrasts[INVERSE_RELIEF] = 1 / (contrasts[BORDER_RELIEF] + _LEAST_RELIEF)
        contrasts[INVERSE_CONTRAST] = 1 / (contrasts[CONTRASTS] + _LEAST_CONTRAST)
        contrasts[VERTICALITY], contrasts[LENGTH] = right * right, 1
        row = sums[int(probes[i, 0])]
        for at in range(LENGTH + 1):
            row[at] += contrasts[at] * probes[i, 5]


@kernel
def color_slopes(roots: In3[np.float32], slopes: Out2[np.float32]) -> None:
    """Write to ``slopes`` (h, w) the gradient magnitude of the probabilities' ``roots`` (h, w, DESCRIPTOR)."""
    height, width = slopes.shape
    for y in range(height):
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            left, right, squares = max(x - 1, 0), min(x + 1, width - 1), splat(0.0)
            for at in range(0, COMPONENTS, WIDTH):
                across = load(roots, (y, right, at)) - load(roots, (y, left, at))
                along = load(roots, (down, x, at)) - load(roots, (up, x, at))
                squares += across * across + along * along
            slopes[y, x] = np.sqrt(np.float32(total(squares)))
