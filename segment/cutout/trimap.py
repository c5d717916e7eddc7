"""The cells that are surely backdrop and those that are surely subject: a trimap that nobody has to draw.

A backdrop has no outlines, and nor have its shadows; a subject has one all round. So the backdrop is the
smooth patch that holds most of the frame. Distances are in cells and differences in Lab. The constants trade
backdrops that are missed against scenes that are cut, which ``scripts/evaluate.py DATA backdrops`` measures.
"""

from typing import NamedTuple

import numpy as np

from segment.base.planes import Planes
from segment.color.pixels import centres
from segment.cutout.borders import FRAME, MARGIN, Box, with_margin
from segment.cutout.edges import (
    CLEAR_EDGE,
    GAP,
    LAB_WEIGHTS,
    REACH,
    closed_outlines,
    edge_strength,
    noise_level,
)
from segment.cutout.filters import Components, Flags, blurred, dilated, eroded, inset

_LEAST_SIDE = 16  # A smaller grid is all frame.
_MOST_NOISE = 1.0  # More is texture.
_MOST_MOTTLING = 1.1  # Grass, water and blurred scenes stray further than this from smooth shading.
_SAME_COLOR = 1.5  # This is about the least difference that can be seen.
_TINT, _TINT_PER_CHROMA = 5.0, 0.25  # A shadow's a* and b* stray this far, and further on a vivid backdrop.
_GLOW = 6.0  # Light that the subject reflects raises the backdrop's L* by up to this.
_DARKEST_SHADOW = 0.35  # This is a share of the backdrop's lightness.
_UNEVEN_LIGHT = 2.0  # A corner may be this many times lighter or darker than the rest of the backdrop.
_NARROW_CONTACT = 128  # Two patches adjoin in fewer cells than this past the tip of a leaf.
_LEAST_PLAIN = 0.9  # This share of a patch of backdrop has its colour, lit or shaded.
_LEAST_LIT = 0.25  # This share of a hole is lit. With less, it may be a grey part of the subject.
_LEAST_FRAME, _LEAST_OF_A_SIDE = 0.7, 0.15  # The sky above a horizon holds less of the frame.
_THIN, _WHOLE_FRAME = 0.03, 0.97  # So small a share of the image is a stray line, unless it runs all round.
_LEAST_SUBJECT = 5e-4  # A smaller share of the image is dust.
# A higher degree would follow more uneven light, but also shadows.
_SURFACE_SAMPLES, _SURFACE_ROUNDS, _SURFACE_DEGREE = 3000, 6, 4


class Trimap(NamedTuple):
    """Cells that are in neither are left to the matte."""

    backdrop: Flags
    subject: Flags


def find_trimap(lab: Planes, counted: Flags, box: Box) -> Trimap | None:
    """None unless a backdrop surrounds something within the box. All that lies outside it is backdrop."""
    if min(counted[box].shape) < _LEAST_SIDE:
        return None
    inner = lab[:, box[0], box[1]][:, 1:-1, 1:-1]  # Many files have a stray line along a side.
    if (noise := noise_level(inner)) > _MOST_NOISE:
        return None
    found = _padded_trimap(with_margin(inner, MARGIN + 1), np.pad(counted[box], MARGIN, "edge"), noise)
    if found is None:
        return None
    backdrop, subject = counted.copy(), np.zeros_like(counted)
    backdrop[box], subject[box] = (cells[MARGIN:-MARGIN, MARGIN:-MARGIN] for cells in found)
    return Trimap(backdrop, subject) if subject.mean() >= _LEAST_SUBJECT and backdrop.any() else None


def _padded_trimap(lab: Planes, counted: Flags, noise: float) -> Trimap | None:
    frame, edges = ~inset(counted.shape, FRAME), edge_strength(lab, noise)
    open_cells = ~dilated(closed_outlines(edges, frame), GAP) & counted
    if not (open_cells & frame).any():
        return None
    patches = Components(open_cells)
    ground = _outer_backdrop(lab, patches, frame)
    surface = _fit_surface(lab, ground)
    distances = np.linalg.norm(lab - surface, axis=0)
    lit = distances < _SAME_COLOR + 2 * np.median(distances[ground])
    light, has_hue = _relative_light(lab, surface, _TINT)
    plain = has_hue & (light > _DARKEST_SHADOW) & (lab[0] < surface[0] + _GLOW)  # It is lit or shaded.
    mottling = np.linalg.norm(blurred((lab - surface) * LAB_WEIGHTS, 1.0), axis=0)
    if plain[ground].mean() < _LEAST_PLAIN or np.median(mottling[ground]) > _MOST_MOTTLING:
        return None

    # Across a faint edge lies more backdrop, a shadow, or a subject of much the same colour.
    across_faint_edges = Components(~dilated(edges > CLEAR_EDGE, 1) & plain)
    # A hole lies behind some of the subject. A patch just across a clear edge is the subject itself.
    adjoining = dilated(ground, REACH) & ~across_faint_edges.touching(ground) & ~dilated(~plain, REACH)
    ground = ground | patches.select(
        (patches.count(plain) > _LEAST_PLAIN * patches.sizes)
        & (patches.count(lit) > _LEAST_LIT * patches.sizes)
        & (patches.count(adjoining) == 0)
    )
    if not _surrounds(ground | dilated(ground, GAP + 1) & lit):  # It reaches up to the outlines.
        return None

    nearby = across_faint_edges.touching(ground)
    bodies = patches.touching(eroded(open_cells, REACH) & inset(counted.shape, MARGIN)) & ~ground
    enclosed = ~dilated(nearby | ground, GAP + 1) & ~dilated(lit, 1)
    colored = ~plain & ~ground
    core = eroded(colored, GAP)  # It stays clear of the blended outline, which thin parts cannot afford.
    subject = (bodies | enclosed | core | eroded(colored, 1) & ~dilated(core, GAP + 1)) & counted
    backdrop = dilated(ground, 1) & plain | dilated(nearby, GAP) & lit & ~dilated(bodies & plain, REACH)
    return Trimap(backdrop & counted & ~subject, subject)


def _outer_backdrop(lab: Planes, patches: Components, frame: Flags) -> Flags:
    """The patch with most of the frame, and the corners of its hue that the subject has parted from it."""
    main = patches.numbered(patches.count(frame).argmax())
    light, has_hue = _relative_light(lab, np.median(lab[:, main & frame], axis=1)[:, None, None], 2 * _TINT)
    alike = has_hue & (light > 1 / _UNEVEN_LIGHT) & (light < _UNEVEN_LIGHT)
    corners = np.zeros_like(frame)
    corners[[0, 0, -1, -1], [0, -1, 0, -1]] = True
    # With only an edge between it and the backdrop, a corner belongs to a grey subject.
    adjoining = dilated(main, 2 * REACH) & ~dilated(~alike, 2 * REACH)
    is_parted = patches.count(adjoining) < _NARROW_CONTACT
    return main | patches.select(is_parted & (patches.count(corners & alike) > 0))


def _relative_light(lab: Planes, color: Planes, tint: float) -> tuple[Planes, Flags]:
    """Each cell's lightness over a colour's, and whether it has that colour's hue to within a tint."""
    light = (lab[0] + 16) / np.maximum(color[0] + 16, 1)  # Less light scales L* + 16, a* and b* alike.
    tints = np.linalg.norm(lab[1:] - light * color[1:], axis=0)
    return light, tints < tint + _TINT_PER_CHROMA * np.linalg.norm(color[1:], axis=0)


def _fit_surface(lab: Planes, ground: Flags) -> Planes:
    """The backdrop's colour everywhere: a polynomial by reweighted least squares, which ignores shadows."""
    down, across = (
        np.polynomial.legendre.legvander(np.linspace(-1, 1, side), _SURFACE_DEGREE) for side in ground.shape
    )
    places = np.flatnonzero(ground)
    rows, columns = np.divmod(places[centres(len(places), _SURFACE_SAMPLES)], ground.shape[1])
    terms = (down[rows, :, None] * across[columns, None]).reshape(len(rows), -1)
    colors, weights = lab[:, rows, columns].T, np.ones(len(rows))
    # Higher terms cost more, which keeps the surface smooth behind the subject.
    ridge = np.diag(np.add.outer(*[np.arange(_SURFACE_DEGREE + 1.0)] * 2).ravel() ** 4 * 1e-5)
    for _ in range(_SURFACE_ROUNDS):
        weighted = terms.T * (weights / weights.sum())
        factors = np.linalg.solve(weighted @ terms + ridge, weighted @ colors)
        weights = 1 / (1 + np.square(colors - terms @ factors).sum(axis=1) / _SAME_COLOR**2)
    surface: Planes = (down @ factors.T.reshape(3, _SURFACE_DEGREE + 1, -1) @ across.T).astype(np.float32)
    return surface


def _surrounds(ground: Flags) -> bool:
    """Whether the backdrop holds most of the frame, and some of every side."""
    depth = MARGIN + FRAME + GAP
    sides = [side[:depth].any(axis=0) for side in (ground, ground[::-1], ground.T, ground.T[::-1])]
    least = _WHOLE_FRAME if ground[MARGIN:-MARGIN, MARGIN:-MARGIN].mean() < _THIN else _LEAST_FRAME
    return bool(np.concatenate(sides).mean() >= least and min(map(np.mean, sides)) >= _LEAST_OF_A_SIDE)
