"""Where the card lies. OpenCV finds it roughly, and the edges of its patches then place it to a part of a pixel.

On the card, the patch in column x and row y has its centre at (x, y).
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.planes import Doubles, Planes
from segment.base.rules import ValueRange
from segment.color.opacity import full_scale

COLUMNS, ROWS = 6, 4
CENTRES = np.mgrid[:ROWS, :COLUMNS][::-1].reshape(2, -1).T.astype(np.float64)

# The pixels of the copies that are searched in turn. Small cards show only in the larger ones, which take longer.
_SEARCHED_PIXELS = 1e6, 4e6, 16e6
_ENOUGH_ZOOM = 1.5  # enlarging further shows nothing new
_LEAST_SIDE = 40  # A narrower image cannot hold a card.
STEPS = 48  # There are so many samples from one patch's centre to the next.
_REACH = 32  # An edge is looked for within so many samples of a patch's supposed centre.
_CORE = 10  # So many samples each way from the centre are surely inside the patch.
_LEAST_CONTRAST = 0.12  # A patch with under this share of the best contrast with the frame has no clear edge.
_LEAST_PATCHES = 10  # So many patches must have four clear edges, and lie on one grid.
_OFF_GRID = 0.05  # in patches: a centre further off belongs to a patch that is partly covered
# How far a card's body may reach beyond its outer patches' centres, in x and y. Small cards have print at both ends.
_WIDEST_BORDER = 1.4, 0.8
_LEAST_FRAME = 0.25  # This share of a line across the body has the frame's colour. The rest may be print.


class Photo(NamedTuple):
    """An (H, W, 3) sRGB array of any type and strides, with its black and white."""

    values: NDArray[Any]
    range: ValueRange

    @classmethod
    def of(cls, array: NDArray[Any], bgr: bool, span: ValueRange | None) -> "Photo":
        """Alpha and masks are passed over: they often leave out the card. Without a ``span``, the type gives it."""
        values = np.atleast_3d(np.asarray(array))
        values = (
            values[..., :3]
            if values.shape[2] >= 3
            else np.broadcast_to(values[..., :1], (*values.shape[:2], 3))
        )
        return cls(
            values[..., ::-1] if bgr else values,
            span or (0, 1 if values.dtype == np.bool_ else full_scale(values)),
        )

    def part(self, rows: slice, columns: slice) -> Planes:
        """(h, w, 3) from 0 to 1."""
        black, white = self.range
        part: Planes = self.values[rows, columns].astype(np.float32, order="C")
        part -= black
        part /= white - black
        return np.fmin(np.fmax(part, 0, out=part), 1, out=part)


class Grid(NamedTuple):
    homography: Doubles  # from the card to the image, whose pixels have their centres at whole numbers
    patch: Doubles  # a patch's width and height on the card

    def in_image(self, points: Doubles) -> Doubles:
        """(N, 2) points of the card."""
        return np.asarray(cv2.perspectiveTransform(points[None], self.homography)[0], np.float64)

    def outline(self, border: Doubles | float) -> Doubles:
        """The four corners that lie so far, in x and y, outside the centres of the corner patches."""
        outwards = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        return self.in_image(CENTRES[[0, COLUMNS - 1, -1, -COLUMNS]] + outwards * border)

    def patch_sides(self) -> Doubles:
        """(24, 2, 2): the two sides of each patch, as vectors in the image."""
        halves = np.diag(self.patch) / 2
        return np.stack([self.in_image(CENTRES + half) - self.in_image(CENTRES - half) for half in halves], 1)


def grids_in(photo: Photo) -> Iterator[Grid]:
    """What may be a card, at ever finer resolution."""
    if not hasattr(cv2, "mcc"):
        raise SegmentError(
            f"finding a colour card needs OpenCV 5, not {cv2.__version__}; upgrade opencv-python-headless"
        )
    height, width = photo.values.shape[:2]
    for pixels in _SEARCHED_PIXELS if min(height, width) >= _LEAST_SIDE else ():
        zoom = (pixels / (height * width)) ** 0.5
        grid = _rough_grid(photo, zoom)
        for _ in range(2):  # the second pass starts from the patches' true centres
            grid = grid and _refined(photo, grid)
        if grid:
            yield grid
        if zoom >= _ENOUGH_ZOOM:
            return


def _rough_grid(photo: Photo, zoom: float) -> Grid | None:
    step = max(1, int(1 / zoom))
    small = photo.part(slice(None, None, step), slice(None, None, step))
    # Dim images, and 12 bits in 16, are stretched, because OpenCV's thresholds are in levels.
    gain = 255 / max(float(np.quantile(small[::8, ::8], 0.99)), 1e-6)
    bgr = cv2.cvtColor(cv2.convertScaleAbs(small, alpha=gain), cv2.COLOR_RGB2BGR)
    bgr = cv2.resize(bgr, None, fx=zoom * step, fy=zoom * step)
    detector = cv2.mcc.CCheckerDetector.create()
    detector.setColorChartType(cv2.mcc.MCC24)  # OpenCV 5.0 leaves it unset
    parameters = detector.getDetectionParams()
    parameters.minImageSize = 1  # or it would enlarge a narrow image without bound
    detector.setDetectionParams(parameters)
    if not detector.process(bgr, 1):
        return None
    centres = np.reshape(detector.getBestColorChecker().getColorCharts(), (-1, 4, 2)).mean(axis=1) / zoom
    homography = cv2.findHomography(CENTRES, centres)[0]
    return None if homography is None else Grid(np.asarray(homography, np.float64), np.ones(2))


def _refined(photo: Photo, grid: Grid) -> Grid | None:
    around = _surroundings(photo, grid).sum(axis=3)
    core = slice(_REACH - _CORE, _REACH + _CORE + 1)
    profiles = np.stack([around[:, core].mean(axis=1), around[:, :, core].mean(axis=2)], axis=1)
    rays = np.stack([profiles[..., _REACH::-1], profiles[..., _REACH:]], axis=2)  # patch, axis, way, step
    inside, frame = np.median(rays[..., :_CORE], axis=3, keepdims=True), rays.min(axis=3, keepdims=True)
    # An edge lies where the brightness first falls halfway to the frame's.
    above = rays - (inside + frame) / 2
    first = (above < 0).argmax(axis=3, keepdims=True)
    before, after = (np.take_along_axis(above, at, axis=3) for at in (first - 1, first))
    edges = (first + after / np.maximum(before - after, 1e-9))[..., 0] / STEPS
    contrast = (inside - frame).min(axis=(1, 2, 3))
    is_clear = (contrast > _LEAST_CONTRAST * contrast.max()) & (first > 0).all(axis=(1, 2, 3))
    if is_clear.sum() < _LEAST_PATCHES:
        return None
    centres = (CENTRES + (edges[..., 1] - edges[..., 0]) / 2)[is_clear]
    nudge, is_on_grid = cv2.findHomography(CENTRES[is_clear], centres, cv2.RANSAC, _OFF_GRID)
    if nudge is None or is_on_grid.sum() < _LEAST_PATCHES:
        return None
    return Grid(grid.homography @ nudge, np.median(edges.sum(axis=2)[is_clear][is_on_grid[:, 0] > 0], axis=0))


def flat_view(photo: Photo, grid: Grid, border: float) -> Planes:
    """The card seen from straight above, to ``border`` outside the outer patches' centres."""
    corners, limit = grid.outline(border), np.array(photo.values.shape[1::-1])
    start = np.clip(corners.min(axis=0), 0, limit - 1).astype(int)
    stop = np.clip(corners.max(axis=0) + 2, start + 1, limit).astype(int)
    step = max(1, int((stop - start).max()) // (2 * STEPS * COLUMNS))
    crop: NDArray[Any] = photo.part(slice(start[1], stop[1], step), slice(start[0], stop[0], step))
    # Sampled without a blur, a sharp edge would snap to the nearest step.
    crop = cv2.GaussianBlur(crop, (0, 0), 0.5 * max(crop.shape) / (STEPS * (COLUMNS + 2 * border)))
    to_card = np.array([[1, 0, -border * STEPS], [0, 1, -border * STEPS], [0, 0, STEPS]])
    to_crop = np.array([[1, 0, -start[0]], [0, 1, -start[1]], [0, 0, step]])
    size = [round((count - 1 + 2 * border) * STEPS) + 1 for count in (COLUMNS, ROWS)]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpPerspective(crop, to_crop @ grid.homography @ to_card, size, flags=flags))


def _surroundings(photo: Photo, grid: Grid) -> Planes:
    """(24, side, side, 3): a square about each patch's centre."""
    view, side = flat_view(photo, grid, _REACH / STEPS), 2 * _REACH + 1
    return np.array([view[y : y + side, x : x + side] for x, y in CENTRES.astype(int) * STEPS])


def patch_colors(photo: Photo, grid: Grid) -> Doubles:
    """(24, 3) from 0 to 255: the median of each patch's middle, which a speck or a scratch does not move."""
    core = slice(_REACH - _CORE, _REACH + _CORE + 1)
    return 255 * np.median(_surroundings(photo, grid)[:, core, core], axis=(1, 2)).astype(np.float64)


def body_of(photo: Photo, grid: Grid) -> Doubles:
    """The corners of the card itself: on each side, it goes on for as long as the frame's colour does."""
    margin, half = round(max(_WIDEST_BORDER) * STEPS), STEPS // 2
    view = flat_view(photo, grid, margin / STEPS)
    inner = view[margin:-margin, margin:-margin]
    frame = np.median(inner[half::STEPS], axis=(0, 1))
    is_frame = abs(view - frame).max(axis=2) < _LEAST_CONTRAST * np.quantile(inner, 0.95)
    borders = np.empty((2, 2))
    for axis, lines in enumerate(
        (is_frame[margin:-margin].mean(axis=0), is_frame[:, margin:-margin].mean(axis=1))
    ):
        for way, outwards in enumerate((lines[margin::-1], lines[-margin - 1 :])):
            is_past = outwards[half + 2 : round(_WIDEST_BORDER[axis] * STEPS)] < _LEAST_FRAME
            # The few steps more take in the blurred rim.
            borders[axis, way] = (half + 5 + np.append(is_past, True).argmax()) / STEPS
    return grid.outline(np.column_stack([borders[0, [0, 1, 1, 0]], borders[1, [0, 0, 1, 1]]]))
