"""Cutting a subject out of a plain or shaded backdrop: a trimap on a small grid, then the cut-out's matte."""

import cv2
import numpy as np

from segment.base.planes import CHUNK, Planes
from segment.base.workers import Workers
from segment.color.pixels import Pixels, centres, shown_planes
from segment.cutout.borders import inside_clutter, inside_rim, is_all_round
from segment.cutout.filters import Flags, dilated, eroded
from segment.cutout.matte import Matte
from segment.cutout.trimap import Trimap, find_trimap
from segment.io.annotations.marks import Marks
from segment.model.grid.reduced import Reduced, filled, reduce_pixels, shape_within

_CELLS = 160_000  # A finer grid keeps thinner parts, but takes longer and sees more noise.
_PEAK_QUANTILE = 0.999  # It passes over hot pixels.
_BLEND = 0.65  # This many cells of the subject's rim are partly backdrop.
_THIN = 6  # Parts of a smaller radius, in cells, would lose too much of their area with that rim.
_SHEET_DROPPED = (
    "drop_background took the light sheet within the dark rim for the backdrop; "
    "if the sheet is the subject, use ignore with the rim's colour instead"
)


def subject_of(pixels: Pixels, bands: bool, workers: Workers, notices: list[str]) -> Flags | None:
    """(H, W): the pixels that are not the backdrop or its shadows. None unless a backdrop surrounds something."""
    if (trimap := _trimap_of(pixels, bands, workers, notices)) is None:
        return None
    shape = trimap.subject.shape
    rows, columns = np.nonzero(trimap.backdrop | trimap.subject)
    places = (
        centres(pixels.shape[0], shape[0])[rows] * pixels.shape[1]
        + centres(pixels.shape[1], shape[1])[columns]
    )
    marks = Marks(places, trimap.subject[rows, columns].view(np.uint8), 2)
    matte = Matte(pixels, marks, "bands" if bands else "lab", 0, workers)
    kept = np.empty(pixels.shape, np.bool_)

    def decide(span: slice) -> None:
        kept.reshape(-1)[span] = matte.probabilities_and_colors(span)[0][0, : span.stop - span.start] < 0.5

    workers.map(decide, matte.chunks(4 * CHUNK))
    return _without_blends(kept, trimap.subject)


def _trimap_of(pixels: Pixels, bands: bool, workers: Workers, notices: list[str]) -> Trimap | None:
    cells = reduce_pixels(pixels, shape_within(pixels.shape, _CELLS), workers)
    if not (counted := cells.counted).any():
        return None
    rgb = shown_planes(cells.planes, pixels.shown_white) if bands else cells.planes
    lab = filled(Reduced(_full_range(rgb, counted), cells.coverage).in_space("lab"), counted)
    # The sheet comes first, because a rim all round it would pass for a backdrop.
    for box in (sheet := inside_rim(lab[0]), np.s_[:, :], inside_clutter(lab[0])):
        if box and (trimap := find_trimap(lab, counted, box)):
            if (
                sheet and box is sheet and is_all_round(sheet, counted.shape)
            ):  # A tightly cropped card looks the same.
                notices.append(_SHEET_DROPPED)
            return trimap
    return None


def _full_range(rgb: Planes, counted: Flags) -> Planes:
    """Brighten by the unused pairs of bits, as in 12-bit data. The trimap's thresholds are for a full range."""
    peak = float(np.quantile(rgb.max(axis=0)[counted], _PEAK_QUANTILE))
    if peak <= 0:
        return rgb
    brightened: Planes = rgb * np.float32(4 ** min(4, int(np.log2(256 / peak) / 2)))
    return brightened.clip(max=255)


def _without_blends(kept: Flags, subject_cells: Flags) -> Flags:
    """Trim the outermost pixels, whose blend with the backdrop would show in a palette."""
    thin = ~dilated(eroded(subject_cells, _THIN), 2 * _THIN)
    rim = round(_BLEND * len(kept) / len(subject_cells))
    inner = cv2.erode(kept.view(np.uint8), np.ones((2 * rim + 1,) * 2, np.uint8))
    spared = cv2.resize(thin.view(np.uint8), kept.shape[::-1], interpolation=cv2.INTER_NEAREST)
    kept &= cv2.bitwise_or(inner, spared, inner).view(np.bool_)
    return kept
