"""The cues for each marked class on a small grid: colour histograms, and geodesic distances to its marks."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes, Points, planes_of
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.cutout.filters import blurred, gradient_magnitude
from segment.io.annotations.marks import Marks
from segment.mixture import kmeans
from segment.mixture.mixture import Mixture
from segment.mixture.problem import Problem
from segment.model.grid.links import TINY, Links, normalised, softmax
from segment.model.grid.reduced import filled, reduce_pixels, shape_within
from segment_kernels.grids import shorten_paths

Cues = dict[str, Planes]  # Each is (classes, h, w), and higher favours the class, like a log-probability.

# The weights in matte.py are fitted with these constants. `scripts/evaluate.py DATA cutouts` scores a change.
_CELLS = 36_000  # A finer grid keeps thinner limbs, and takes longer.
_CHROMA_WEIGHT = 2.5  # Shading changes an object's lightness far more than its a* and b*.
_SHADES = 96  # A class's colour model is its histogram over a codebook of this many shades.
_SHADE_SAMPLES = 2048  # The codebook need only be rough, so its K-means is small and short.
_SHADE_ITERATIONS = 3
_WIDEST_SHADE = 0.4  # This is in standard deviations of the image's colours.
# Each shade comes in six textures, divided at these local means of the gradient, in mean gradients.
_TEXTURE_STEPS = np.array([0.1, 0.3, 0.65, 1.35, 2.7], np.float32)
_TEXTURE_LIKENESS = normalised(np.exp(-np.square(np.arange(6)[:, None] - np.arange(6), dtype=np.float32))).T
_STRAY_SHARE = 0.02  # This share of a class is expected in shades that it has not shown.
_MARK_WEIGHT = 3  # A marked cell counts as much as this many inferred ones.
_FRAME_STEEPNESS = 4  # A class half as far from a cell of the frame has 16 times the claim to it.
_SWEEPS = 3  # Sweeping down, up and down lets a path double back twice.
# Standard deviations of blurs, in cells.
_DENOISING, _DETAIL, _GRAIN, _SURROUNDINGS = 0.8, 1.0, 1.5, 4.0
# How far values spread: the edge, in mean gradients, and the cells over which they fall by a factor e.
_SPREADS = {"close": (2, 4), "patch": (1, 30), "wide": (4, 60)}
# Floors. Without them flat ground would be free to cross, and one cue could outweigh all the others.
_FLAT_COST = 0.05  # This is for costs whose mean is about 1.
_UNFOCUSED_COST = 0.005  # A background out of focus is almost free to cross.
_AGREEING_COST = 0.003  # This is for costs made from probabilities.
_OWN_COLOR_COST = 1e-5  # It is low so that a class can follow a long, thin limb.
_LEAST_CONTRAST = 0.3  # In mean gradients. It keeps noise on flat ground from counting as salient.
_LEAST_PROBABILITY = 0.01  # It is added before a logarithm is taken.


class CueGrid:
    """An image and its marks on a grid of cells."""

    def __init__(self, pixels: Pixels, marks: Marks, space: str, seed: int, workers: Workers) -> None:
        self._workers = workers
        shape = shape_within(pixels.shape, _CELLS)
        cells = reduce_pixels(pixels, shape, workers)
        self.counted, self._coverage = cells.counted, cells.coverage
        self.colors = filled(cells.in_space(space), self.counted)
        self.unit = _color_unit(self.colors, space)
        guide = self.colors / self.unit[:, None, None]
        gradient = gradient_magnitude(guide)
        self.mean_gradient = max(float(gradient.mean()), 1e-6)
        self._edges = gradient / np.float32(self.mean_gradient)
        shades, self._likeness = _codebook(guide, self.counted, seed)
        textures = np.digitize(blurred(self._edges[None], _GRAIN)[0], _TEXTURE_STEPS)
        self._bins = textures * len(self._likeness) + shades
        self._links = {
            name: Links.between(guide / np.float32(edge * self.mean_gradient), self.counted, reach)
            for name, (edge, reach) in _SPREADS.items()
        }
        self._marked = _marked_shares(marks, pixels.shape, shape)
        self.seeds = self._marked > 0
        self._frame = np.ones(shape, np.bool_)
        self._frame[1:-1, 1:-1] = False
        self._near_frame = self._geodesic_cue(
            np.square(self._edges) + _FLAT_COST, self._frame[None], _FLAT_COST
        )
        self._by_marks = self._color_probabilities(self._marked)
        foreign = np.square(np.float32(1) - self._by_marks) + _OWN_COLOR_COST
        salient = self._edges / (blurred(self._edges[None], _SURROUNDINGS)[0] + _LEAST_CONTRAST)
        broad = gradient_magnitude(blurred(guide, _GRAIN))
        sharp = blurred(np.linalg.norm(guide - blurred(guide, _DETAIL), axis=0)[None], _DENOISING)[0]
        salient, broad, sharp = (edges / (edges.mean() + TINY) for edges in (salient, broad, sharp))
        self._fixed = {
            "near": self._geodesic_cue(np.ones(shape, np.float32), self.seeds, _FLAT_COST * 4),
            "no salient edge": self._geodesic_cue(
                salient * salient * salient + _FLAT_COST, self.seeds, _FLAT_COST
            ),
            "no broad edge": self._geodesic_cue(broad * broad + _FLAT_COST, self.seeds, _FLAT_COST),
            "no sharp edge": self._geodesic_cue(sharp * sharp + _UNFOCUSED_COST, self.seeds, _UNFOCUSED_COST),
            "marked colours": self._geodesic_cue(foreign, self.seeds, _OWN_COLOR_COST * 10),
        }

    def cues(self, posteriors: Planes | None) -> Cues:
        """The cues from the marks alone, or from them and the last round's (classes, h, w) probabilities."""
        if posteriors is None:
            by_color = self._by_marks
            # The class whose marks lie nearest most of the frame is probably the background.
            framing = softmax(_FRAME_STEEPNESS * self._fixed["near"][:, self._frame]).mean(axis=1)
        else:
            by_color = self._color_probabilities(
                posteriors * posteriors * self._coverage + _MARK_WEIGHT * self._marked
            )
            framing = posteriors[:, self._frame].mean(axis=1)
        changes = gradient_magnitude(blurred(by_color, _DENOISING)) * self._edges + _AGREEING_COST
        cues = self._fixed | {
            "colour": np.log(by_color + _LEAST_PROBABILITY),
            "patch colour": self._spread("patch", by_color),
            "wide colour": self._spread("wide", by_color),
            "no colour change": self._geodesic_cue(changes, self.seeds, _AGREEING_COST * 3),
            "frame": framing[:, None, None] * self._near_frame,
        }
        if posteriors is not None:
            cues["neighbours"] = self._spread("close", posteriors, passes=2)
            cues["size"] = np.broadcast_to(
                np.log(posteriors.mean(axis=(1, 2), keepdims=True)), posteriors.shape
            )
        return cues

    def posteriors(self, cues: Cues, weights: Mapping[str, float]) -> Planes:
        """(classes, h, w) probabilities from a weighted sum of cues. Marked cells keep their marks."""
        scores = np.zeros(self._marked.shape, np.float32)
        for name, cue in cues.items():
            scores += weights[name] * cue
        posteriors, marked = softmax(scores), self.seeds.any(axis=0)
        posteriors[:, marked] = normalised(self._marked[:, marked] + TINY)
        return posteriors

    def _color_probabilities(self, weights: Planes) -> Planes:
        """The classes' probabilities from colour and texture, given each cell's weight in each class."""
        bins = len(_TEXTURE_LIKENESS) * len(self._likeness)
        counts = np.array([np.bincount(self._bins.ravel(), plane.ravel(), bins) for plane in weights])
        counts = counts.reshape(len(weights), len(_TEXTURE_LIKENESS), -1)
        shares = (_TEXTURE_LIKENESS.T @ counts @ self._likeness).reshape(-1, bins)
        shares = shares / shares.sum(axis=1, keepdims=True) + _STRAY_SHARE / bins
        probabilities: Planes = normalised(shares.astype(np.float32)).take(self._bins, axis=1)
        return probabilities

    def _spread(self, name: str, probabilities: Planes, passes: int = 1) -> Planes:
        values = probabilities.copy()
        for _ in range(passes):
            self._links[name].spread(values)
        logarithms: Planes = np.log(normalised(values) + _LEAST_PROBABILITY)
        return logarithms

    def _geodesic_cue(self, costs: NDArray[Any], seeds: NDArray[np.bool_], floor: float) -> Planes:
        """Minus the logarithm of the geodesic distance from each plane of seeds, in tenths of the grid's side.

        ``floor`` is added first: paths much cheaper than that count alike.
        """
        distances = np.where(seeds, np.float32(0), np.float32(np.inf))
        unit = np.float32(5 / math.sqrt(self.counted.size))  # A step counts the costs at both its ends.

        def measure(label: int) -> None:
            plane = distances[label]
            shorten_paths(costs[label] if costs.ndim == 3 else costs, _SWEEPS, plane)
            np.negative(np.log(plane * unit + floor), out=plane)

        self._workers.map(measure, range(len(seeds)))
        return distances


def _color_unit(colors: Planes, space: str) -> Planes:
    """(D,): the step along each axis that counts as 1, such that the colours' total variance is 1."""
    weights = np.array([1, _CHROMA_WEIGHT, _CHROMA_WEIGHT]) if space == "lab" else np.ones(len(colors))
    contrast = np.sqrt((colors.var(axis=(1, 2)) * weights**2).sum())
    # Differences near float32's precision are rounding, not contrast.
    unit: Planes = ((max(contrast, 1e-3 * np.abs(colors[:, 0, 0]).max()) or 1) / weights).astype(np.float32)
    return unit


def _codebook(colors: Planes, counted: NDArray[np.bool_], seed: int) -> tuple[NDArray[np.intp], Planes]:
    """Each cell's nearest of a few typical colours, and how a count of one is shared with the rest."""
    rows, random = colors.reshape(len(colors), -1).T, np.random.default_rng(seed)
    sample = Points.from_rows(
        rows[random.choice(np.flatnonzero(counted), _SHADE_SAMPLES)], np.ones(_SHADE_SAMPLES)
    )
    problem = Problem(sample, sample, contrast=1.0, noise=0.0, sample_size=sample.size)
    starts = kmeans.starting_centres(problem, _SHADES, random.random((_SHADES, 1)), spread_out=True)
    centres = kmeans.descend(sample, starts, 0.0, _SHADE_ITERATIONS).centres
    nearest = Mixture.of_spheres(centres, 1.0).classify(planes_of(rows), len(rows)).labels
    gaps = np.square(centres[:, None] - centres).sum(axis=2)
    # A shade reaches about to its second neighbour; among a few flat colours that would be too far.
    reach = np.minimum(np.sort(gaps, axis=1)[:, min(2, len(gaps) - 1), None], _WIDEST_SHADE**2) + TINY
    likeness = softmax((-gaps / reach).T.copy()).T
    return nearest.astype(np.intp).reshape(counted.shape), likeness


def _marked_shares(marks: Marks, full_shape: tuple[int, int], shape: tuple[int, int]) -> Planes:
    """(classes, h, w): about how much of each cell each class has marked."""
    rows, columns = (
        (2 * places + 1) * few // (2 * many)
        for places, few, many in zip(np.divmod(marks.places, full_shape[1]), shape, full_shape, strict=True)
    )
    places = (marks.labels.astype(np.intp) * shape[0] + rows) * shape[1] + columns
    counts = np.bincount(places, minlength=marks.classes * math.prod(shape)).astype(np.float32)
    return counts.reshape(-1, *shape) * np.float32(math.prod(shape) / math.prod(full_shape))
