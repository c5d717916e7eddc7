"""The border of a picture on a grid of cells: the dark rim of a scan, and a margin for a tight crop."""

import cv2
import numpy as np

from segment.base.planes import Planes

Box = tuple[slice, slice]

FRAME = 4  # The frame is this many cells along the border.
MARGIN = 12  # This many cells are added on each side, which is more than an outline disturbs.

# A deeper dark band is a backdrop of its own, with the sheet as its subject. It is a share of the shorter side.
_DEEPEST_RIM = 0.08
_DARKEST_PAPER = 50.0  # L*. A darker sheet is more likely a tightly cropped subject on black.
_RIM_CONTRAST, _STEP = 15.0, 3  # From a rim to the paper, L* rises by this much within so many cells.
_LEAST_STRAIGHT = 0.4  # A skewed sheet shows its rim along only this share of a side.
_WOBBLE = 2  # A rim's inner edge is blurred and bent by this many cells.
_CLUTTER = 8  # The edge of a tray or of a scanner's glass reaches this many cells into the picture.
_PLAINER = 0.7  # A higher ratio would spend a second search on most scenes.
_MEDIAN_SIDE = 5  # Without a median along the border, padding would stretch noise into lines.


def inside_rim(lightness: Planes) -> Box | None:
    """The rows and columns within a thin, dark, straight rim on any side. None if there is none."""
    reach = _STEP + max(1, round(_DEEPEST_RIM * min(lightness.shape)))
    if reach >= min(lightness.shape):
        return None
    sides = [side[: reach + 1] for side in (lightness, lightness[::-1], lightness.T, lightness.T[::-1])]
    if np.median(np.concatenate([side[-1] for side in sides])) < _DARKEST_PAPER:
        return None
    top, bottom, left, right = depths = [_rim_depth(side) for side in sides]
    height, width = lightness.shape
    return (slice(top, height - bottom), slice(left, width - right)) if any(depths) else None


def is_all_round(sheet: Box, shape: tuple[int, ...]) -> bool:
    """Whether the rim lies on all four sides."""
    return all(span.start > 0 and span.stop < side for span, side in zip(sheet, shape, strict=True))


def border_of(planes: Planes) -> Planes:
    """(..., N): the outermost cells, side after side."""
    return np.concatenate([planes[..., 0, :], planes[..., -1, :], planes[..., 0], planes[..., -1]], axis=-1)


def _rim_depth(side: Planes) -> int:
    """How many of a side's first rows the rim reaches into."""
    rises = side[_STEP:] - np.maximum(side[:-_STEP], side[0])
    depths, columns = rises.argmax(axis=0) + _STEP, np.flatnonzero(rises.max(axis=0) > _RIM_CONTRAST)
    if len(columns) < _LEAST_STRAIGHT * len(depths):
        return 0
    points = np.column_stack([columns, depths[columns]]).astype(np.float32)
    across, down, column, row = cv2.fitLine(points, cv2.DIST_L1, 0, 0.01, 0.01).ravel()
    on_line = np.abs((points - (column, row)) @ (down, -across)) <= _WOBBLE
    return int(points[on_line, 1].max()) + 1 if on_line.sum() >= _LEAST_STRAIGHT * len(depths) else 0


def inside_clutter(lightness: Planes) -> Box | None:
    """The rows and columns a little way in, if they have a far plainer border than the picture has."""
    if min(lightness.shape) <= 4 * _CLUTTER:
        return None
    outer, inner = (_roughness(lightness[depth:-depth, depth:-depth]) for depth in (1, _CLUTTER))
    return np.s_[_CLUTTER:-_CLUTTER, _CLUTTER:-_CLUTTER] if inner < _PLAINER * outer else None


def _roughness(lightness: Planes) -> float:
    return float(np.median(np.abs(np.diff(border_of(lightness)))))


def with_margin(planes: Planes, width: int) -> Planes:
    """The planes with their border continued outwards, so that a thin strip of backdrop becomes a wide one."""
    padded = np.pad(planes, ((0, 0), (width, width), (width, width)), "edge")
    smooth = np.array([cv2.medianBlur(plane, _MEDIAN_SIDE) for plane in padded], np.float32)
    smooth[:, width:-width, width:-width] = planes
    return smooth
