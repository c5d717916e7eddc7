"""Finding a plain or shaded backdrop, and cutting the subject out of it.

A backdrop has no sharp edge, and nor have its shadows; a subject has one all round, even white on white. So the
backdrop is the smooth ground that holds most of the frame. That gives the marks, and the cut-out the boundary.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segment.base.workers import Workers
from segment.maps.reduced import Reduced, filled, reduce_pixels, shape_within
from segment.matting.cues import blurred
from segment.matting.marked import Marks
from segment.matting.rounds import Matte
from segment.pixels.pixels import Pixels, centres, shown_planes
from segment.points.planes import CHUNK, Planes

Flags = NDArray[np.bool_]

_CELLS = 160_000
_MOST_ROOMS = 12
_LEAST_SIDE = 16
# Distances in cells.
_FRAME = 4  # deep enough to see past a thin border line
_GAP = 3  # the ground does not leak through a gap in an outline of up to twice this
_WIDE_GAP = 16  # nor through one of twice this, into a subject that is wider still
_RIM = 0.65  # of the subject, blended with the backdrop
_SPECK = 8  # a shorter edge is noise
_BAND = 8  # an edge disturbs the ground this far
# Differences in Lab.
_LEAST_EDGE = 0.15  # from the mean of the surroundings
_MOST_GRAIN = 1.0  # the same, all over the frame: more is texture
_MOST_MOTTLING = 1.1  # of the ground, from its smooth shading: more is grass, water or a blurred scene
_SAME = 1.5  # from the backdrop's own colour at that place
_TINT = 5.0  # in a* and b*, between a shadow and a darker backdrop
_DIM = 60.0  # L* + 16 below which hue is mostly noise
_GLOW = 6.0  # lighter than the backdrop
# Ratios.
_WEIGHTS = np.array([1, 0.3, 0.3], np.float32)[:, None, None]  # JPEG leaves blocks in a* and b*
_EDGE_GRAINS = 2.5
_CLEAR_EDGE = 2.5  # times the least
_RINGING = 0.12  # of the strongest edge nearby
_SOFTNESS = 0.12  # of the slope: the shoulder of a shadow bends less than this, a step far more
_TINT_PER_CHROMA = 0.25
_DARKEST_SHADOW = 0.35  # of the backdrop's lightness
_HUE_SLOPE = 0.004  # in a* and b* over L* + 16, for each cell
_HUE_SLOPE_PER_HUE = 0.02  # a vivid gradient shows bands
_LEAST_WALL = 0.6  # of an outline, for the rest to be drawn in
_LEAST_FRAME = 0.7  # that the ground holds
_LEAST_OF_A_SIDE = 0.15  # the sky above a horizon is no backdrop
_GRAIN_QUANTILE = 0.6  # of the frame, some of which may be the subject
_LEAST_PLAIN = 0.9  # of the ground, that is the backdrop's colour or its shadow
_LEAST_BARE = 0.25  # of a further patch, that is the backdrop's very colour
_LEAST_SUBJECT = 5e-4  # of the image
_SURFACE_SAMPLES, _SURFACE_ROUNDS, _SURFACE_DEGREE = 3000, 6, 4


def subject_of(pixels: Pixels, bands: bool, workers: Workers) -> Flags | None:
    """(H, W): the pixels that are not the backdrop or its shadows. None unless a backdrop surrounds something."""
    shape = shape_within(pixels.shape, _CELLS)
    if min(shape) < _LEAST_SIDE:
        return None
    cells = reduce_pixels(pixels, shape, workers)
    if not cells.counted.any():
        return None
    shown = Reduced(shown_planes(cells.planes, pixels.shown_white), cells.coverage) if bands else cells
    if (known := _known_cells(filled(shown.in_space("lab"), cells.counted), cells.counted)) is None:
        return None
    backdrop, subject = known
    rows, columns = np.nonzero(backdrop ^ subject)
    places = (
        centres(pixels.shape[0], shape[0])[rows] * pixels.shape[1]
        + centres(pixels.shape[1], shape[1])[columns]
    )
    marks = Marks(places, subject[rows, columns].view(np.uint8), 2)
    matte = Matte(pixels, marks, "bands" if bands else "lab", 0, workers)
    kept = np.empty(pixels.shape, np.bool_)

    def decide(span: slice) -> None:
        kept.reshape(-1)[span] = matte.probabilities_and_colors(span)[0][0, : span.stop - span.start] < 0.5

    workers.map(decide, matte.chunks(4 * CHUNK))
    # The outermost pixels are partly backdrop, a colour that the subject lacks. Thin parts cannot spare them.
    thin = (~_grown(_shrunk(subject, _GAP), _GAP + _BAND)).view(np.uint8)
    rim = round(_RIM * pixels.shape[0] / shape[0])
    inner = cv2.erode(kept.view(np.uint8), np.ones((2 * rim + 1,) * 2, np.uint8))
    cv2.bitwise_or(inner, cv2.resize(thin, pixels.shape[::-1], interpolation=cv2.INTER_NEAREST), inner)
    kept &= inner.view(np.bool_)
    return kept


class _Patches:
    """The connected pieces of some cells. Piece 0 is the other cells, and is never chosen."""

    def __init__(self, flags: Flags, connectivity: int = 4) -> None:
        self._count, ids = cv2.connectedComponents(flags.view(np.uint8), connectivity=connectivity)
        self._ids = ids.astype(np.intp)
        self.sizes = self.tally(flags)

    def tally(self, flags: Flags) -> NDArray[np.intp]:
        """How many of those cells each piece has."""
        return np.bincount(self._ids[flags & (self._ids > 0)], minlength=self._count)

    def piece(self, number: int | np.intp) -> Flags:
        return self.cells(np.arange(self._count) == number)

    def cells(self, chosen: Flags) -> Flags:
        return chosen[self._ids] & (self._ids > 0)


def _known_cells(lab: Planes, counted: Flags) -> tuple[Flags, Flags] | None:
    """The cells that are surely backdrop, and those that are surely subject."""
    frame = np.ones_like(counted)
    frame[_FRAME:-_FRAME, _FRAME:-_FRAME] = False
    if (edges := _edges(lab, frame)) is None:
        return None
    lines = _Patches(edges > 1, connectivity=8)
    patches = _Patches(~_grown(_closed(lines.cells(lines.sizes > _SPECK), frame), _GAP) & counted)
    if (ground := _ground(lab, patches, frame)) is None:
        return None
    surface = _surface(lab, ground)
    bare, shaded = _likeness(lab, surface, ground)
    mottling = np.linalg.norm(blurred((lab - surface) * _WEIGHTS, 1.0), axis=0)
    if shaded[ground].mean() < _LEAST_PLAIN or np.median(mottling[ground]) > _MOST_MOTTLING:
        return None
    is_shaded = patches.tally(shaded) > _LEAST_PLAIN * patches.sizes
    is_bare = is_shaded & (patches.tally(bare) > _LEAST_BARE * patches.sizes)
    # Across a faint edge from the ground lies more ground, a shadow, or a subject of much the same colour.
    faint = _Patches(~_grown(edges > _CLEAR_EDGE, 1) & shaded)
    nearby = faint.cells(faint.tally(ground) > 0)
    # A hole lies behind some of the subject. A patch just across a clear edge is the subject itself.
    is_hole = patches.tally(_grown(ground, _BAND) & ~nearby & ~_grown(~shaded, _BAND)) == 0
    ground = ground | patches.cells(is_bare & is_hole)
    if not _surrounds(ground):
        return None
    nearby = faint.cells(faint.tally(ground) > 0)
    bodies = patches.cells(patches.tally(_shrunk(patches.cells(patches.sizes > 0), _BAND)) > 0) & ~ground
    enclosed = ~_grown(nearby | ground, _GAP + 1) & ~_grown(bare, 1)
    foreign = ~shaded & ~ground
    core = _shrunk(foreign, _GAP)  # clear of the blended outline, except where the subject is thin
    subject = (bodies | enclosed | core | _shrunk(foreign, 1) & ~_grown(core, _GAP + 1)) & counted & ~frame
    backdrop = (
        (_grown(ground, 1) & shaded | _grown(nearby, _GAP) & bare & ~_grown(bodies & shaded, _BAND))
        & counted
        & ~subject
    )
    return (backdrop, subject) if subject.mean() >= _LEAST_SUBJECT and backdrop.any() else None


def _edges(lab: Planes, frame: Flags) -> Planes | None:
    """How sharply the colour bends at each cell; above 1 is an edge. None if the frame is textured."""
    colors = lab * _WEIGHTS
    soft = blurred(colors, 1.0)
    bends = np.linalg.norm(colors - soft, axis=0)
    if (grain := float(np.quantile(bends[frame], _GRAIN_QUANTILE))) > _MOST_GRAIN:
        return None
    least = np.maximum(_LEAST_EDGE + _EDGE_GRAINS * grain, _RINGING * cv2.dilate(bends, _disc(_BAND)))
    # Only a clear edge bars the way to the backdrop's own colour, and hue is too blurred to place one.
    edges: Planes = np.maximum(
        (bends - _SOFTNESS * _slopes(soft)) / least, np.minimum(_hue_edges(lab, frame), _CLEAR_EDGE)
    )
    return edges


def _hue_edges(lab: Planes, frame: Flags) -> Planes:
    """Shadows keep their hue, so a change of hue is an edge even if it is soft, as JPEG makes it."""
    light = np.maximum(lab[0] + 16, _DIM)
    hues = blurred(lab[1:] / light, 1.5)
    slopes = _slopes(hues)
    least = _HUE_SLOPE * (116 / np.median(light[frame])) ** 2  # the darker, the noisier
    least += _HUE_SLOPE_PER_HUE * np.median(np.linalg.norm(hues[:, frame], axis=0))
    return np.asarray(slopes / (least + _EDGE_GRAINS * np.quantile(slopes[frame], _GRAIN_QUANTILE)))


def _slopes(planes: Planes) -> Planes:
    return np.asarray(np.sqrt(np.square(np.gradient(planes, axis=(1, 2))).sum(axis=(0, 1))))


def _closed(edges: Flags, frame: Flags) -> Flags:
    """The edges, with outlines completed: white on white fades out wherever the subject matches its shadow."""
    rooms = _Patches(~_grown(edges, _WIDE_GAP))
    main = rooms.tally(frame).argmax()
    outside, walls = _grown(rooms.piece(main), _WIDE_GAP + _GAP), _grown(edges, _GAP)
    for room in np.argsort(-rooms.sizes)[:_MOST_ROOMS]:
        if room != main and rooms.sizes[room]:
            # A pocket of the ground meets the rest at its open mouth alone.
            border = _grown(rooms.piece(room), _WIDE_GAP + _GAP) & outside
            if np.count_nonzero(border & walls) > _LEAST_WALL * np.count_nonzero(border):
                edges = edges | (border & ~walls)
    return edges


def _ground(lab: Planes, patches: _Patches, frame: Flags) -> Flags | None:
    """The patch with most of the frame, and those of its colour that a subject has parted from it."""
    if not (on_frame := patches.tally(frame)).any():
        return None
    main = patches.piece(on_frame.argmax())
    low, high = np.quantile(lab[:, main & frame], [0.02, 0.98], axis=1)[..., None, None]
    slack = _GLOW + _TINT_PER_CHROMA * np.linalg.norm((low + high)[1:] / 2)
    alike = ((lab > low - slack) & (lab < high + slack)).all(axis=0)
    is_apart = patches.tally(_grown(main, 2 * _BAND)) == 0
    return main | patches.cells(is_apart & (2 * patches.tally(alike & frame) > on_frame))


def _likeness(lab: Planes, surface: Planes, ground: Flags) -> tuple[Flags, Flags]:
    """The cells that have the backdrop's colour, and those that have it or might be its shadow."""
    distances = np.linalg.norm(lab - surface, axis=0)
    bare = distances < _SAME + 2 * np.median(distances[ground])
    # Less light scales L* + 16, a* and b* alike.
    light = (lab[0] + 16) / np.maximum(surface[0] + 16, 1)
    tint = np.linalg.norm(lab[1:] - light * surface[1:], axis=0)
    is_dimmed = (light > _DARKEST_SHADOW) & (lab[0] < surface[0] + _GLOW)
    return bare, is_dimmed & (tint < _TINT + _TINT_PER_CHROMA * np.linalg.norm(surface[1:], axis=0))


def _surface(lab: Planes, ground: Flags) -> Planes:
    """The backdrop's colour everywhere: a polynomial fitted to the ground, that passes over its shadows."""
    down, across = (
        np.polynomial.legendre.legvander(np.linspace(-1, 1, side), _SURFACE_DEGREE) for side in ground.shape
    )
    places = np.flatnonzero(ground)
    rows, columns = np.divmod(places[centres(len(places), _SURFACE_SAMPLES)], ground.shape[1])
    terms = (down[rows, :, None] * across[columns, None]).reshape(len(rows), -1)
    colors, weights = lab[:, rows, columns].T, np.ones(len(rows))
    # Higher terms cost more, which keeps the surface calm behind the subject.
    stiffness = np.diag(np.add.outer(*[np.arange(_SURFACE_DEGREE + 1.0)] * 2).ravel() ** 4 * 1e-5)
    for _ in range(_SURFACE_ROUNDS):
        weighted = terms.T * (weights / weights.sum())
        factors = np.linalg.solve(weighted @ terms + stiffness, weighted @ colors)
        weights = 1 / (1 + np.square(colors - terms @ factors).sum(axis=1) / _SAME**2)
    surface: Planes = (down @ factors.T.reshape(3, _SURFACE_DEGREE + 1, -1) @ across.T).astype(np.float32)
    return surface


def _surrounds(ground: Flags) -> bool:
    """Whether the ground holds most of the frame, and some of every side."""
    sides = [side[: _FRAME + _GAP].any(axis=0) for side in (ground, ground[::-1], ground.T, ground.T[::-1])]
    return bool(np.concatenate(sides).mean() >= _LEAST_FRAME and min(map(np.mean, sides)) >= _LEAST_OF_A_SIDE)


def _disc(radius: int) -> NDArray[Any]:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def _grown(flags: Flags, radius: int) -> Flags:
    if radius > _BAND:  # this takes the same time at any radius
        return np.less_equal(cv2.distanceTransform((~flags).view(np.uint8), cv2.DIST_L2, 5), radius)
    return cv2.dilate(flags.view(np.uint8), _disc(radius)).view(np.bool_)


def _shrunk(flags: Flags, radius: int) -> Flags:
    return ~_grown(~flags, radius)
