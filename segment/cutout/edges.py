"""Edge detection that finds a subject's outline, even white on white, and passes over soft shadows.

Distances are in cells and differences in Lab. The constants trade outlines that are missed against noise and
shadows that are taken for outlines, which ``scripts/evaluate.py DATA backdrops`` measures.
"""

import cv2
import numpy as np

from segment.base.planes import Planes
from segment.cutout.borders import FRAME, MARGIN, border_of
from segment.cutout.filters import Components, Flags, blurred, dilated, disc, gradient_magnitude, inset
from segment.model.grid.links import TINY

LAB_WEIGHTS = np.array([1, 0.3, 0.3], np.float32)[:, None, None]  # JPEG leaves blocks in a* and b*.
CLEAR_EDGE = 2.5  # An edge this strong parts two surfaces even if both have the backdrop's colour.
GAP = 3  # The backdrop does not leak through a gap in an outline of up to twice this.
REACH = 8  # An edge disturbs its surroundings this far.

_NOISE_QUANTILE = 0.6  # The subject may cover the rest of the frame.
_ALONG_BORDER = 2.5  # Noise in two dimensions is at most this many times that along one line.
_NOISE_FACTOR = 2.5  # An edge is this many times stronger than the noise.
_LEAST_CURVATURE = 0.15  # Less is the banding of a smooth gradient.
_RINGING = 0.12  # JPEG and sharpening echo an edge at up to this share of its strength.
_SHADOW_CURVATURE = 0.12  # A shadow's shoulder bends less than this share of its slope, and a step far more.
_REBLUR = 4.0  # A slope that this further blur flattens belongs to a narrow edge.
_LEAST_SLOPE = 0.9  # A gentler slope is shading.
_SHARPEST_SHADOW = 0.7  # This is the sharpness of an edge with a blur of 2.7 cells.
_STRONGEST_EDGES = 0.7  # Slopes above this share of the steepest tell how well the picture is focused.
_IN_FOCUS = 0.6  # An edge with this share of their sharpness is as well focused.
_HUE_BLUR = 1.5  # More quiets the noise in hue, and widens its edges.
_DIM = 60.0  # Below this L* + 16, hue is mostly noise.
_LEAST_HUE_SLOPE = 0.004  # Hue is a* and b* over L* + 16.
_HUE_BANDING = 0.02  # A vivid gradient shows steps of this share of its hue.
_SHORTEST_EDGE = 8  # Fewer cells are noise.
_WIDE_GAP = 16  # Gaps of up to twice this are closed, round a subject that is wider still.
_LEAST_OUTLINE = 0.6  # With this share of an outline visible, the rest is drawn in.
_MOST_CLOSED = 12  # Each closed outline costs a pass over the grid.


def noise_level(lab: Planes) -> float:
    """The noise or texture near the border.

    In a tight crop the subject's outline runs there, so the level is capped by that along the border itself.
    """
    colors = lab * LAB_WEIGHTS
    along = np.quantile(_curvature(border_of(colors)[:, None]), _NOISE_QUANTILE)
    around = np.quantile(_curvature(colors)[~inset(lab.shape[1:], FRAME)], _NOISE_QUANTILE)
    return float(min(_ALONG_BORDER * along, around))


def edge_strength(lab: Planes, noise: float) -> Planes:
    """(h, w) for a picture with its margin. Above 1 is an edge."""
    colors = lab * LAB_WEIGHTS
    smooth, curvature = blurred(colors, 1.0), _curvature(colors)
    slopes = _slopes(smooth)
    least = np.maximum(
        _LEAST_CURVATURE + _NOISE_FACTOR * noise, _RINGING * cv2.dilate(curvature, disc(REACH))
    )
    # Blurred edges are too wide to tell where a surface ends, so they never count as clear.
    faint = np.minimum(np.maximum(_hue_edges(lab), _defocused_edges(smooth, slopes, noise)), CLEAR_EDGE)
    return np.asarray(np.maximum((curvature - _SHADOW_CURVATURE * slopes) / least, faint))


def closed_outlines(strength: Planes, frame: Flags) -> Flags:
    """The edges, with their gaps closed: white on white fades out wherever the subject matches its shadow."""
    lines = Components(strength > 1, connectivity=8)
    edges = lines.select(lines.sizes > _SHORTEST_EDGE)
    areas, reach = Components(~dilated(edges, _WIDE_GAP)), _WIDE_GAP + GAP + 1
    outer = areas.count(frame).argmax()
    outside, visible = dilated(areas.numbered(outer), reach), dilated(edges, GAP)
    for area in np.argsort(-areas.sizes)[:_MOST_CLOSED]:
        if area != outer and areas.sizes[area]:
            # A pocket of the backdrop meets the rest only at its open mouth, where no edge is visible.
            outline = dilated(areas.numbered(area), reach) & outside
            if np.count_nonzero(outline & visible) > _LEAST_OUTLINE * np.count_nonzero(outline):
                edges = edges | (outline & ~visible)
    return edges


def _defocused_edges(colors: Planes, slopes: Planes, noise: float) -> Planes:
    """Edges that are narrower than a shadow's, or about as narrow as the strongest in the picture.

    The narrower an edge, the more a further blur flattens it, so the ratio of the two slopes is its sharpness.
    """
    sharpness = slopes / (cv2.dilate(_slopes(blurred(colors, _REBLUR)), disc(1)) + TINY) - 1
    focus = np.median(sharpness[slopes >= _STRONGEST_EDGES * slopes.max()])
    is_narrow = sharpness > min(_SHARPEST_SHADOW, _IN_FOCUS * float(focus))
    return np.asarray(is_narrow * slopes / (_LEAST_SLOPE + noise))


def _hue_edges(lab: Planes) -> Planes:
    """Shadows keep their hue, so a change of hue is an edge even if it is soft, as JPEG makes it."""
    frame = inset(lab.shape[1:], MARGIN) & ~inset(lab.shape[1:], MARGIN + FRAME)
    light = np.maximum(lab[0] + 16, _DIM)
    hues = blurred(lab[1:] / light, _HUE_BLUR)
    slopes = _slopes(hues)
    least = _LEAST_HUE_SLOPE * (116 / np.median(light[frame])) ** 2  # Hue is noisier in the dark.
    least += _HUE_BANDING * np.median(np.linalg.norm(hues[:, frame], axis=0))
    return np.asarray(slopes / (least + _NOISE_FACTOR * np.quantile(slopes[frame], _NOISE_QUANTILE)))


def _curvature(planes: Planes) -> Planes:
    """The distance from the local mean, which approximates the Laplacian's size."""
    return np.asarray(np.linalg.norm(planes - blurred(planes, 1.0), axis=0))


def _slopes(planes: Planes) -> Planes:
    return np.asarray(gradient_magnitude(planes) / 2)
