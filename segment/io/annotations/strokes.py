"""Telling painted strokes apart by colour, although their edges and overlaps are blends."""

from itertools import chain, combinations
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.limits import MAX_CLASSES
from segment.base.planes import Bytes
from segment.base.workers import ONE_THREAD
from segment.color.painting import label_counts
from segment.io.annotations.ids import SAME_PAINT

Numbers = NDArray[np.int64]

# Differences of colour, in levels of the channel that differs most.
_SMEARED = 72  # what JPEG does along the edge of a saturated stroke
_UNBLENDED = 4  # the noise within a flat paint
_FAINTEST = 16  # weaker marks are compression noise or a brush's last trace
_EDGE_WINDOW = np.ones((5, 5), np.uint8)  # reaches across an anti-aliased edge
_PEAK_TOLERANCE = 8  # A pixel this near to the strongest in that window is inside a stroke, not on its edge.
_MID_GREYS = slice(64, 208)  # the levels that may be an unmarked background between black and white
_MOST_PAINTS = 64  # bounds the search for blends, which tries every pair
_SMALLEST_DAB = 12  # pixels; fewer could look like a flat paint by chance
_RAMPS_OF_A_PHOTOGRAPH = 0.25  # A picture with more of its pixels on gradients is a photograph.
_LEAST_SHARE_OF_STROKE = 0.02  # A smaller piece is taken for a spot where three paints blend.
_LARGEST_OVERLAP = 1 / 3  # of the smaller of the two strokes that cross
_LUMA = np.array([299, 587, 114])  # BT.601, in thousandths
_NOT_STROKES = (
    "the scribbles do not look like strokes of a few flat colours; paint them on a transparent layer, or on "
    "plain black, grey or white, and save them without the photograph"
)


def painted_marks(picture: Bytes) -> tuple[NDArray[np.intp], Numbers]:
    """The marked pixels of an (H, W, 1 to 4) picture in row order, and a number for each one's paint.

    The numbers rise from dark paints to light ones.
    """
    places, paints = _marks(picture)
    return places, _channels(paints) @ _LUMA << 24 | paints


def _channels(colors: Numbers) -> Numbers:
    """(N, 3) for colours written as 0xRRGGBB."""
    channels: Numbers = colors[:, None] >> np.array([16, 8, 0]) & 255
    return channels


def _marks(picture: Bytes) -> tuple[NDArray[np.intp], Numbers]:
    channels: Any = cv2.split(picture)
    alpha = channels[-1] if len(channels) in (2, 4) and channels[-1].min() < 255 else None
    red, green, blue = channels[:3] if len(channels) > 2 else channels[:1] * 3
    background, strength = (None, alpha) if alpha is not None else _background(red, green, blue)

    def colors_at(places: NDArray[np.intp]) -> Numbers:
        high, middle, low = (plane.take(places, mode="clip").astype(np.int64) for plane in (red, green, blue))
        colors: Numbers = high << 16 | middle << 8 | low
        return np.where(strength.take(places, mode="clip") > 0, colors, -1)

    places = np.flatnonzero(strength > 0)
    colors, levels = colors_at(places), strength.take(places)
    if not len(places) or (background == 0 and levels.max() < 2 * _FAINTEST):  # class numbers, not paint
        return places, colors
    if alpha is None or levels.min() == 255:
        on_ramp = np.zeros(len(places), np.bool_)
        for step in (1, picture.shape[1]):
            before, after = colors_at(places - step), colors_at(places + step)
            highest = np.maximum(*(strength.take(places + way, mode="clip") for way in (-step, step)))
            on_ramp |= (before != colors) & (after != colors) & (before != after) & (levels <= highest)
        _, which, counts = np.unique(colors, return_inverse=True, return_counts=True)
        if len(counts) <= MAX_CLASSES and (2 * np.bincount(which, on_ramp) < counts).all():
            return places, colors  # hard edges: every colour is meant
        is_mostly_marked = 2 * np.count_nonzero(levels >= _FAINTEST) > strength.size
        if is_mostly_marked and on_ramp.mean() > _RAMPS_OF_A_PHOTOGRAPH:
            raise InvalidValue(_NOT_STROKES)
    count, numbered = cv2.connectedComponents((strength >= _FAINTEST).view(np.uint8))
    strokes = numbered.take(places).astype(np.intp)
    peaks = np.zeros(count, np.uint8)
    np.maximum.at(peaks, strokes, levels)
    solid = (strokes > 0) & (peaks[strokes] >= min(3 * _FAINTEST, peaks.max()))
    if alpha is not None:
        solid &= levels >= peaks[strokes] // 2
    else:
        solid &= levels >= peaks[strokes] // 4
        solid &= cv2.dilate(strength, _EDGE_WINDOW).take(places) - levels <= _PEAK_TOLERANCE
    paints = _paints(colors[solid], strokes[solid], background)
    return places[solid][paints >= 0], paints[paints >= 0]


def grey_between(darkest: Bytes, lightest: Bytes | None = None) -> int | None:
    """The grey that is unmarked, if one is: it fills most of the picture, or parts black from white as in a trimap.

    The (H, W) planes hold each pixel's darkest and lightest channel.
    """
    lightest = darkest if lightest is None else lightest
    counts = label_counts(darkest, ONE_THREAD)[_MID_GREYS]
    if not counts.any():
        return None
    grey = _MID_GREYS.start + int(counts.argmax())
    background = (darkest > grey - _FAINTEST) & (lightest < grey + _FAINTEST)
    if 2 * np.count_nonzero(background) > background.size:
        return grey
    black, white = lightest < _FAINTEST, darkest > 255 - _FAINTEST
    if 2 * np.count_nonzero(background) < np.count_nonzero(~(black | white)):
        return None  # The greys are only the soft edges of strokes.
    for side, other in ((white, black), (black, white)):
        near = cv2.dilate(side.view(np.uint8), _EDGE_WINDOW).view(np.bool_)
        if np.count_nonzero(near & background) <= np.count_nonzero(near & other):
            return None
    return grey


def _background(red: Any, green: Any, blue: Any) -> tuple[int, Any]:
    """The level of an opaque picture's background, and each pixel's difference from it."""
    darkest, from_black = cv2.min(cv2.min(red, green), blue), cv2.max(cv2.max(red, green), blue)
    if (grey := grey_between(darkest, from_black)) is not None:
        return grey, cv2.max(
            *(np.maximum(plane, grey) - np.minimum(plane, grey) for plane in (darkest, from_black))
        )
    from_white = 255 - darkest
    if 2 * np.count_nonzero(from_white < _FAINTEST) > from_white.size:
        return 255, from_white
    if np.count_nonzero(from_white == 0) and from_black.min() >= _FAINTEST:
        return 255, from_white
    return 0, from_black


def _paints(colors: Numbers, strokes: NDArray[Any], background: int | None) -> Numbers:
    """Each pixel's paint, or -1 for a blend. ``strokes`` numbers the connected patches of marks."""
    distinct, which, counts = np.unique(colors, return_inverse=True, return_counts=True)
    rgb = _channels(distinct)
    groups = np.full(len(distinct), -1)
    modes: list[int] = []
    is_flat: list[bool] = []
    while (ungrouped := np.flatnonzero(groups < 0)).size:
        if len(modes) == _MOST_PAINTS:
            if counts[ungrouped].sum() > _LEAST_SHARE_OF_STROKE * len(colors):
                raise InvalidValue(_NOT_STROKES)
            break
        mode = ungrouped[counts[ungrouped].argmax()]
        gaps = np.abs(rgb[ungrouped] - rgb[mode]).max(axis=1)
        members = ungrouped[gaps <= SAME_PAINT]
        size = max(counts[members].sum(), _SMALLEST_DAB)
        flat, pure = 2 * counts[ungrouped[gaps <= _UNBLENDED]].sum() >= size, 2 * counts[mode] >= size
        # A colour that varies may be an earlier group's paint, smeared or pressed more or less hard.
        alike = [
            (not pure and np.ptp(rgb[mode]) > SAME_PAINT and np.abs(rgb[mode] - rgb[other]).max() <= _SMEARED)
            or (not flat and background is not None and _are_blends(rgb[[mode]], rgb[[other]], background)[0])
            for other in modes
        ]
        if any(alike):
            groups[members] = alike.index(True)
        else:
            groups[members] = len(modes)
            modes.append(mode)
            is_flat.append(flat)
    groups = np.where(groups < 0, len(modes), groups)[which]
    sizes = np.zeros((strokes.max(initial=0) + 1, len(modes) + 1), np.int64)
    np.add.at(sizes, (strokes, groups), 1)
    is_paint = np.zeros(sizes.shape, np.bool_)
    is_paint[:, :-1] = _true_paints(rgb[modes], np.array(is_flat, np.bool_), sizes[:, :-1], background)
    return np.where(is_paint[strokes, groups], np.append(distinct[modes], -1)[groups], -1)


def _true_paints(
    rgb: Numbers, is_flat: NDArray[np.bool_], sizes: Numbers, background: int | None
) -> NDArray[np.bool_]:
    """Which of the (strokes, colours) pieces are paint, and not a blend of the paints that they touch."""
    present = sizes > 0
    pieces = sizes > _LEAST_SHARE_OF_STROKE * sizes.sum(axis=1, keepdims=True)
    largest = np.where(is_flat, _LARGEST_OVERLAP, 1.0)
    sets = combinations(range(len(rgb)), 2)
    for parents in map(list, sets if background is None else chain(sets, combinations(range(len(rgb)), 1))):
        smaller = sizes < largest * sizes[:, parents].min(axis=1, keepdims=True)
        pieces &= ~(smaller & _are_blends(rgb, rgb[parents], background))
    # A paint that stands clear somewhere is also meant where it is a small part of a larger patch.
    totals = (sizes * pieces).sum(axis=0)
    is_paint: NDArray[np.bool_] = pieces | (present & (totals > 0) & (background is None))
    is_paint &= is_flat | (totals > _LEAST_SHARE_OF_STROKE * sizes.sum())
    return is_paint


def _are_blends(rgb: Numbers, parents: Numbers, background: int | None) -> NDArray[np.bool_]:
    """Which colours come of mixing the parents: with each other, or in any amounts on the background."""
    origin, others = (parents[0], parents[1:]) if background is None else (background, parents)
    amounts = (rgb - origin) @ np.linalg.pinv(others - origin)
    residuals = np.abs(rgb - origin - amounts @ (others - origin)).max(axis=1)
    most = 1 if background is None else np.inf
    are_blends: NDArray[np.bool_] = (residuals <= SAME_PAINT) & ((amounts > 0) & (amounts < most)).all(axis=1)
    return are_blends
